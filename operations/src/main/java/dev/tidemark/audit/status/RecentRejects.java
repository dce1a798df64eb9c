package dev.tidemark.audit.status;

import dev.tidemark.change.RecordCells;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Comparator;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.jspecify.annotations.Nullable;

/**
 * What a table's rejects say of the present.
 *
 * @param recent how many were rejected within {@link #RECENT}
 * @param sinceWrite how many of those came after the last change to the rows
 * @param reason that of the newest of those
 */
public record RecentRejects(long recent, long sinceWrite, @Nullable String reason) {
  private static final Duration RECENT = Duration.ofHours(1);

  static RecentRejects of(@Nullable Table rejects, Instant now, @Nullable Commit lastWrite) {
    if (rejects == null) {
      return new RecentRejects(0, 0, null);
    }
    long recent = 0;
    long sinceWrite = 0;
    Record newest = null;
    Comparator<Record> byTime = Comparator.comparing(row -> row.get(1, OffsetDateTime.class));
    try (CloseableIterable<Record> rows =
        LiveRows.read(
            rejects,
            rejects.currentSnapshot(),
            rejects.schema().select("reason", "rejected_at"),
            Expressions.greaterThan("rejected_at", RecordCells.micros(now.minus(RECENT))))) {
      for (Record row : rows) {
        recent++;
        sinceWrite +=
            lastWrite == null
                    || row.get(1, OffsetDateTime.class).toInstant().toEpochMilli()
                        > lastWrite.timeMillis()
                ? 1
                : 0;
        newest = newest == null || byTime.compare(row, newest) > 0 ? row : newest;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new RecentRejects(
        recent, sinceWrite, newest == null ? null : newest.get(0, String.class));
  }
}
