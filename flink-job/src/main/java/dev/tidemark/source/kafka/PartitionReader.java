package dev.tidemark.source.kafka;

import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.PollLimit;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.connector.kafka.source.KafkaSourceOptions;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.connector.kafka.source.reader.KafkaPartitionSplitReader;
import org.apache.flink.connector.kafka.source.reader.KafkaSourceReader;
import org.apache.flink.connector.kafka.source.reader.fetcher.KafkaSourceFetcherManager;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.util.IOUtils;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * The reader of Flink's Kafka connector, with partitions that can be taken away again. The
 * connector cannot do that, so it is built anew for those that stay.
 *
 * <p>It is not made by {@code KafkaSource.builder()}, which would insist on a copy of every key and
 * value. Most of that is a schema, which the decoder only has to recognise.
 */
final class PartitionReader implements AutoCloseable {
  private static final int RECORDS_A_POLL = 2_000;

  private final Properties properties;
  private final SourceReaderContext context;
  private final KafkaSourceReaderMetrics metrics;
  private final Set<TopicPartition> assigned = new HashSet<>();
  private CompletableFuture<Void> available = CompletableFuture.completedFuture(null);
  private SourceReader<ConsumerRecord<?, ?>, KafkaPartitionSplit> kafka;
  private boolean noMoreSplits;
  private Object connection = new Object();

  PartitionReader(JobPlan plan, KafkaSettings settings, SourceReaderContext context) {
    this.properties = properties(plan, settings);
    this.context = context;
    this.metrics = new KafkaSourceReaderMetrics(context.metricGroup());
    this.kafka = create();
  }

  /** Its keys and values are views of the fetched bytes. The connector never looks at them. */
  SourceReader<ConsumerRecord<?, ?>, KafkaPartitionSplit> kafka() {
    return kafka;
  }

  /**
   * Stands for the connections over which the present records came. Between two records that have
   * different ones, the broker may have been away.
   */
  Object connection() {
    return connection;
  }

  void add(List<KafkaPartitionSplit> splits) {
    if (!splits.isEmpty()) {
      splits.forEach(split -> assigned.add(split.getTopicPartition()));
      kafka.addSplits(splits);
    }
  }

  /** Drops all that was fetched, and goes on with these partitions alone. */
  void replace(List<KafkaPartitionSplit> splits) {
    IOUtils.closeQuietly(kafka);
    assigned.forEach(metrics::removeRecordsLagMetric);
    assigned.clear();
    // The task may be waiting for the old reader.
    wake();
    kafka = create();
    add(splits);
    if (noMoreSplits) {
      kafka.notifyNoMoreSplits();
    }
  }

  void notifyNoMoreSplits() {
    noMoreSplits = true;
    kafka.notifyNoMoreSplits();
  }

  /** Completes when something was fetched, or at {@link #wake}. */
  @SuppressWarnings("FutureReturnValueIgnored")
  CompletableFuture<Void> isAvailable() {
    if (available.isDone()) {
      CompletableFuture<Void> next = new CompletableFuture<>();
      kafka.isAvailable().thenRun(() -> next.complete(null));
      available = next;
    }
    return available;
  }

  /** Has the task poll, although nothing was fetched. */
  void wake() {
    available.complete(null);
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(kafka);
  }

  @SuppressWarnings("try") // The connector's own close() may throw any exception.
  private SourceReader<ConsumerRecord<?, ?>, KafkaPartitionSplit> create() {
    FutureCompletingBlockingQueue<RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>>> fetched =
        new FutureCompletingBlockingQueue<>();
    return new KafkaSourceReader<>(
        fetched,
        new KafkaSourceFetcherManager(fetched, () -> fetcher(new Connections()), finished -> {}),
        (record, output, split) -> {
          output.collect(record);
          split.setCurrentOffset(record.offset() + 1);
        },
        ConfigurationUtils.createConfiguration(properties),
        context,
        metrics);
  }

  @SuppressWarnings("try") // Kafka's reader declares that close() may throw any exception.
  private KafkaPartitionSplitReader fetcher(Connections connections) {
    return new KafkaPartitionSplitReader(connections.watch(properties), context, metrics) {
      @Override
      public RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>> fetch() throws IOException {
        PollLimit.reset();
        return new Fetched(super.fetch(), List.of(connections, connections.count()));
      }
    };
  }

  /** Carries its connection from the fetcher's thread to the task's. */
  private final class Fetched implements RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>> {
    private final RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>> records;
    private final Object over;

    Fetched(RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>> records, Object over) {
      this.records = records;
      this.over = over;
    }

    @Override
    public @Nullable String nextSplit() {
      connection = over.equals(connection) ? connection : over;
      return records.nextSplit();
    }

    @Override
    public @Nullable ConsumerRecord<byte[], byte[]> nextRecordFromSplit() {
      return records.nextRecordFromSplit();
    }

    @Override
    public Set<String> finishedSplits() {
      return records.finishedSplits();
    }

    @Override
    public void recycle() {
      records.recycle();
    }
  }

  private static Properties properties(JobPlan plan, KafkaSettings settings) {
    Properties properties = settings.consumerProperties();
    properties.put(
        ConsumerConfig.KEY_DESERIALIZER_CLASS_CONFIG, ByteBufferDeserializer.class.getName());
    properties.put(ConsumerConfig.VALUE_DESERIALIZER_CLASS_CONFIG, PollLimit.Views.class.getName());
    // The group only serves lag monitors. Its offsets are never read.
    properties.putIfAbsent(
        ConsumerConfig.GROUP_ID_CONFIG,
        "tidemark."
            + plan.routing().named().values().stream()
                .map(TableSpec::name)
                .min(String::compareTo)
                .orElse("tables"));
    properties.putIfAbsent(ConsumerConfig.MAX_POLL_RECORDS_CONFIG, String.valueOf(RECORDS_A_POLL));
    // While a busy partition's records are still being read, the next fetch asks only for the idle
    // ones. The broker holds that fetch this long, and the busy partition waits behind it.
    properties.putIfAbsent(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, "15");
    properties.putIfAbsent(KafkaSourceOptions.CLIENT_ID_PREFIX.key(), "tidemark-" + plan.runId());
    properties.putIfAbsent(KafkaSourceOptions.REGISTER_KAFKA_CONSUMER_METRICS.key(), "false");
    if (plan.mode() == JobPlan.Mode.REPLAY) {
      properties.put(KafkaSourceOptions.COMMIT_OFFSETS_ON_CHECKPOINT.key(), "false");
    }
    return properties;
  }
}
