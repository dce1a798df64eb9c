package dev.tidemark.status;

import dev.tidemark.common.Nearest;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.kafka.KafkaProblem;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.table.Ledger;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/** A topic's committed records, up to the offsets that were its end when the view was opened. */
public final class TopicView implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(200);
  private static final Duration PATIENCE = Duration.ofSeconds(25);

  private final KafkaSettings kafka;
  private final String name;
  private final Uuid id;
  private final boolean compacted;
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Map<Integer, Long> starts = new TreeMap<>();
  private final Map<Integer, Long> ends = new TreeMap<>();

  public TopicView(KafkaSettings kafka, String name) {
    this.kafka = kafka;
    this.name = name;
    List<TopicPartition> partitions;
    try (Admin admin = kafka.admin()) {
      TopicDescription topic = describe(admin);
      id = topic.topicId();
      partitions =
          topic.partitions().stream().map(p -> new TopicPartition(name, p.partition())).toList();
      compacted = isCompacted(admin);
    }
    consumer = kafka.consumer();
    try {
      consumer
          .beginningOffsets(partitions)
          .forEach((p, offset) -> starts.put(p.partition(), offset));
      consumer.endOffsets(partitions).forEach((p, offset) -> ends.put(p.partition(), offset));
    } catch (KafkaException e) {
      consumer.close();
      throw new KafkaProblem(kafka, e);
    }
  }

  public String name() {
    return name;
  }

  /** False too if this user may not read the topic's settings. */
  public boolean isCompacted() {
    return compacted;
  }

  /** By partition, the first offset that has not expired. */
  public Map<Integer, Long> starts() {
    return starts;
  }

  /** By partition, the offset after the last committed record or transaction marker. */
  public Map<Integer, Long> ends() {
    return ends;
  }

  /** Whether the ledger's offsets belong to an earlier topic of this name. */
  public boolean wasRecreated(Ledger.@Nullable Topic read) {
    if (read == null) {
      return false;
    }
    if (!read.id().isEmpty() && !Uuid.ZERO_UUID.equals(id)) {
      return !read.id().equals(id.toString());
    }
    return read.offsets().entrySet().stream()
        .anyMatch(e -> e.getValue() > ends.getOrDefault(e.getKey(), 0L));
  }

  /** Gives each record from {@code from} to the partition's end, until the reader returns false. */
  public void read(int partition, long from, Predicate<ConsumerRecord<byte[], byte[]>> reader) {
    TopicPartition assigned = new TopicPartition(name, partition);
    long end = ends.getOrDefault(partition, 0L);
    long position = Math.max(from, starts.getOrDefault(partition, 0L));
    try {
      consumer.assign(List.of(assigned));
      consumer.seek(assigned, position);
      long progressed = System.nanoTime();
      while (position < end) {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(POLL)) {
          if (record.offset() >= end || !reader.test(record)) {
            return;
          }
        }
        if (consumer.position(assigned) > position) {
          position = consumer.position(assigned);
          progressed = System.nanoTime();
        } else if (System.nanoTime() - progressed > PATIENCE.toNanos()) {
          throw new TimeoutException();
        }
      }
    } catch (OffsetOutOfRangeException e) {
      throw TidemarkException.failed(
          "Records of " + assigned + " expired while they were being read. Try again.");
    } catch (KafkaException e) {
      throw new KafkaProblem(kafka, e);
    }
  }

  @Override
  public void close() {
    consumer.close(Duration.ofSeconds(1));
  }

  private TopicDescription describe(Admin admin) {
    TopicDescription topic =
        await(
                admin.describeTopics(List.of(name)).allTopicNames(),
                UnknownTopicOrPartitionException.class,
                HashMap::new)
            .get(name);
    if (topic == null) {
      Set<String> others = await(admin.listTopics().names(), AuthorizationException.class, Set::of);
      throw TidemarkException.refused(
          "Kafka at "
              + kafka.servers()
              + " has no topic "
              + name
              + "."
              + Nearest.hint(name, others));
    }
    return topic;
  }

  private boolean isCompacted(Admin admin) {
    ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
    Config config =
        await(admin.describeConfigs(List.of(topic)).all(), KafkaException.class, HashMap::new)
            .get(topic);
    ConfigEntry policy = config == null ? null : config.get(TopicConfig.CLEANUP_POLICY_CONFIG);
    return policy != null
        && String.valueOf(policy.value()).contains(TopicConfig.CLEANUP_POLICY_COMPACT);
  }

  private <T> T await(
      KafkaFuture<T> answer, Class<? extends KafkaException> harmless, Supplier<T> otherwise) {
    try {
      return answer.get();
    } catch (ExecutionException e) {
      if (harmless.isInstance(e.getCause()) && !(e.getCause() instanceof TimeoutException)) {
        return otherwise.get();
      }
      throw new KafkaProblem(kafka, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while asking Kafka");
    }
  }
}
