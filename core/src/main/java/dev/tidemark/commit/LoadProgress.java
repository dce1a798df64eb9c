package dev.tidemark.commit;

import dev.tidemark.common.Patience;
import dev.tidemark.table.SideFile;
import java.io.Serializable;
import java.time.Duration;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * How far a load has come. The job renews it about once a second, and it stays when the job stops.
 *
 * @param load the load's id
 * @param percent below 100, since a load that has ended has no progress
 * @param rows how many have been read, in all of the load's runs
 * @param secondsLeft of reading, so zero while the rows are merged; null until it can be estimated
 * @param waitingFor goes on "It waits for", if it does
 */
public record LoadProgress(
    int format,
    String load,
    int percent,
    long rows,
    @Nullable Long secondsLeft,
    @Nullable String waitingFor,
    long atMillis)
    implements Serializable {
  private static final String FILE = "tidemark-progress.json";
  private static final int FORMAT = 1;
  private static final int READ_ATTEMPTS = 8;

  public static LoadProgress of(
      String load,
      int percent,
      long rows,
      @Nullable Long secondsLeft,
      @Nullable String waitingFor) {
    return new LoadProgress(
        FORMAT, load, percent, rows, secondsLeft, waitingFor, System.currentTimeMillis());
  }

  /** Empty unless a load of the table has begun, and is not yet published. */
  public static Optional<LoadProgress> read(Table table) {
    String published = LogPosition.of(table).map(at -> at.get(LogPosition.LOAD)).orElse("");
    SideFile file = SideFile.of(table, FILE);
    if (!file.exists()) {
      return Optional.empty();
    }
    // On a file system the job may be halfway through replacing it.
    return Patience.every(Duration.ofMillis(25))
        .atMost(READ_ATTEMPTS)
        .untilPresent(() -> file.read(LoadProgress.class))
        .filter(progress -> !progress.load.equals(published));
  }

  public static void clear(Table table) {
    SideFile file = SideFile.of(table, FILE);
    if (file.exists()) {
      file.delete();
    }
  }

  public void store(Table table) {
    SideFile.of(table, FILE).write(this);
  }
}
