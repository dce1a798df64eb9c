package dev.tidemark.scan;

import dev.tidemark.common.TidemarkException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.concurrent.CancellationException;
import java.util.function.ObjIntConsumer;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.avro.Avro;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.avro.DataReader;
import org.apache.iceberg.data.orc.GenericOrcReader;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.CloseableIterator;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.orc.ORC;
import org.apache.iceberg.parquet.Parquet;

/** The rows of one file, in their stored order, with columns matched by field id. */
public final class FileRows {
  private static final int ROWS_BETWEEN_INTERRUPT_CHECKS = 4096;

  private FileRows() {}

  /**
   * Passes each row and its position. The record is valid during the call only.
   *
   * @throws CancellationException if the thread is interrupted
   */
  public static void forEach(
      Table table, ContentFile<?> file, Schema schema, ObjIntConsumer<Record> action) {
    try (CloseableIterable<Record> rows = open(table, file, schema, true)) {
      int position = 0;
      for (Record row : rows) {
        if (position % ROWS_BETWEEN_INTERRUPT_CHECKS == 0
            && Thread.currentThread().isInterrupted()) {
          throw new CancellationException("Interrupted while reading a table file");
        }
        action.accept(row, position);
        position = Math.incrementExact(position);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The rows whose positions are not in {@code dead}, each a record of its own. */
  static CloseableIterable<Record> live(Table table, DataFile file, Schema schema, BitSet dead) {
    CloseableIterable<Record> rows = open(table, file, schema, false);
    if (dead.isEmpty()) {
      return rows;
    }
    return new CloseableIterable<>() {
      @Override
      public CloseableIterator<Record> iterator() {
        int[] position = {0};
        return CloseableIterable.filter(rows, row -> !dead.get(position[0]++)).iterator();
      }

      @Override
      public void close() throws IOException {
        rows.close();
      }
    };
  }

  private static CloseableIterable<Record> open(
      Table table, ContentFile<?> file, Schema schema, boolean reuse) {
    InputFile input = table.io().newInputFile(SnapshotFiles.path(file), file.fileSizeInBytes());
    return switch (file.format()) {
      case PARQUET -> {
        Parquet.ReadBuilder builder =
            Parquet.read(input)
                .project(schema)
                .createReaderFunc(stored -> GenericParquetReaders.buildReader(schema, stored));
        yield (reuse ? builder.reuseContainers() : builder).build();
      }
      case AVRO ->
          Avro.read(input)
              .project(schema)
              .createReaderFunc(stored -> DataReader.create(schema, stored))
              .build();
      case ORC ->
          ORC.read(input)
              .project(schema)
              .createReaderFunc(stored -> GenericOrcReader.buildReader(schema, stored))
              .build();
      default ->
          throw TidemarkException.failed(
              "Cannot read %s: it holds a %s file. Keep the table at format version 2."
                  .formatted(table.name(), file.format()));
    };
  }
}
