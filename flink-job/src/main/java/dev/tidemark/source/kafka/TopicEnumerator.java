package dev.tidemark.source.kafka;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.kafka.KafkaProblem;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.Feedback;
import dev.tidemark.supervisor.Ended;
import dev.tidemark.supervisor.Supervisor;
import dev.tidemark.supervisor.TableAttempt;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each reader, whenever it starts, its partitions at the offsets that the table holds then.
 * It starts a table's next attempt once the last has ended and another is due.
 */
final class TopicEnumerator implements SplitEnumerator<PartitionSplit, String> {
  private static final Logger LOG = LoggerFactory.getLogger(TopicEnumerator.class);
  private static final long TICK_MILLIS = 500;
  private static final Duration DISCOVERY = Duration.ofSeconds(5);

  /** Describing a topic costs the broker more than listing it, so many are described less often. */
  private static final Duration DISCOVERY_A_TOPIC = Duration.ofMillis(100);

  /** Tells the readers to drop an attempt. */
  record Drop(TableAttempt attempt) implements SourceEvent {}

  /** What a look at Kafka has found. */
  private record Found(List<TopicLayout> layouts, Map<String, RuntimeException> failures) {}

  private final TopicSource source;
  private final JobPlan plan;
  private final SplitEnumeratorContext<PartitionSplit> context;
  private final Feedback feedback;
  private final Supervisor supervisor;
  private final Map<String, TopicSplits> byTopic = new ConcurrentHashMap<>();
  private final Topics topics;
  private Instant nextListing = Instant.now().plus(DISCOVERY);
  private Instant nextDescription = nextListing;

  TopicEnumerator(TopicSource source, SplitEnumeratorContext<PartitionSplit> context) {
    this.source = source;
    this.plan = source.plan();
    this.context = context;
    this.feedback = new Feedback(plan.runId());
    this.supervisor = plan.supervisor(source.input().acceptGap());
    this.topics = new Topics(source.input().kafka());
  }

  @Override
  public void start() {
    context.callAsync(this::look, this::act, TICK_MILLIS, TICK_MILLIS);
  }

  @Override
  public void addReader(int subtask) {
    assign(describe(selected()), List.of(subtask));
    if (source.isBounded()) {
      context.signalNoMoreSplits(subtask);
    }
  }

  private Collection<String> selected() {
    return source.isBounded()
        ? source.input().stops().keySet()
        : TopicFeed.discover(plan.routing(), topics.names());
  }

  /** Runs on a thread of its own, so that a broker that is down holds up no checkpoint. */
  private Optional<Found> look() {
    Set<String> wanted = new TreeSet<>();
    if (!source.isBounded()) {
      supervisor.review();
      byTopic.keySet().stream().filter(supervisor::isDue).forEach(wanted::add);
    }
    Instant now = Instant.now();
    boolean listed = now.isAfter(nextListing);
    if (listed) {
      nextListing = now.plus(DISCOVERY);
      boolean all = now.isAfter(nextDescription);
      selected().stream().filter(topic -> all || !byTopic.containsKey(topic)).forEach(wanted::add);
      nextDescription =
          all ? now.plus(DISCOVERY_A_TOPIC.multipliedBy(byTopic.size())) : nextDescription;
    }
    return listed || !wanted.isEmpty() ? Optional.of(describe(wanted)) : Optional.empty();
  }

  private Found describe(Collection<String> names) {
    try {
      return new Found(topics.layouts(names), Map.of());
    } catch (KafkaProblem e) {
      if (!plan.routing().hasSeveralTables()) {
        throw e;
      }
      // If the broker answers this, the fault lies with some of the topics.
      Set<String> existing = topics.names();
      Found found = new Found(new ArrayList<>(), new HashMap<>());
      for (String name : names) {
        try {
          if (!existing.contains(name)) {
            throw topics.missing(name, Set.of());
          }
          found.layouts().add(topics.layout(name));
        } catch (KafkaProblem | TidemarkException own) {
          found.failures().put(name, own);
        }
      }
      return found;
    }
  }

  private void act(Optional<Found> found, @Nullable Throwable failure) {
    if (failure != null && source.isBounded()) {
      // Readers wait for a broker forever, which a scheduled run must not.
      throw new IllegalStateException(failure.getMessage(), failure);
    }
    if (failure != null) {
      LOG.warn("Cannot look for new partitions: {}", failure.getMessage());
      feedback.setError(failure.getMessage());
    }
    for (Ended ended = feedback.poll(); ended != null; ended = feedback.poll()) {
      if (!source.isBounded() && supervisor.ended(ended)) {
        drop(ended.attempt());
      }
    }
    if (failure == null && found.isPresent() && !source.isBounded()) {
      feedback.setError(null);
      assign(found.get(), context.registeredReaders().keySet());
    }
  }

  private void assign(Found found, Collection<Integer> subtasks) {
    Map<Integer, List<PartitionSplit>> splits = new HashMap<>();
    found.failures().forEach((topic, failure) -> guarded(topic, own -> fail(topic, failure)));
    for (TopicLayout layout : found.layouts()) {
      guarded(
          layout.name(),
          own -> {
            Map<Integer, List<PartitionSplit>> fresh =
                own.splits(layout, subtasks, context.currentParallelism());
            if (!fresh.isEmpty()) {
              feedback.started(layout.name());
            }
            fresh.forEach(
                (subtask, more) ->
                    splits.computeIfAbsent(subtask, unused -> new ArrayList<>()).addAll(more));
          });
    }
    if (!splits.isEmpty()) {
      context.assignSplits(new SplitsAssignment<>(splits));
    }
  }

  /** A topic that cannot be described costs a job that goes on only the attempt that is due. */
  private void fail(String topic, RuntimeException failure) {
    if (supervisor.isDue(topic)) {
      supervisor.begin(topic);
    } else if (!source.isBounded()) {
      return;
    }
    throw failure;
  }

  private void guarded(String topic, Consumer<TopicSplits> work) {
    try {
      work.accept(
          byTopic.computeIfAbsent(
              topic, unused -> new TopicSplits(source, topics, supervisor, topic)));
    } catch (RuntimeException e) {
      TableAttempt attempt = supervisor.attempt(topic);
      feedback.notStarted(supervisor.failed(topic, plan.isolate(attempt, e, false)));
      if (!source.isBounded()) {
        drop(attempt);
      }
    }
  }

  private void drop(TableAttempt attempt) {
    context
        .registeredReaders()
        .keySet()
        .forEach(subtask -> context.sendEventToSourceReader(subtask, new Drop(attempt)));
  }

  @Override
  public void handleSplitRequest(int subtask, @Nullable String host) {}

  @Override
  public void addSplitsBack(List<PartitionSplit> splits, int subtask) {
    byTopic.values().forEach(topic -> topic.takeBack(subtask));
    supervisor.restarted();
  }

  @Override
  public String snapshotState(long checkpointId) {
    return "";
  }

  @Override
  public void close() {
    IOUtils.closeAllQuietly(feedback, topics, plan.lake());
  }
}
