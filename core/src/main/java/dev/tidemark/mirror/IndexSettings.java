package dev.tidemark.mirror;

import java.time.Duration;
import java.util.Map;

/**
 * The table properties that steer what is stored to make a start fast.
 *
 * @param minRows the fewest changed rows for which a task saves its index. The other limits follow
 *     from it.
 * @param intervalMillis the least time between two saves while a job runs
 */
public record IndexSettings(long minRows, long intervalMillis) {
  public static final String MIN_ROWS = "tidemark.index.min-rows";
  public static final String INTERVAL = "tidemark.index.interval-ms";

  /**
   * Reads and checks the settings.
   *
   * @throws TidemarkException if one is unusable
   */
  public static IndexSettings of(Map<String, String> table) {
    return new IndexSettings(
        NumericProperty.read(table, MIN_ROWS, 100_000, 1, NumericProperty.ANY),
        NumericProperty.read(table, INTERVAL, 60_000, 0, Duration.ofDays(1).toMillis()));
  }

  public boolean isWorthSaving(long changedRows, long keys) {
    return keys >= minRows && changedRows >= Math.max(minRows, keys / 32);
  }

  /** Whether a compaction that copies so many rows writes down where they came from. */
  public boolean isWorthRecording(long rows) {
    return rows >= minRows / 5;
  }

  /** Whether the tasks divide the reading of so many rows. */
  public boolean isWorthDividing(long rows) {
    return rows / 10 >= minRows;
  }
}
