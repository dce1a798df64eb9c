package dev.tidemark.mirror;

import static dev.tidemark.mirror.NumericProperty.ANY;

import dev.tidemark.common.TidemarkException;
import java.time.Duration;
import java.util.Map;
import org.apache.iceberg.TableProperties;

/** The table properties that steer maintenance. Times are in milliseconds. */
public record MaintenanceSettings(
    long targetFileBytes,
    long minInputFiles,
    long deletedPercent,
    long maxSnapshotAge,
    long minSnapshots,
    long maxWrites,
    long orphanAge,
    long interval,
    long pauseFactor,
    boolean mayDeleteFiles) {

  public static final String MIN_INPUT_FILES = "tidemark.maintenance.min-input-files";
  public static final String DELETED_PERCENT = "tidemark.maintenance.deleted-percent";
  public static final String MAX_WRITES = "tidemark.maintenance.max-writes";
  public static final String ORPHAN_AGE = "tidemark.maintenance.orphan-age-ms";
  public static final String INTERVAL = "tidemark.maintenance.interval-ms";
  public static final String PAUSE_FACTOR = "tidemark.maintenance.pause-factor";

  /**
   * Reads and checks the settings.
   *
   * @throws TidemarkException if one is unusable
   */
  public static MaintenanceSettings of(Map<String, String> table) {
    long day = Duration.ofDays(1).toMillis();
    return new MaintenanceSettings(
        NumericProperty.read(
            table,
            TableProperties.WRITE_TARGET_FILE_SIZE_BYTES,
            TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT,
            1,
            ANY),
        // A history only grows, so fewer and wider tiers save it many copies.
        NumericProperty.read(
            table,
            MIN_INPUT_FILES,
            table.containsKey(OfCompanion.HISTORY_OF.name()) ? 12 : 5,
            2,
            1000),
        NumericProperty.read(table, DELETED_PERCENT, 25, 1, 100),
        NumericProperty.read(table, TableProperties.MAX_SNAPSHOT_AGE_MS, 7 * day, 0, ANY),
        NumericProperty.read(table, TableProperties.MIN_SNAPSHOTS_TO_KEEP, 1, 1, ANY),
        NumericProperty.read(table, MAX_WRITES, 1000, 1, ANY),
        // A younger file may belong to a commit that is still to come.
        NumericProperty.read(table, ORPHAN_AGE, 3 * day, Duration.ofHours(1).toMillis(), ANY),
        NumericProperty.read(table, INTERVAL, 20_000, 0, day),
        NumericProperty.read(table, PAUSE_FACTOR, 5, 0, 1000),
        Boolean.parseBoolean(table.getOrDefault(TableProperties.GC_ENABLED, "true")));
  }

  public boolean isWorthRewriting(long deletedRows, long rows) {
    return deletedRows * 100 >= rows * deletedPercent;
  }
}
