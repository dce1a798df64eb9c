package dev.tidemark.kafka;

import java.nio.ByteBuffer;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Deserializer;

/**
 * Ends a consumer's poll once its records reach a size. Kafka's own limits count records and
 * compressed bytes, so a poll of large rows that compress well would fill any heap. When a
 * deserializer fails, the consumer returns what it has, and starts the next poll with that record.
 */
public abstract class PollLimit<T> implements Deserializer<T> {
  private static final long MOST_BYTES = 8 << 20;

  /** A consumer deserializes on the thread that polls it. */
  private static final ThreadLocal<long[]> POLLED = ThreadLocal.withInitial(() -> new long[1]);

  /** To be called before each poll, on its thread. */
  public static void reset() {
    POLLED.get()[0] = 0;
  }

  static void count(int bytes) {
    long[] polled = POLLED.get();
    if (polled[0] >= MOST_BYTES) {
      throw new Full();
    }
    polled[0] += bytes;
  }

  /** Kafka logs this as it ends the poll. */
  @Override
  public String toString() {
    return "(no fault: Tidemark ends a poll at " + (MOST_BYTES >> 20) + " MiB and reads on)";
  }

  /** Values as arrays of their own. */
  public static final class Arrays extends PollLimit<byte[]> {
    @Override
    public byte[] deserialize(String topic, byte[] data) {
      count(data.length);
      return data;
    }
  }

  /** Values as views of the fetched bytes. */
  public static final class Views extends PollLimit<ByteBuffer> {
    @Override
    public ByteBuffer deserialize(String topic, byte[] data) {
      return deserialize(topic, new RecordHeaders(), ByteBuffer.wrap(data));
    }

    @Override
    public ByteBuffer deserialize(String topic, Headers headers, ByteBuffer data) {
      count(data.remaining());
      return data;
    }
  }

  private static final class Full extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Full() {
      super("The poll is full", null, false, false);
    }
  }
}
