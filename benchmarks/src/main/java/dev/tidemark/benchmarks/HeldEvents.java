package dev.tidemark.benchmarks;

import dev.tidemark.common.Hash;
import dev.tidemark.kafka.KafkaSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Events that are on a topic already, in open transactions, and show to a reader one step at a
 * time. Producing them live would take most of two cores, which a database and its connector do not
 * take from the job's machine.
 */
final class HeldEvents implements AutoCloseable {
  private final Bench bench;
  private final String topic;
  private final List<KafkaProducer<byte[], byte[]>> producers = new ArrayList<>();
  private final List<List<Long>> ends = new ArrayList<>();
  private final long[] sent = new long[Bench.PARTITIONS];

  HeldEvents(Bench bench, String topic) {
    this.bench = bench;
    this.topic = topic;
  }

  /** Holds back what {@code changes} passes to {@link #send}, as the next step. */
  void addStep(Runnable changes) {
    Map<String, String> settings = new HashMap<>(bench.kafka.settings());
    settings.put("transactional.id", topic + producers.size());
    settings.put("transaction.timeout.ms", "900000");
    settings.put("buffer.memory", String.valueOf(4 << 20));
    KafkaProducer<byte[], byte[]> producer = new KafkaSettings(settings).producer();
    producers.add(producer);
    producer.initTransactions();
    producer.beginTransaction();
    changes.run();
    producer.flush();
    ends.add(Arrays.stream(sent).boxed().toList());
  }

  /** A failure shows when the step is released. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void send(byte[] key, byte[] value) {
    int partition = Math.floorMod(Hash.of(key, 0, key.length), Bench.PARTITIONS);
    sent[partition]++;
    producers.get(producers.size() - 1).send(new ProducerRecord<>(topic, partition, key, value));
  }

  void release(int step) {
    producers.get(step).commitTransaction();
  }

  /** Whether the table holds all of the step. */
  boolean isIn(@Nullable Table table, int step) {
    Map<Integer, Long> offsets = Bench.offsets(table, topic);
    return IntStream.range(0, sent.length)
        .allMatch(p -> offsets.getOrDefault(p, 0L) >= ends.get(step).get(p));
  }

  @Override
  public void close() {
    producers.forEach(producer -> producer.close(Duration.ZERO));
  }
}
