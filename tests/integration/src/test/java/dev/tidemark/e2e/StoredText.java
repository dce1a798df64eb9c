package dev.tidemark.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.shaded.org.apache.avro.file.DataFileStream;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.util.HadoopInputFile;

/** Searches every file under a folder for a text, with Parquet and Avro files decoded. */
public final class StoredText {
  private StoredText() {}

  static List<Path> filesWith(Path folder, String text) throws IOException {
    List<Path> found = new ArrayList<>();
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (contentOf(file).contains(text)) {
          found.add(file);
        }
      }
    }
    return found;
  }

  /** The path, the bytes, and the values that those hold in compressed form. */
  public static String contentOf(Path file) throws IOException {
    StringBuilder all = new StringBuilder(Files.readString(file, ISO_8859_1)).append(file);
    if (file.toString().endsWith(".avro")) {
      try (var records =
          new DataFileStream<>(Files.newInputStream(file), new GenericDatumReader<>())) {
        records.forEach(all::append);
      }
    } else if (file.toString().endsWith(".parquet")) {
      Schema schema;
      try (ParquetFileReader footer =
          ParquetFileReader.open(
              HadoopInputFile.fromPath(
                  new org.apache.hadoop.fs.Path(file.toUri()),
                  new org.apache.hadoop.conf.Configuration()))) {
        schema = ParquetSchemaUtil.convert(footer.getFileMetaData().getSchema());
      }
      try (CloseableIterable<Record> rows =
          Parquet.read(org.apache.iceberg.Files.localInput(file.toFile()))
              .project(schema)
              .createReaderFunc(stored -> GenericParquetReaders.buildReader(schema, stored))
              .build()) {
        for (Record row : rows) {
          IntStream.range(0, row.size())
              .mapToObj(row::get)
              .forEach(
                  value ->
                      all.append(
                          value instanceof ByteBuffer bytes ? ISO_8859_1.decode(bytes) : value));
        }
      }
    }
    return all.toString();
  }
}
