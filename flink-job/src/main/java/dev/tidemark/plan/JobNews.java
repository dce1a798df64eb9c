package dev.tidemark.plan;

import dev.tidemark.commit.LoadProgress;
import dev.tidemark.commit.Problem;
import dev.tidemark.common.Counts;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How an embedded job's operators reach whoever started it. On a cluster nobody listens, and the
 * log has to do.
 */
public final class JobNews {
  private static final Logger LOG = LoggerFactory.getLogger(JobNews.class);
  private static final Duration BETWEEN_LOG_LINES = Duration.ofSeconds(30);
  private static final Map<String, Listener> LISTENERS = new ConcurrentHashMap<>();

  /** By table, the progress that was logged last. */
  private static final Map<String, LoadProgress> LOGGED = new ConcurrentHashMap<>();

  /** Follows a job that runs in this process. Several threads call it. */
  public interface Listener {
    /** After each of a table's commits. */
    void total(String table, Counts total);

    /** A null problem says that the table goes on. */
    void paused(String table, @Nullable Problem problem);

    /** About once a second while a table is being loaded. */
    void loading(String table, LoadProgress progress);

    void notice(String text);
  }

  private JobNews() {}

  public static void listen(String runId, Listener listener) {
    LISTENERS.put(runId, listener);
  }

  public static void forget(String runId) {
    LISTENERS.remove(runId);
  }

  public static void tell(String runId, Consumer<Listener> news) {
    Optional.ofNullable(LISTENERS.get(runId)).ifPresent(news);
  }

  static void loading(String runId, String table, LoadProgress progress) {
    LoadProgress logged = LOGGED.get(table);
    if (logged == null
        || !Objects.equals(logged.waitingFor(), progress.waitingFor())
        || progress.atMillis() - logged.atMillis() >= BETWEEN_LOG_LINES.toMillis()) {
      LOGGED.put(table, progress);
      LOG.info(
          "{} is being loaded: {}%, {} rows.{}",
          table,
          progress.percent(),
          progress.rows(),
          progress.waitingFor() == null ? "" : " It waits for " + progress.waitingFor());
    }
    tell(runId, listener -> listener.loading(table, progress));
  }

  static void notice(String runId, String text) {
    LOG.info("{}", text);
    tell(runId, listener -> listener.notice(text));
  }
}
