package dev.tidemark.dialect.postgres;

import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseProblem;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Looks after a connection on a thread of its own, since the reader can be held up for minutes. It
 * closes the connection when a look throws a {@link DatabaseProblem}.
 */
final class Watchdog {
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(
          work -> {
            Thread daemon = new Thread(work, "database-watchdog");
            daemon.setDaemon(true);
            return daemon;
          });

  private volatile @Nullable DatabaseProblem found;

  @SuppressWarnings("FutureReturnValueIgnored")
  Watchdog(Database watched, Duration pause, Runnable look) {
    thread.scheduleWithFixedDelay(
        () -> {
          try {
            look.run();
          } catch (DatabaseProblem e) {
            if (!thread.isShutdown()) {
              found = e;
              stop();
              watched.close();
            }
          }
        },
        pause.toMillis(),
        pause.toMillis(),
        TimeUnit.MILLISECONDS);
  }

  /** Why the connection was closed, or else the reader's own failure. */
  DatabaseProblem explain(DatabaseProblem failure) {
    return Objects.requireNonNullElse(found, failure);
  }

  void stop() {
    thread.shutdown();
  }
}
