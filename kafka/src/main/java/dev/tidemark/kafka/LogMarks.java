package dev.tidemark.kafka;

import dev.tidemark.commit.TopicPosition;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether a partition is still the log that a table has read. One that loses its tail and
 * grows again gives the same offsets to other records. An unclean election shows in the leader's
 * epoch, but a restored broker can use an epoch a second time, so the record itself is compared
 * while it is there.
 */
public final class LogMarks implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final Duration SILENCE = Duration.ofSeconds(20);

  private final KafkaSettings kafka;
  private @Nullable KafkaConsumer<byte[], byte[]> consumer;

  private enum Found {
    SAME,
    OTHER,
    NOTHING
  }

  public LogMarks(KafkaSettings kafka) {
    this.kafka = kafka;
  }

  /** The key and the value are arrays or buffers. */
  public static TopicPosition.Mark of(ConsumerRecord<?, ?> record) {
    CRC32C checksum = new CRC32C();
    checksum.update(ByteBuffer.allocate(Long.BYTES).putLong(0, record.timestamp()));
    update(checksum, record.key());
    update(checksum, record.value());
    return new TopicPosition.Mark(
        record.offset(), record.leaderEpoch().orElse(-1), (int) checksum.getValue());
  }

  private static void update(CRC32C checksum, @Nullable Object bytes) {
    if (bytes instanceof byte[] array) {
      checksum.update(array);
    } else if (bytes instanceof ByteBuffer buffer) {
      checksum.update(buffer.duplicate());
    }
  }

  /** Whether something else now has the marked record's offset. */
  public synchronized boolean isReplaced(
      TopicPartition partition, TopicPosition.Mark mark, TopicLayout.Cleanup cleanup) {
    return find(partition, mark, cleanup) == Found.OTHER;
  }

  /** As {@link #isReplaced}, and asks the leader's epochs if the record has been cleaned up. */
  public synchronized boolean isLost(TopicLayout topic, int number, TopicPosition.Mark mark) {
    TopicPartition partition = new TopicPartition(topic.name(), number);
    boolean expired = mark.offset() < topic.start(number);
    Found found = expired ? Found.NOTHING : find(partition, mark, topic.cleanup());
    int epoch = topic.epochs().getOrDefault(number, -1);
    if (found != Found.NOTHING || epoch < 0 || mark.epoch() < 0) {
      return found == Found.OTHER;
    }
    // A broker forgets where an epoch has ended together with the records.
    return epoch < mark.epoch()
        || (epoch > mark.epoch() && !expired && hasEndedBefore(partition, mark));
  }

  private Found find(
      TopicPartition partition, TopicPosition.Mark mark, TopicLayout.Cleanup cleanup) {
    try {
      KafkaConsumer<byte[], byte[]> reader = assigned(partition);
      reader.seek(partition, mark.offset());
      long deadline = System.nanoTime() + SILENCE.toNanos();
      while (reader.position(partition) <= mark.offset()) {
        for (ConsumerRecord<byte[], byte[]> record : reader.poll(POLL)) {
          if (record.offset() == mark.offset()) {
            return of(record).isOfSameRecord(mark) ? Found.SAME : Found.OTHER;
          }
        }
        if (System.nanoTime() > deadline) {
          throw new TimeoutException("No answer");
        }
      }
      return cleanup == TopicLayout.Cleanup.DELETE ? Found.OTHER : Found.NOTHING;
    } catch (OffsetOutOfRangeException e) {
      return Found.NOTHING;
    } catch (KafkaException e) {
      close();
      throw new KafkaProblem(kafka, e);
    }
  }

  /** Given an epoch with an offset, a consumer asks the leader where that epoch has ended. */
  private boolean hasEndedBefore(TopicPartition partition, TopicPosition.Mark mark) {
    try {
      KafkaConsumer<byte[], byte[]> reader = assigned(partition);
      reader.seek(
          partition, new OffsetAndMetadata(mark.offset() + 1, Optional.of(mark.epoch()), ""));
      reader.position(partition);
      return false;
    } catch (LogTruncationException e) {
      return true;
    } catch (KafkaException e) {
      close();
      throw new KafkaProblem(kafka, e);
    }
  }

  private KafkaConsumer<byte[], byte[]> assigned(TopicPartition partition) {
    if (consumer == null) {
      consumer = kafka.probe();
    }
    consumer.assign(List.of(partition));
    return consumer;
  }

  /** It can be used again, and then knows nothing of the leaders that it has met. */
  @Override
  public synchronized void close() {
    if (consumer != null) {
      consumer.close(Duration.ZERO);
      consumer = null;
    }
  }
}
