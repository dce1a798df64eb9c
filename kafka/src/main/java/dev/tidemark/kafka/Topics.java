package dev.tidemark.kafka;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.Nearest;
import dev.tidemark.common.Patience;
import dev.tidemark.common.TidemarkException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Questions about topics, each answered or explained within the client's patience. */
public final class Topics implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final Duration SILENCE = Duration.ofSeconds(20);

  private final KafkaSettings kafka;
  private final Admin admin;
  private final Set<String> warnedOf = ConcurrentHashMap.newKeySet();
  private final Map<String, SnapshotSearch> searches = new ConcurrentHashMap<>();
  private final LogMarks marks;
  private @Nullable KafkaConsumer<byte[], byte[]> consumer;

  public Topics(KafkaSettings kafka) {
    this.kafka = kafka;
    this.admin = kafka.admin();
    this.marks = new LogMarks(kafka);
  }

  public KafkaSettings settings() {
    return kafka;
  }

  public Set<String> names() {
    return answer(admin.listTopics().names());
  }

  public TidemarkException missing(String topic, Set<String> names) {
    return TidemarkException.refused(
        "There is no topic "
            + topic
            + " at "
            + kafka.servers()
            + "."
            + Nearest.hint(topic, names)
            + " Check the name, and that the connector has started. The command run can wait for"
            + " it, with --wait-for-topic.");
  }

  public TopicLayout require(String topic) {
    Set<String> names = names();
    if (!names.contains(topic)) {
      throw missing(topic, names);
    }
    return layout(topic);
  }

  public TopicLayout layout(String topic) {
    return layouts(List.of(topic)).get(0);
  }

  public List<TopicLayout> layouts(Collection<String> topics) {
    if (topics.isEmpty()) {
      return List.of();
    }
    Map<String, TopicDescription> described = answer(admin.describeTopics(topics).allTopicNames());
    List<TopicPartition> partitions = partitions(described.values());
    Map<String, Map<Integer, Long>> starts =
        offsets(partitions, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED);
    Map<TopicPartition, ListOffsetsResultInfo> latest =
        list(partitions, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED);
    Map<String, Map<Integer, Long>> ends = byTopic(latest, info -> Optional.of(info.offset()));
    Map<String, Map<Integer, Integer>> epochs = byTopic(latest, ListOffsetsResultInfo::leaderEpoch);
    Map<ConfigResource, KafkaFuture<Config>> configs =
        admin.describeConfigs(topics.stream().map(Topics::resource).toList()).values();
    List<TopicLayout> layouts = new ArrayList<>();
    for (String topic : topics) {
      Uuid uuid = requireNonNull(described.get(topic)).topicId();
      String id = uuid == null || uuid.equals(Uuid.ZERO_UUID) ? "" : uuid.toString();
      layouts.add(
          new TopicLayout(
              topic,
              id,
              cleanup(topic, requireNonNull(configs.get(resource(topic)))),
              requireNonNull(starts.get(topic)),
              requireNonNull(ends.get(topic)),
              epochs.getOrDefault(topic, Map.of())));
    }
    return layouts;
  }

  private static List<TopicPartition> partitions(Collection<TopicDescription> topics) {
    return topics.stream()
        .flatMap(
            topic ->
                topic.partitions().stream()
                    .map(info -> new TopicPartition(topic.name(), info.partition())))
        .toList();
  }

  private Map<String, Map<Integer, Long>> offsets(
      List<TopicPartition> partitions, OffsetSpec which, IsolationLevel isolation) {
    return byTopic(list(partitions, which, isolation), info -> Optional.of(info.offset()));
  }

  private Map<TopicPartition, ListOffsetsResultInfo> list(
      List<TopicPartition> partitions, OffsetSpec which, IsolationLevel isolation) {
    return answer(
        admin
            .listOffsets(
                partitions.stream().collect(Collectors.toMap(p -> p, p -> which)),
                new ListOffsetsOptions(isolation))
            .all());
  }

  private static <T> Map<String, Map<Integer, T>> byTopic(
      Map<TopicPartition, ListOffsetsResultInfo> listed,
      Function<ListOffsetsResultInfo, Optional<T>> part) {
    Map<String, Map<Integer, T>> topics = new HashMap<>();
    listed.forEach(
        (partition, info) -> {
          Map<Integer, T> own = topics.computeIfAbsent(partition.topic(), topic -> new TreeMap<>());
          part.apply(info).ifPresent(value -> own.put(partition.partition(), value));
        });
    return topics;
  }

  private static ConfigResource resource(String topic) {
    return new ConfigResource(ConfigResource.Type.TOPIC, topic);
  }

  /** A refusal is an answer. A failure that may pass is thrown, so that it is asked again. */
  private TopicLayout.Cleanup cleanup(String topic, KafkaFuture<Config> question) {
    ConfigEntry policy =
        answer(
                question
                    .toCompletionStage()
                    .handle(
                        (config, failure) -> {
                          if (failure instanceof RetriableException passing) {
                            throw passing;
                          }
                          return Optional.ofNullable(config)
                              .map(found -> found.get(TopicConfig.CLEANUP_POLICY_CONFIG));
                        })
                    .toCompletableFuture())
            .orElse(null);
    if (policy == null || policy.value() == null) {
      if (warnedOf.add(topic)) {
        LoggerFactory.getLogger(Topics.class)
            .warn(
                "Kafka does not tell whether {} is compacted. Grant DescribeConfigs on it", topic);
      }
      return TopicLayout.Cleanup.UNKNOWN;
    }
    if (!policy.value().contains(TopicConfig.CLEANUP_POLICY_COMPACT)) {
      return TopicLayout.Cleanup.DELETE;
    }
    return policy.value().contains(TopicConfig.CLEANUP_POLICY_DELETE)
        ? TopicLayout.Cleanup.COMPACT_AND_DELETE
        : TopicLayout.Cleanup.COMPACT;
  }

  /**
   * How long the topic keeps a record. Empty if there is no such limit, or if Kafka does not tell.
   */
  public Optional<Duration> retention(TopicLayout topic) {
    if (topic.cleanup() == TopicLayout.Cleanup.UNKNOWN
        || topic.cleanup() == TopicLayout.Cleanup.COMPACT) {
      return Optional.empty();
    }
    return limit(topic, TopicConfig.RETENTION_MS_CONFIG).map(Duration::ofMillis);
  }

  /**
   * The timestamp after which the topic's retention cannot have removed a record, in milliseconds.
   */
  long keptSince(TopicLayout topic) {
    if (topic.cleanup() == TopicLayout.Cleanup.UNKNOWN
        || limit(topic, TopicConfig.RETENTION_BYTES_CONFIG).isPresent()) {
      return Long.MAX_VALUE;
    }
    return retention(topic)
        .map(age -> System.currentTimeMillis() - age.toMillis())
        .orElse(Long.MIN_VALUE);
  }

  private Optional<Long> limit(TopicLayout topic, String setting) {
    return answer(admin.describeConfigs(List.of(resource(topic.name()))).all()).values().stream()
        .map(config -> config.get(setting))
        .filter(entry -> entry != null && entry.value() != null)
        .map(entry -> Long.parseLong(entry.value()))
        .filter(value -> value >= 0)
        .findAny();
  }

  /** Whether the records that are left give every row, although the topic's start has expired. */
  public boolean hasWholeSnapshot(TopicLayout topic) {
    return searches
        .compute(
            topic.name(),
            (name, last) ->
                last != null && last.isOf(topic) ? last : new SnapshotSearch(topic, kafka.avro()))
        .finds(this);
  }

  public LogMarks marks() {
    return marks;
  }

  /** Creates the topic unless it exists, and waits a while until it can be written. */
  public void create(String topic, @Nullable Integer partitions) {
    if (!names().contains(topic)) {
      try {
        answer(
            admin
                .createTopics(
                    List.of(new NewTopic(topic, Optional.ofNullable(partitions), Optional.empty())))
                .all());
      } catch (KafkaProblem e) {
        if (!names().contains(topic)) {
          throw e;
        }
      }
    }
    // A broker lists a topic before it leads its partitions. If it refuses a producer's first batch
    // and takes the second, the first never gets in (KAFKA-15591). A lasting fault is left for the
    // producer to report, which may not need the partition.
    Patience.every(POLL).within(SILENCE).until(() -> hasLeaders(topic));
  }

  /** Only a partition's leader tells its offsets. */
  private boolean hasLeaders(String topic) {
    try {
      offsets(
          partitions(answer(admin.describeTopics(List.of(topic)).allTopicNames()).values()),
          OffsetSpec.latest(),
          IsolationLevel.READ_UNCOMMITTED);
      return true;
    } catch (KafkaProblem e) {
      return false;
    }
  }

  /** By partition, the end offset, or the start of a transaction that is still open. */
  public Map<Integer, Long> stableEnds(TopicLayout topic) {
    List<TopicPartition> partitions =
        topic.ends().keySet().stream()
            .map(partition -> new TopicPartition(topic.name(), partition))
            .toList();
    return requireNonNull(
        offsets(partitions, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED).get(topic.name()));
  }

  /**
   * By partition, the offset after the last committed record, and not before {@code from}. Flink's
   * reader would wait forever at an end offset that follows a transaction's marker.
   */
  public Map<Integer, Long> readableEnds(TopicLayout topic, Map<Integer, Long> from) {
    Map<Integer, Long> ends = stableEnds(topic);
    ends.replaceAll(
        (partition, end) -> {
          long first = from.getOrDefault(partition, topic.start(partition));
          long[] after = {first};
          for (long to = end, step = 1; to > first && after[0] == first; to -= step, step *= 16) {
            read(
                topic.name(),
                partition,
                Math.max(first, to - step),
                to,
                record -> after[0] = record.offset() + 1);
          }
          return after[0];
        });
    return ends;
  }

  /** Reads the committed records of a range that ends at or before the last stable offset. */
  public void read(
      String topic,
      int partition,
      long from,
      long to,
      Consumer<ConsumerRecord<byte[], byte[]>> action) {
    readWhile(
        topic,
        partition,
        from,
        to,
        record -> {
          action.accept(record);
          return true;
        });
  }

  /** As {@link #read}, until {@code reader} returns false. */
  public synchronized void readWhile(
      String topic,
      int partition,
      long from,
      long to,
      Predicate<ConsumerRecord<byte[], byte[]>> reader) {
    if (consumer == null) {
      consumer = kafka.consumer();
    }
    TopicPartition assigned = new TopicPartition(topic, partition);
    try {
      consumer.assign(List.of(assigned));
      consumer.seek(assigned, from);
      long deadline = System.nanoTime() + SILENCE.toNanos();
      for (long at = from; at < to; ) {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(POLL)) {
          if (record.offset() >= to || !reader.test(record)) {
            return;
          }
        }
        if (consumer.position(assigned) > at) {
          at = consumer.position(assigned);
          deadline = System.nanoTime() + SILENCE.toNanos();
        } else if (System.nanoTime() > deadline) {
          throw new TimeoutException("No answer");
        }
      }
    } catch (OffsetOutOfRangeException e) {
      throw TidemarkException.failed(
          "Records of " + assigned + " expired while they were being read. Try again.");
    } catch (KafkaException e) {
      throw new KafkaProblem(kafka, e);
    }
  }

  private <T> T answer(Future<T> question) {
    try {
      return question.get();
    } catch (ExecutionException e) {
      throw new KafkaProblem(kafka, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new KafkaProblem(kafka, e);
    }
  }

  /** A consumer ignores a leader whose epoch is lower than one that it has seen. */
  public synchronized void forgetLeaders() {
    marks.close();
    if (consumer != null) {
      consumer.close(Duration.ZERO);
      consumer = null;
    }
  }

  @Override
  public void close() {
    // Its thread must have ended before Flink releases the job's classes.
    admin.close(Duration.ofSeconds(1));
    forgetLeaders();
  }
}
