package dev.tidemark.job.maintenance;

import dev.tidemark.table.TableOpener;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A stateless operator whose work is done on a thread of its own, so that a checkpoint barrier
 * never waits for it and no failure of it reaches the job. Closing abandons the work.
 */
abstract class BackgroundOperator<I> extends AbstractStreamOperator<byte[]>
    implements OneInputStreamOperator<I, byte[]> {
  private static final long serialVersionUID = 1L;
  private static final Logger LOGGER = LoggerFactory.getLogger(BackgroundOperator.class);
  private static final Duration CLOSE_WAIT = Duration.ofSeconds(2);
  private static final int ERROR_CHARACTERS = 400;

  private final TableOpener opener;
  private transient @Nullable ScheduledThreadPoolExecutor thread;
  private transient volatile boolean stopped;

  BackgroundOperator(TableOpener opener) {
    this.opener = opener;
  }

  /** Called on the background thread, in the order of arrival. */
  abstract void handle(I input);

  @Override
  public void open() throws Exception {
    super.open();
    ClassLoader loader = getUserCodeClassloader();
    String name = "tidemark-" + getClass().getSimpleName();
    thread =
        new ScheduledThreadPoolExecutor(
            1,
            work -> {
              Thread created = new Thread(work, name);
              created.setDaemon(true);
              created.setContextClassLoader(loader);
              return created;
            });
  }

  @Override
  public final void processElement(StreamRecord<I> record) {
    I input = record.getValue();
    later(Duration.ZERO, () -> handle(input));
  }

  final void later(Duration delay, Runnable work) {
    try {
      var unused =
          Objects.requireNonNull(thread)
              .schedule(() -> runLogged(work), delay.toMillis(), TimeUnit.MILLISECONDS);
    } catch (RejectedExecutionException e) {
      LOGGER.debug("Maintenance has stopped", e);
    }
  }

  /** Hands work to the task's thread, the only one that may emit or register a metric. */
  final void onTaskThread(Runnable work) {
    if (!stopped) {
      var unused =
          getProcessingTimeService()
              .registerTimer(
                  0,
                  time -> {
                    if (!stopped) {
                      work.run();
                    }
                  });
    }
  }

  final void emit(byte[] message) {
    onTaskThread(() -> output.collect(new StreamRecord<>(message)));
  }

  final @Nullable Table find(String name) {
    return opener.find(name);
  }

  /** Logs a failure, unless closing caused it, and returns its short form. */
  final String failed(String table, Throwable failure) {
    if (!stopped) {
      LOGGER.warn("Maintenance of {} failed and will be tried again", table, failure);
    }
    return StringUtils.left(
        failure.getClass().getSimpleName() + ": " + failure.getMessage(), ERROR_CHARACTERS);
  }

  final boolean isStopped() {
    return stopped;
  }

  private void runLogged(Runnable work) {
    try {
      work.run();
    } catch (Exception | Error e) {
      failed("a table", e);
    }
  }

  @Override
  public void finish() throws Exception {
    stop();
    super.finish();
  }

  @Override
  public void close() throws Exception {
    stop();
    try {
      if (thread != null
          && !thread.awaitTermination(CLOSE_WAIT.toMillis(), TimeUnit.MILLISECONDS)) {
        LOGGER.info("A maintenance thread is still ending");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      opener.close();
      super.close();
    }
  }

  private void stop() {
    stopped = true;
    if (thread != null) {
      thread.shutdownNow();
    }
  }
}
