package dev.tidemark.source.kafka;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.feed.FeedTables;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.Feedback;
import dev.tidemark.source.Retry;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.supervisor.TableFailure;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableSpec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * One topic's attempts, as the enumerator starts them. After a record that cannot be applied, one
 * more attempt reads every partition as far as it can. The table then holds all that came before
 * the change in the source, which is what {@code alter} needs.
 */
final class TopicAttempts {
  private final TopicSource source;
  private final JobPlan plan;
  private final Topics topics;
  private final FeedTables tables;
  private final Feedback feedback;
  private final Map<Integer, Set<Integer>> assigned = new HashMap<>();
  private TableAttempt attempt;
  private String state = "";
  private boolean hadTable;
  private boolean running;
  private boolean draining;
  private int failures;
  private @Nullable TopicLayout assumed;
  private @Nullable Map<Integer, Long> stops;
  private volatile @Nullable Retry retry;
  private volatile boolean due = true;

  TopicAttempts(
      TopicSource source,
      Topics topics,
      FeedTables tables,
      Feedback feedback,
      String topic,
      int lastAttempt) {
    this.source = source;
    this.plan = source.plan();
    this.topics = topics;
    this.tables = tables;
    this.feedback = feedback;
    this.attempt = new TableAttempt(topic, plan.routing().table(topic).name(), lastAttempt);
    this.hadTable = source.input().withTables().contains(topic);
  }

  TableAttempt attempt() {
    return attempt;
  }

  /** Whether the next attempt should begin. This alone is called on another thread. */
  boolean isDue() {
    Retry waiting = retry;
    if (!due && waiting != null && waiting.isDue(plan.lake())) {
      synchronized (this) {
        due |= waiting.equals(retry);
      }
    }
    return due;
  }

  /** All tasks start again together, so whatever has ended is tried again too. */
  void restarted(int subtask) {
    assigned.remove(subtask);
    if (!running) {
      due = true;
    }
  }

  /** Returns whether the attempt was running. */
  boolean ended(Feedback.Ended ended) {
    if (!running || !ended.attempt().equals(attempt)) {
      return false;
    }
    draining =
        !draining && ended.failure() != null && ended.failure().sort() == TableFailure.Sort.RECORD;
    await(ended);
    due = draining;
    return true;
  }

  void failed(TableFailure failure) {
    draining = false;
    feedback.notStarted(attempt, failure);
    await(new Feedback.Ended(attempt, failure, ++failures));
  }

  private synchronized void await(Feedback.Ended ended) {
    running = false;
    due = false;
    retry = new Retry(ended, state);
  }

  /** Begins the next attempt if it is due, and returns whether it was. */
  synchronized boolean begin() {
    if (!due) {
      return false;
    }
    due = false;
    retry = null;
    running = true;
    assumed = null;
    stops = null;
    assigned.clear();
    attempt = new TableAttempt(attempt.feed(), attempt.table(), attempt.number() + 1);
    attempt = new TableAttempt(attempt.feed(), tables.of(attempt.feed()).name(), attempt.number());
    return true;
  }

  /** By subtask, the partitions that it does not have yet. */
  Map<Integer, List<PartitionSplit>> splits(
      TopicLayout topic, Collection<Integer> subtasks, int readers) {
    boolean begun = begin();

    subtasks.forEach(subtask -> assigned.computeIfAbsent(subtask, unused -> new HashSet<>()));
    if (!running) {
      return Map.of();
    }
    checkSame(topic);
    if (begun) {
      check(topic);
    }
    Map<Integer, Long> ends = source.isBounded() ? source.input().stops().get(topic.name()) : stops;
    Map<Integer, Integer> fresh = new TreeMap<>();
    for (int partition : (ends == null ? topic.starts() : ends).keySet()) {
      int subtask = Math.floorMod((long) topic.name().hashCode() + partition, readers);
      if (subtasks.contains(subtask) && requireNonNull(assigned.get(subtask)).add(partition)) {
        fresh.put(partition, subtask);
      }
    }
    if (fresh.isEmpty()) {
      return Map.of();
    }
    Table table = plan.lake().find(attempt.table());
    Map<Integer, Long> starts = starts(topic, table);
    TopicPosition known =
        Optional.ofNullable(Ledger.of(table).topics().get(topic.name()))
            .filter(read -> read.id().equals(topic.id()))
            .orElse(null);
    Map<Integer, List<PartitionSplit>> splits = new HashMap<>();
    fresh.forEach(
        (partition, subtask) ->
            splits
                .computeIfAbsent(subtask, unused -> new ArrayList<>())
                .add(
                    new PartitionSplit(
                        attempt,
                        topic.id(),
                        partition,
                        ends == null ? 0 : ends.size(),
                        starts.getOrDefault(partition, 0L),
                        ends == null ? -1 : ends.getOrDefault(partition, -1L),
                        topic.cleanup(),
                        known,
                        FencingToken.of(table))));
    failures = 0;
    feedback.started(topic.name());
    return splits;
  }

  private void check(TopicLayout topic) {
    TableSpec spec = plan.spec(attempt);
    Table table = plan.lake().find(spec.name());
    state = Retry.stateOf(plan.lake(), spec.name(), table);
    tables.checkTaken(topic.name(), spec, table);
    if (table != null) {
      TableChecks.check(spec, table);
    }
    stops = draining ? topics.readableEnds(topic, Map.of()) : null;
  }

  private void checkSame(TopicLayout topic) {
    TopicLayout before = assumed;
    assumed = topic;
    // The next attempt compares the topic with the ledger, and so stops or accepts the gap.
    if (before != null && !before.id().equals(topic.id())) {
      throw new IllegalStateException(StartOffsets.recreated(topic.name()));
    }
    if (before != null && topic.isBehind(before)) {
      // A consumer would wait for ever for the leader that it knew.
      topics.forgetLeaders();
      throw new IllegalStateException(
          topic.name() + " has gone back to an earlier state; starting again");
    }
    if (before != null && before.cleanup() != topic.cleanup()) {
      throw new IllegalStateException(
          "The cleanup.policy of " + topic.name() + " has changed; starting again");
    }
  }

  private Map<Integer, Long> starts(TopicLayout topic, @Nullable Table table) {
    Resumption resumption = new Resumption(plan.lake(), plan.spec(attempt), table);
    // The layout is older than the ledger, so a table that seems past its end gets a second look.
    List<String> gaps = new ArrayList<>();
    Map<Integer, Long> starts = resumption.starts(topics, topic, plan.mode(), hadTable, gaps::add);
    if (!gaps.isEmpty()) {
      starts =
          resumption.starts(topics, topics.layout(topic.name()), plan.mode(), hadTable, this::gap);
    }
    hadTable |= table != null;
    return starts;
  }

  private void gap(String what) {
    if (!source.input().acceptGap()) {
      throw StartOffsets.gap(what);
    }
    LoggerFactory.getLogger(TopicAttempts.class).warn("{} Going on, as --accept-gap asks.", what);
  }
}
