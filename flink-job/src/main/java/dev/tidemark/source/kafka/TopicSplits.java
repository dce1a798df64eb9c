package dev.tidemark.source.kafka;

import dev.tidemark.commit.TopicPosition;
import dev.tidemark.feed.Feed;
import dev.tidemark.feed.Resumption;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.supervisor.Supervisor;
import dev.tidemark.table.TableChecks;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Hands out the partitions of one topic's attempts. */
final class TopicSplits {
  private final TopicSource source;
  private final Topics topics;
  private final Supervisor supervisor;
  private final Map<Integer, Set<Integer>> assigned = new HashMap<>();
  private boolean hadTable;
  private @Nullable TopicLayout assumed;
  private @Nullable Map<Integer, Long> stops;

  TopicSplits(TopicSource source, Topics topics, Supervisor supervisor, String topic) {
    this.source = source;
    this.topics = topics;
    this.supervisor = supervisor;
    this.hadTable = source.input().withTables().contains(topic);
  }

  void takeBack(int subtask) {
    assigned.remove(subtask);
  }

  /** By subtask, the partitions that it does not have yet. Begins an attempt that is due. */
  Map<Integer, List<PartitionSplit>> splits(
      TopicLayout topic, Collection<Integer> subtasks, int readers) {
    if (supervisor.isDue(topic.name())) {
      assumed = null;
      assigned.clear();
      Resumption begun = supervisor.begin(topic.name());
      if (begun.table() != null) {
        TableChecks.check(begun.spec(), begun.table());
      }
      stops = supervisor.drains(topic.name()) ? topics.readableEnds(topic, Map.of()) : null;
    }
    if (!supervisor.isRunning(topic.name())) {
      return Map.of();
    }
    checkSame(topic);
    Map<Integer, Long> ends = source.isBounded() ? source.input().stops().get(topic.name()) : stops;
    Map<Integer, Integer> fresh = new TreeMap<>();
    for (int partition : (ends == null ? topic.starts() : ends).keySet()) {
      int subtask = Math.floorMod((long) topic.name().hashCode() + partition, readers);
      if (subtasks.contains(subtask)
          && assigned.computeIfAbsent(subtask, unused -> new HashSet<>()).add(partition)) {
        fresh.put(partition, subtask);
      }
    }
    if (fresh.isEmpty()) {
      return Map.of();
    }
    boolean replay = source.plan().mode() == JobPlan.Mode.REPLAY;
    Feed.Start<Map<Integer, Long>> start =
        supervisor.start(new TopicFeed(topics, topic, replay, hadTable));
    Resumption from = start.from();
    hadTable |= from.table() != null;
    TopicPosition known =
        from.position() instanceof TopicPosition read && read.id().equals(topic.id()) ? read : null;
    Map<Integer, List<PartitionSplit>> splits = new HashMap<>();
    fresh.forEach(
        (partition, subtask) ->
            splits
                .computeIfAbsent(subtask, unused -> new ArrayList<>())
                .add(
                    new PartitionSplit(
                        supervisor.attempt(topic.name()),
                        topic.id(),
                        partition,
                        ends == null ? 0 : ends.size(),
                        start.splits().getOrDefault(partition, 0L),
                        ends == null ? -1 : ends.getOrDefault(partition, -1L),
                        topic.cleanup(),
                        known,
                        from.token())));
    return splits;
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
}
