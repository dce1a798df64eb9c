package dev.tidemark.audit.verify;

import dev.tidemark.audit.status.Loading;
import dev.tidemark.audit.status.PartitionLag;
import dev.tidemark.audit.status.TopicView;
import dev.tidemark.commit.Lease;
import dev.tidemark.commit.Ledger;
import dev.tidemark.common.Patience;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Topics;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** Waits until a table holds the changes that its source had made by a given time. */
public final class CatchUp {
  /** How long the connector is given to bring a change to Kafka. Its real delay cannot be seen. */
  private static final Duration CONNECTOR_DELAY = Duration.ofSeconds(3);

  private static final Duration POLL = Duration.ofMillis(200);

  private final Table table;
  private final @Nullable KafkaSettings kafka;
  private final List<String> topics;
  private final Duration wait;
  private @Nullable Instant deadline;

  /** Waits at most {@code wait} in all, counted from the first time that it has to. */
  public CatchUp(Table table, @Nullable KafkaSettings kafka, List<String> topics, Duration wait) {
    this.table = table;
    this.kafka = topics.isEmpty() ? null : kafka;
    this.topics = topics;
    this.wait = wait;
  }

  /** Whether there is any way to learn that the table is behind. */
  boolean isPossible() {
    return !wait.isZero() && (kafka != null || liveLease() != null);
  }

  boolean hasTimeLeft() {
    return deadline == null || Instant.now().isBefore(deadline);
  }

  /** Refreshes the table. False if it was still behind when time ran out or no writer was left. */
  boolean await(Fixes.ReadAt readAt) {
    if (deadline == null) {
      deadline = Instant.now().plus(wait);
    }
    Instant inKafka = readAt.here().plus(CONNECTOR_DELAY);
    Patience.every(POLL).until(() -> !Instant.now().isBefore(inKafka) || !hasTimeLeft());
    if (kafka == null) {
      return awaitWriter(readAt, inKafka);
    }
    try (Topics brokers = new Topics(kafka)) {
      for (String name : topics) {
        TopicView topic = new TopicView(brokers, name);
        if (!until(
            () ->
                PartitionLag.of(topic, Ledger.of(table).topics().get(name)).stream()
                    .allMatch(p -> p.lag() == 0))) {
          return false;
        }
      }
    }
    return true;
  }

  /**
   * Without Kafka, the table has caught up once it holds a change made after the reading, or once
   * the writer has completed a whole later checkpoint with nothing to commit.
   */
  private boolean awaitWriter(Fixes.ReadAt readAt, Instant inKafka) {
    return until(
        new BooleanSupplier() {
          private long checkpoint = inKafka.toEpochMilli();
          private @Nullable Ledger atCheckpoint;

          @Override
          public boolean getAsBoolean() {
            Lease lease = liveLease();
            table.refresh();
            boolean quiet = false;
            if (lease != null && lease.checkpointMillis() > checkpoint) {
              Ledger ledger = Ledger.of(table);
              quiet =
                  !ledger.rowsAhead()
                      && Loading.of(table, Instant.now()).isEmpty()
                      && atCheckpoint != null
                      && ledger.positions().equals(atCheckpoint.positions());
              checkpoint = lease.checkpointMillis();
              atCheckpoint = ledger;
            }
            return quiet || holdsChangeAfter(readAt.source());
          }
        });
  }

  private boolean holdsChangeAfter(Instant time) {
    Snapshot write = FencingToken.lastWrite(Lake.metadata(table));
    Long lag = write == null ? null : Mirror.of(write).find(Summary.LAG_MILLIS);
    return !Ledger.of(table).rowsAhead()
        && write != null
        && lag != null
        && write.timestampMillis() - lag > time.plus(CONNECTOR_DELAY).toEpochMilli();
  }

  private boolean until(BooleanSupplier caughtUp) {
    return Patience.every(POLL)
        .untilPresent(
            () -> {
              boolean hopeful = hasTimeLeft() && liveLease() != null;
              table.refresh();
              return Optional.of(caughtUp.getAsBoolean()).filter(done -> done || !hopeful);
            })
        .orElseThrow();
  }

  private @Nullable Lease liveLease() {
    return Lease.read(table).filter(lease -> lease.isLive(Instant.now())).orElse(null);
  }
}
