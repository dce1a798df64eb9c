package dev.tidemark.job.maintenance;

import dev.tidemark.mirror.MaintenanceSettings;
import java.time.Duration;

/** Decides when a table's next round starts. Times are milliseconds on one steady clock. */
final class RoundScheduler {
  /** So many commits do not wait for the interval. */
  private static final int BACKLOG = 10;

  private static final long FIRST_WAIT = Duration.ofSeconds(5).toMillis();
  private static final long QUIET = Duration.ofSeconds(30).toMillis();
  private static final long LONGEST_RETRY_WAIT = Duration.ofMinutes(5).toMillis();

  /** Snapshots grow old without any commit. */
  private static final long IDLE_INTERVAL = Duration.ofHours(1).toMillis();

  private long interval = FIRST_WAIT;
  private long pauseFactor;
  private boolean first = true;
  private boolean more = true;
  private int commits;
  private int failures;
  private long lastCommit;
  private long commitGap;
  private long started;
  private long ended;

  RoundScheduler(long now) {
    lastCommit = now;
    started = now;
    ended = now;
  }

  void configure(MaintenanceSettings settings) {
    interval = settings.interval();
    pauseFactor = settings.pauseFactor();
  }

  void committed(long now) {
    commits++;
    commitGap = now - lastCommit;
    lastCommit = now;
  }

  void started(long now) {
    first = false;
    commits = 0;
    started = now;
  }

  void ended(long now, boolean leftWork, boolean failed) {
    ended = now;
    more = leftWork || failed;
    failures = failed ? failures + 1 : 0;
  }

  boolean isDue(long now) {
    long rested = now - ended;
    long pause = (ended - started) * pauseFactor;
    if (failures > 0) {
      return rested
          >= Math.max(pause, Math.min(LONGEST_RETRY_WAIT, 500L << Math.min(failures, 10)));
    }
    if (commits == 0 && !more) {
      return rested >= IDLE_INTERVAL;
    }
    // The pause leaves the processors to the stream. A stream that has stopped does not need them.
    boolean quiet = now - lastCommit >= Math.max(QUIET, 2 * commitGap);
    long wait = first ? Math.min(interval, FIRST_WAIT) : interval;
    return (quiet || rested >= pause) && (commits >= BACKLOG || now - started >= wait);
  }
}
