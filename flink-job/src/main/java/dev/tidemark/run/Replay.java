package dev.tidemark.run;

import dev.tidemark.commit.Lease;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Patience;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.engine.Outcome;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Records;
import dev.tidemark.kafka.Sender;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.mirror.Summary;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.print.Console;
import dev.tidemark.print.Figures;
import dev.tidemark.query.RowDigest;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** Puts a topic through the job a second time, and compares the table before and after. */
public record Replay(State before, State after, long dataFilesWritten, Counts counts) {
  private static final Duration LOOK_EVERY = Duration.ofMillis(200);

  public record State(long rows, String digest, long dataFiles) {
    static State of(Table table, @Nullable Snapshot head) {
      RowDigest digest = RowDigest.of(table, head);
      return new State(
          digest.rows(),
          digest.digest(),
          Summary.figure(head, SnapshotSummary.TOTAL_DATA_FILES_PROP));
    }
  }

  public boolean changed() {
    return before.rows() != after.rows() || !before.digest().equals(after.digest());
  }

  /** In a job of its own, which must be the table's only writer. */
  public static Replay run(
      Session session, BiFunction<Session, JobPlan.Mode, Outcome> run, TableSpec spec) {
    Table table = session.lake().load(spec.name());
    session.claim(List.of(spec));
    table.refresh();
    Replay replay =
        around(
            table,
            () -> {
              Outcome outcome = run.apply(session, JobPlan.Mode.REPLAY);
              if (outcome.ending() != Outcome.Ending.FINISHED) {
                throw TidemarkException.failed(
                    "The replay was stopped or detached before its end, so there is nothing to"
                        + " compare.");
              }
              return outcome.sum();
            });
    if (!replay.before().equals(replay.after()) && session.options().maintenance()) {
      Maintenance.runWithCompanions(session.lake(), spec.name());
    }
    return replay;
  }

  /** Through the job that is running: appends a copy of the topic to itself. */
  public static Replay republish(
      KafkaSettings kafka, String topic, Table table, Duration patience, Console console) {
    try (Topics topics = new Topics(kafka)) {
      TopicLayout layout = topics.require(topic);
      if (layout.cleanup() != TopicLayout.Cleanup.DELETE) {
        throw TidemarkException.refused(
            topic
                + (layout.cleanup().isCompacted() ? " is" : " may be")
                + " compacted, so a copy of an old record could displace a newer one. Stop the"
                + " job and use replay without --republish.");
      }
      if (Lease.read(table).filter(lease -> lease.isLive(Instant.now())).isEmpty()) {
        throw TidemarkException.refused(
            "No running job owns "
                + table.name()
                + ". Start it with run, or use replay without --republish.");
      }
      Map<Integer, Long> ends = topics.readableEnds(layout, Map.of());
      awaitCommitted(table, layout, ends, patience);
      Ledger first = Ledger.of(table);
      return around(
          table,
          () -> {
            try (Sender sender = new Sender(kafka)) {
              ends.forEach(
                  (partition, end) ->
                      topics.read(
                          topic,
                          partition,
                          layout.start(partition),
                          end,
                          record -> {
                            if (!Records.isCopy(record)) {
                              sender.send(Records.copy(record));
                            }
                          }));
              console.say(
                  String.format(
                      Locale.ROOT,
                      "Appended %,d records to %s; waiting for the job to commit past them.",
                      sender.flush(),
                      topic));
            }
            awaitCommitted(table, layout, topics.readableEnds(layout, Map.of()), patience);
            return countsSince(first, Ledger.of(table));
          });
    }
  }

  static Counts countsSince(Ledger first, Ledger last) {
    Map<String, Long> counts = new HashMap<>(last.counts());
    if (first.runId().equals(last.runId())) {
      first.counts().forEach((label, earlier) -> counts.merge(label, -earlier, Long::sum));
    }
    return Counts.of(counts);
  }

  private static void awaitCommitted(
      Table table, TopicLayout topic, Map<Integer, Long> ends, Duration patience) {
    Map<Integer, Long> reached = offsets(table, topic);
    while (!covers(reached, topic, ends)) {
      Map<Integer, Long> before = reached;
      reached =
          Patience.every(LOOK_EVERY)
              .within(patience)
              .untilPresent(
                  () -> Optional.of(offsets(table, topic)).filter(now -> !now.equals(before)))
              .orElseThrow(
                  () ->
                      TidemarkException.failed(
                          "The job has committed nothing of %s for %s. Look at it with status, or allow more with --timeout."
                              .formatted(topic.name(), Figures.time(patience))));
    }
  }

  private static boolean covers(
      Map<Integer, Long> offsets, TopicLayout topic, Map<Integer, Long> ends) {
    return ends.keySet().stream()
        .allMatch(
            each -> offsets.getOrDefault(each, topic.start(each)) >= ends.getOrDefault(each, 0L));
  }

  private static Map<Integer, Long> offsets(Table table, TopicLayout topic) {
    table.refresh();
    TopicPosition read = Ledger.of(table).topics().get(topic.name());
    return read == null ? Map.of() : read.offsets();
  }

  /** A snapshot never changes, so the first is read beside the work, and none is read twice. */
  private static Replay around(Table table, Supplier<Counts> work) {
    long lastSequence = Lake.metadata(table).lastSequenceNumber();
    Snapshot first = table.currentSnapshot();
    int firstSchema = table.schema().schemaId();
    CompletableFuture<State> reading =
        CompletableFuture.supplyAsync(() -> State.of(table, first), Replay::inBackground);
    Counts counts = work.get();
    State before;
    try {
      before = reading.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
    table.refresh();
    long written = 0;
    for (Snapshot snapshot : table.snapshots()) {
      if (snapshot.sequenceNumber() > lastSequence && !FencingToken.isMaintenance(snapshot)) {
        written += Summary.figure(snapshot, SnapshotSummary.ADDED_FILES_PROP);
      }
    }
    Snapshot last = table.currentSnapshot();
    boolean same = Objects.equals(first, last) && firstSchema == table.schema().schemaId();
    return new Replay(before, same ? before : State.of(table, last), written, counts);
  }

  private static void inBackground(Runnable work) {
    Thread thread = new Thread(work, "tidemark-digest");
    thread.setDaemon(true);
    thread.start();
  }
}
