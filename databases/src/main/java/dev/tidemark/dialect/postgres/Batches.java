package dev.tidemark.dialect.postgres;

import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.postgresql.copy.CopyOut;

/**
 * Fetches rows into memory, a few megabytes at a time. Each batch is a transaction of its own,
 * which the server ends within a second, and which is over before anyone works on the rows. So the
 * table's lock is given back however slow that is.
 *
 * <p>A batch's size is in rows, or in places for them, and follows from how the last one went.
 */
final class Batches {
  /** What a first batch should have on disk, where its values may be compressed. */
  static final long FIRST_BYTES = 2 << 20;

  private static final long USUAL_BYTES = 8 << 20;
  private static final long MOST_BYTES = 32 << 20;
  private static final long LARGEST = 1 << 19;

  /** What the heap needs for a line besides its bytes. */
  private static final int LINE_BYTES = 24;

  /** It is longer than a statement waits for a lock. */
  private static final int MOST_MILLIS = 800;

  private static final Duration SLOW = Duration.ofMillis(MOST_MILLIS / 4);
  private static final String QUERY_CANCELED = "57014";

  private final PostgresDatabase database;
  private long size;

  Batches(PostgresDatabase database, long firstSize) {
    this.database = database;
    size = firstSize;
  }

  /** The size that the next batch is to have, if so much is left. */
  long nextSize(long left) {
    size = Math.max(1, Math.min(Math.min(size, left), LARGEST));
    return size;
  }

  /** The query's lines. Empty if they were too much, and a smaller batch is to be tried. */
  Optional<List<byte[]>> fetch(String query) throws SQLException {
    // A single row cannot be split, so it may take what it needs.
    boolean isLimited = size > 1;
    // Whatever the statistics say, no batch may scan or sort the whole table.
    database.execute(
        "SET enable_seqscan = off; SET enable_sort = off; SET statement_timeout = "
            + (isLimited ? MOST_MILLIS : 0));
    try {
      long start = System.nanoTime();
      List<byte[]> lines = new ArrayList<>();
      long bytes = 0;
      CopyOut copy = database.copy(query);
      for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
        bytes += line.length + LINE_BYTES;
        if (bytes <= MOST_BYTES || !isLimited) {
          lines.add(line);
        }
      }
      if (bytes <= MOST_BYTES || !isLimited) {
        adapt(bytes, System.nanoTime() - start > SLOW.toNanos());
        return Optional.of(lines);
      }
      size = size * USUAL_BYTES / bytes;
    } catch (SQLException e) {
      if (!isLimited || !QUERY_CANCELED.equals(e.getSQLState())) {
        throw e;
      }
      size /= 4;
    } finally {
      database.execute("SET statement_timeout = 0; RESET enable_seqscan; RESET enable_sort");
    }
    return Optional.empty();
  }

  /**
   * A slow batch does not make the next one smaller, since its time may be the network's. An empty
   * one says nothing about the rows that come after it.
   */
  private void adapt(long bytes, boolean wasSlow) {
    long grown = wasSlow || bytes == 0 ? size + size / 8 + 1 : size * 4;
    size = bytes == 0 ? grown : Math.min(grown, size * USUAL_BYTES / bytes);
  }
}
