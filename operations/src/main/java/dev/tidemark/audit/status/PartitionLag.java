package dev.tidemark.audit.status;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * The records of one partition that the table does not hold yet.
 *
 * @param committed the first offset that the table does not hold
 * @param lag how many readable records follow; transaction markers and aborted records are none
 * @param exact false if there were too many to read, and the rest was taken from the offsets
 * @param oldestMillis the timestamp of the first of them
 * @param expired how many offsets were deleted from the topic before the table had them
 */
public record PartitionLag(
    String topic,
    int partition,
    long committed,
    long end,
    long lag,
    boolean exact,
    @Nullable Long oldestMillis,
    long expired) {
  private static final long COUNTED_BYTES = 4 << 20;

  /** Measures every partition. A null {@code read} means that the table holds none of the topic. */
  public static List<PartitionLag> of(TopicView topic, @Nullable TopicPosition read) {
    Map<Integer, Long> offsets = read == null ? Map.of() : read.offsets();
    return topic.ends().keySet().stream()
        .map(p -> measure(topic, p, offsets.getOrDefault(p, Ledger.FROM_START)))
        .toList();
  }

  private static PartitionLag measure(TopicView topic, int partition, long stored) {
    long start = topic.layout().start(partition);
    long end = topic.ends().getOrDefault(partition, 0L);
    long committed = stored == Ledger.FROM_START ? start : stored;
    Counter counter = new Counter();
    topic.read(partition, committed, counter::count);
    long rest = counter.bytes < COUNTED_BYTES ? 0 : end - counter.next;
    return new PartitionLag(
        topic.layout().name(),
        partition,
        committed,
        end,
        counter.records + rest,
        rest == 0,
        counter.oldestMillis,
        Math.max(0, start - committed));
  }

  private static final class Counter {
    private long records;
    private long bytes;
    private long next;
    private @Nullable Long oldestMillis;

    boolean count(ConsumerRecord<byte[], byte[]> record) {
      if (oldestMillis == null && record.timestamp() >= 0) {
        oldestMillis = record.timestamp();
      }
      records++;
      bytes += Math.max(1, record.serializedValueSize());
      next = record.offset() + 1;
      return bytes < COUNTED_BYTES;
    }
  }
}
