package dev.tidemark.embedded;

import dev.tidemark.source.database.Connector;
import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.spi.OffsetCommitPolicy;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.Uninterruptibles;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One run of Debezium's engine, on threads of its own. */
public final class EmbeddedConnector implements Connector {
  private static final Logger LOG = LoggerFactory.getLogger(EmbeddedConnector.class);
  private static final int BATCHES = 2;
  private static final Duration LOOK_EVERY = Duration.ofMillis(50);
  private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(30);

  private final BlockingQueue<List<SourceRecord>> batches = new ArrayBlockingQueue<>(BATCHES);
  private final DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine;
  private final Properties properties = new Properties();
  private final Runnable onRecords;
  private final Thread thread;
  private volatile @Nullable Throwable failure;
  private volatile @Nullable Last last;
  private volatile boolean closed;

  /** The engine takes an acknowledgement only through a record and its batch's committer. */
  private record Last(
      ChangeEvent<SourceRecord, SourceRecord> event,
      DebeziumEngine.RecordCommitter<ChangeEvent<SourceRecord, SourceRecord>> committer) {}

  /** What the job finds through {@link java.util.ServiceLoader}. */
  public static final class Starter implements Connector.Factory {
    @Override
    public Connector start(
        Map<String, String> settings, @Nullable String offset, Runnable onRecords) {
      return new EmbeddedConnector(settings, offset, onRecords);
    }

    @Override
    public Connector startMySqlSnapshot(Map<String, String> settings, Consumer<Runnable> opening) {
      return new EmbeddedConnector(SnapshotOpener.register(settings, opening), null, () -> {});
    }
  }

  private EmbeddedConnector(
      Map<String, String> settings, @Nullable String offset, Runnable onRecords) {
    this.onRecords = onRecords;
    properties.putAll(settings);
    properties.put("offset.storage", StartOffset.class.getName());
    if (offset != null) {
      properties.put(StartOffset.SETTING, offset);
    }
    engine =
        DebeziumEngine.create(Connect.class)
            .using(properties)
            .using(EmbeddedConnector.class.getClassLoader())
            .using(OffsetCommitPolicy.always())
            .using(
                (success, message, error) ->
                    failure = error == null ? new IOException("The connector has stopped") : error)
            .notifying(this::take)
            .build();
    thread = new Thread(engine, "tidemark-debezium");
    thread.setContextClassLoader(EmbeddedConnector.class.getClassLoader());
    thread.setDaemon(true);
    thread.start();
  }

  private void take(
      List<ChangeEvent<SourceRecord, SourceRecord>> events,
      DebeziumEngine.RecordCommitter<ChangeEvent<SourceRecord, SourceRecord>> committer)
      throws InterruptedException {
    if (!events.isEmpty()) {
      last = new Last(events.get(0), committer);
      List<SourceRecord> records = events.stream().map(ChangeEvent::value).toList();
      while (!closed && !batches.offer(records, LOOK_EVERY.toMillis(), TimeUnit.MILLISECONDS)) {
        onRecords.run();
      }
      onRecords.run();
    }
  }

  @Override
  public List<SourceRecord> poll(Duration patience)
      throws InterruptedException, ExecutionException {
    Throwable failed = failure;
    List<SourceRecord> records = batches.poll(patience.toMillis(), TimeUnit.MILLISECONDS);
    if (records == null && failed != null) {
      throw new ExecutionException(failed);
    }
    return records == null ? List.of() : records;
  }

  @Override
  public void acknowledge(Map<String, ?> offset) throws InterruptedException {
    Last through = last;
    if (through != null && failure == null) {
      DebeziumEngine.Offsets offsets = through.committer().buildOffsets();
      offset.forEach(offsets::set);
      through.committer().markProcessed(through.event(), offsets);
      through.committer().markBatchFinished();
    }
  }

  /** The engine cannot be closed while it starts, so this tries until it can. */
  @Override
  public void close() {
    closed = true;
    SnapshotOpener.forget(properties);
    boolean interrupted = Thread.interrupted();
    long deadline = System.nanoTime() + CLOSE_PATIENCE.toNanos();
    while (thread.isAlive() && System.nanoTime() < deadline) {
      try {
        engine.close();
      } catch (IOException | IllegalStateException e) {
        LOG.debug("The engine is starting or stopping", e);
      }
      Uninterruptibles.joinUninterruptibly(thread, LOOK_EVERY);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
