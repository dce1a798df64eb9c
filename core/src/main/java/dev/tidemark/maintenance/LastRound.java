package dev.tidemark.maintenance;

import dev.tidemark.table.SideFile;
import java.time.Instant;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * How the job's last round on a table ended, kept in a small file in its metadata folder. Flink has
 * no edge back to the planner, so this is also how the planner learns of it.
 *
 * @param more whether the round left work for another
 * @param error why it failed, or null
 */
public record LastRound(String id, Instant finished, boolean more, @Nullable String error) {
  private static final String FILE = "tidemark-maintenance.json";
  private static final int FORMAT = 1;

  record Stored(int format, String id, String finished, boolean more, @Nullable String error) {}

  /** Empty if no round has ended yet, or the file cannot be read just now. */
  public static Optional<LastRound> read(Table table) {
    try {
      return SideFile.of(table, FILE)
          .read(Stored.class)
          .filter(last -> last.format == FORMAT)
          .map(last -> new LastRound(last.id, Instant.parse(last.finished), last.more, last.error));
    } catch (RuntimeException e) {
      return Optional.empty();
    }
  }

  public void write(Table table) {
    SideFile.of(table, FILE).write(new Stored(FORMAT, id, finished.toString(), more, error));
  }
}
