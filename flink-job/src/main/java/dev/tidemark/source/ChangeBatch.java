package dev.tidemark.source;

import dev.tidemark.change.Change;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.plan.Serialization;
import dev.tidemark.supervisor.TableAttempt;
import java.util.Arrays;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/**
 * Many changes for one shard of the keys, sent as one Flink record. Batches are never stored. A
 * reader cannot know how many merge tasks there are, so it sorts changes into shards, of which each
 * task owns some.
 */
public record ChangeBatch(TableAttempt attempt, @Nullable Signal signal, ByteReader changes) {
  public static final TypeInformation<byte[]> TYPE =
      PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

  public static int target(byte[] batch) {
    return new ByteReader(batch).readCount();
  }

  public static byte[] of(TableAttempt attempt, Signal signal, int target) {
    return new ChangeBatch(attempt, signal, Change.NOTHING).toBytes(target);
  }

  byte[] toBytes(int target) {
    ByteWriter head = new ByteWriter();
    head.writeUnsigned(target);
    head.writeText(attempt.feed());
    head.writeText(attempt.table());
    head.writeUnsigned(attempt.number());
    head.writeBlock(signal == null ? new byte[0] : Serialization.encode(signal));
    byte[] bytes = Arrays.copyOf(head.array(), head.size() + changes.end() - changes.position());
    System.arraycopy(
        changes.array(), changes.position(), bytes, head.size(), bytes.length - head.size());
    return bytes;
  }

  public static ChangeBatch read(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    in.readCount();
    TableAttempt attempt = new TableAttempt(in.readText(), in.readText(), in.readCount());
    ByteReader signal = in.readBlock();
    return new ChangeBatch(
        attempt,
        signal.hasMore() ? Serialization.decode(signal.remaining(), Signal.class) : null,
        in);
  }
}
