package dev.tidemark.write;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.TableWrites;
import dev.tidemark.common.ByteReader;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.HadoopDefaults;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.WriteResult;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Hands one task's rows for one table to FlinkSink's writer, and cuts them into batches. */
final class BatchWriter implements AutoCloseable {
  /** FlinkSink's writer keeps each key of a batch on the heap, in objects of about this size. */
  private static final int BYTES_FOR_A_KEY = 200;

  /** Parquet keeps a file's rows on the heap too. These are the bytes that open files may take. */
  private static final AtomicLong HEAP_BUDGET =
      new AtomicLong(Runtime.getRuntime().maxMemory() / 8);

  /** The budget is drawn on in steps of this size, so a smaller file is never cut for it. */
  private static final int STEP_BYTES = 4 << 20;

  private final FlinkSinkOperators operators;
  private final UnaryOperator<Table> settings;
  private final Consumer<List<DataFile>> onClosed;
  private final List<WriteResult> batches = new ArrayList<>();
  private final StreamRecord<Object> reused = new StreamRecord<>(new Object());
  private @Nullable Open open;
  private int rows;
  private long bytes;
  private long charged;
  private boolean replacesRows;
  private boolean abandoned;

  /** Whether the writer has files open. They take much heap, so they are opened only for a row. */
  private boolean started;

  /**
   * FlinkSink's writer for one schema and partitioning. It holds no handle on the table, whose
   * metadata can be large.
   */
  private record Open(
      OneInputStreamOperator<Object, Object> writer,
      RowDataReader reader,
      FileIO io,
      int schemaId,
      int specId) {}

  /**
   * @param settings gives the view of a table that {@link FileSettings} makes for writing
   * @param onClosed is given the data files of each batch, in the order of their rows
   */
  BatchWriter(
      FlinkSinkOperators operators,
      UnaryOperator<Table> settings,
      Consumer<List<DataFile>> onClosed) {
    this.settings = settings;
    this.onClosed = onClosed;
    this.operators = operators;
  }

  /**
   * Writes the next rows in this table's schema and partitioning. Rows that were encoded for an
   * older schema fit it.
   */
  void use(Table table) {
    if (open == null
        || open.schemaId() != table.schema().schemaId()
        || open.specId() != table.spec().specId()) {
      cut();
      closeWriter();
      try {
        open =
            new Open(
                HadoopDefaults.without(
                    () -> operators.writer(settings.apply(table), this::finished)),
                new RowDataReader(table.schema()),
                table.io(),
                table.schema().schemaId(),
                table.spec().specId());
      } catch (Exception e) {
        throw failure(e);
      }
      started = true;
    }
  }

  private RowDataReader reader() {
    return requireNonNull(open).reader();
  }

  /**
   * Writes a row.
   *
   * @param replaces whether an equality delete has to remove the key's stored row
   */
  void upsert(ByteReader row, ByteReader stamp, boolean replaces) {
    write(reader().row(row, stamp), replaces);
    charge(row);
  }

  /** Ends the batch if this row has taken it past the budget. */
  private void charge(ByteReader cells) {
    bytes += BYTES_FOR_A_KEY + cells.end() - cells.position();
    if (bytes - charged >= STEP_BYTES) {
      long more = bytes - charged;
      charged = bytes;
      if (HEAP_BUDGET.addAndGet(-more) < 0) {
        cut();
      }
    }
  }

  /** Whether the open batch keeps its equality deletes. */
  boolean hasDeletes() {
    return replacesRows;
  }

  /**
   * A batch that starts with a delete first writes a row for it to remove. Iceberg drops the
   * deletes of a snapshot without a data file when another engine rewrites all older files
   * meanwhile.
   */
  void delete(ByteReader key, ByteReader stamp) {
    if (rows == 0) {
      write(reader().key(RowKind.INSERT, key, stamp), true);
    }
    write(reader().key(RowKind.DELETE, key, stamp), true);
    charge(key);
  }

  private void write(RowData row, boolean replaces) {
    try {
      if (rows == 0) {
        HadoopDefaults.without(() -> begin(row));
      } else {
        requireNonNull(open).writer().processElement(reused.replace(row));
      }
    } catch (Exception e) {
      throw failure(e);
    }
    replacesRows |= replaces;
    rows++;
  }

  private boolean begin(RowData row) throws Exception {
    OneInputStreamOperator<Object, Object> writer = requireNonNull(open).writer();
    if (!started) {
      writer.prepareSnapshotPreBarrier(0);
    }
    started = true;
    writer.processElement(reused.replace(row));
    return true;
  }

  /** Closes the open files. */
  void cut() {
    if (open != null && started) {
      BoundedOneInput writer = (BoundedOneInput) open.writer();
      try {
        HadoopDefaults.without(
            () -> {
              writer.endInput();
              return writer;
            });
      } catch (Exception e) {
        throw failure(e);
      }
      started = false;
      rows = 0;
      replacesRows = false;
      release();
    }
  }

  /** Closes the open files. Returns the batches since the last {@link #take}, oldest first. */
  List<WriteResult> closedBatches() {
    cut();
    return List.copyOf(batches);
  }

  List<WriteResult> take() {
    List<WriteResult> taken = closedBatches();
    batches.clear();
    return taken;
  }

  /** An upsert writes a delete for every row, whether or not the batch needs any. */
  private void finished(WriteResult result) {
    if (rows == 0) {
      return;
    }
    if (!abandoned) {
      onClosed.accept(List.of(result.dataFiles()));
    }
    if (replacesRows) {
      batches.add(result);
      return;
    }
    Deletion.delete(
        requireNonNull(open).io(),
        Stream.of(result.deleteFiles()).map(SnapshotFiles::path).toList());
    batches.add(WriteResult.builder().addDataFiles(result.dataFiles()).build());
  }

  private void release() {
    HEAP_BUDGET.addAndGet(charged);
    charged = 0;
    bytes = 0;
  }

  private static RuntimeException failure(Exception cause) {
    return cause instanceof RuntimeException unchecked
        ? unchecked
        : new IllegalStateException("Cannot write a data file", cause);
  }

  /** Deletes the files that were not taken, since they may hold values that have been erased. */
  @Override
  public void close() {
    abandoned = true;
    try {
      if (open != null && (rows > 0 || !batches.isEmpty())) {
        FileIO io = open.io();
        Deletion.delete(
            io, TableWrites.of(take(), Set.of()).files().map(SnapshotFiles::path).toList());
      }
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(BatchWriter.class).debug("A file is left as an orphan", e);
    } finally {
      closeWriter();
    }
  }

  private void closeWriter() {
    try {
      if (open != null) {
        open.writer().close();
      }
    } catch (Exception e) {
      throw failure(e);
    } finally {
      open = null;
      started = false;
      release();
    }
  }
}
