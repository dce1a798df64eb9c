package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.index.ByteQueue;
import java.io.Closeable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * The rows behind an index, for the changes that do not carry a whole row. The table is copied on a
 * thread of its own, and such changes wait meanwhile, so that neither other changes nor commits do.
 */
final class StoredRows implements Closeable {
  /** A small table is copied within this time, and then nothing has to wait. */
  private static final Duration FIRST_WAIT = Duration.ofMillis(500);

  private final RowCopies read;
  private final RowCopies written;
  private final FutureTask<Boolean> reading;
  private final Thread thread;
  private final ByteQueue waiting;
  private boolean ready;

  StoredRows(Path scratch, Consumer<RowCopies> reader) {
    read = new RowCopies(scratch);
    written = new RowCopies(scratch);
    waiting = new ByteQueue(scratch);
    reading = new FutureTask<>(() -> reader.accept(read), true);
    thread = new Thread(reading, "tidemark-row-copies");
    thread.setDaemon(true);
    thread.start();
    ready = awaitCopy(FIRST_WAIT);
  }

  boolean isReady() {
    return ready;
  }

  boolean hasWaiting() {
    return !waiting.isEmpty();
  }

  /** Tells of a row that was in no file when the copying began. */
  void put(ByteReader key, byte[] stamp, ByteReader row) {
    written.put(key, stamp, row);
  }

  /** The row of a live key, which the index holds at {@code version}. */
  StoredRow get(ByteReader key, Version version) {
    StoredRow row = written.get(key);
    row = row == null ? read.get(key) : row;
    if (row == null
        || row.version().offset() != version.offset()
        || row.version().content() != version.content()) {
      throw new IllegalStateException(
          "The table changed while its rows were read; starting again from it");
    }
    return new StoredRow(version, row.cells(), row.origins());
  }

  void postpone(Change change) {
    ByteWriter bytes = new ByteWriter();
    change.write(bytes);
    waiting.add(bytes.toBytes());
  }

  /** If the copy is whole within {@code patience}, passes on the waiting changes in order. */
  void resume(Duration patience, Consumer<Change> action) {
    if (ready || !awaitCopy(patience)) {
      return;
    }
    ready = true;
    waiting.drain(bytes -> action.accept(Change.read(new ByteReader(bytes))));
  }

  private boolean awaitCopy(Duration patience) {
    try {
      return (reading.isDone() || !patience.isZero())
          && reading.get(patience.toMillis(), TimeUnit.MILLISECONDS);
    } catch (java.util.concurrent.TimeoutException e) {
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while the table's rows were read");
    } catch (ExecutionException e) {
      throw new IllegalStateException("Cannot read the table's rows", e.getCause());
    }
  }

  @Override
  public void close() {
    thread.interrupt();
    // Its pages must not be released under it.
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    read.close();
    written.close();
    waiting.close();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
