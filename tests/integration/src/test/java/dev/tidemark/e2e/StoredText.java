package dev.tidemark.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.ZstdInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.codec.binary.Base64;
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

/** Searches every file under a folder for a text, with Parquet, Avro and a load's files decoded. */
public final class StoredText {
  private static final Pattern ZSTD_FRAME = Pattern.compile("\\x28\\xb5\\x2f\\xfd");
  private static final Pattern HEX = Pattern.compile("(?:\\p{XDigit}{2}){4,}+");
  private static final Pattern BASE_64 = Pattern.compile("[\\w+/-]{8,}");

  private StoredText() {}

  static List<Path> filesWith(Path folder, String text) throws IOException {
    assertThat(folder).exists();
    return search(folder, text);
  }

  private static List<Path> search(Path folder, String text) throws IOException {
    List<Path> found = new ArrayList<>();
    for (File each : Objects.requireNonNullElse(folder.toFile().listFiles(), new File[0])) {
      try {
        if (each.isDirectory()) {
          found.addAll(search(each.toPath(), text));
        } else if (each.isFile() && contentOf(each.toPath()).contains(text)) {
          found.add(each.toPath());
        }
      } catch (IOException | RuntimeException e) {
        // A running job may have removed it meanwhile.
        if (each.exists()) {
          throw e;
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
    if (file.getFileName().toString().matches("tidemark-load-.*[.](bin|json)")) {
      String bytes = Files.readString(file, ISO_8859_1);
      ZSTD_FRAME.matcher(bytes).results().forEach(at -> all.append(unpack(bytes, at.start())));
      HEX.matcher(bytes)
          .results()
          .forEach(hex -> all.append(new String(HexFormat.of().parseHex(hex.group()), ISO_8859_1)));
      BASE_64
          .matcher(bytes)
          .results()
          .forEach(text -> all.append(new String(Base64.decodeBase64(text.group()), ISO_8859_1)));
    }
    return all.toString();
  }

  /** As much as can be read from there, also of a file that a kill has cut short. */
  private static String unpack(String bytes, int from) {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    try (InputStream in =
        new ZstdInputStream(new ByteArrayInputStream(bytes.substring(from).getBytes(ISO_8859_1)))) {
      for (int next = in.read(); next >= 0; next = in.read()) {
        text.write(next);
      }
    } catch (IOException endOfTheFrame) {
      // What follows it is no frame.
    }
    return text.toString(ISO_8859_1);
  }
}
