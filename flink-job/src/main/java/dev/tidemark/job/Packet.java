package dev.tidemark.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Json;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Many changes for one merge task, sent as one Flink record. Packets are never stored.
 *
 * @param schemaId the table schema that the changes were encoded for, or -1
 */
record Packet(String topic, int schemaId, @Nullable Progress progress, ByteReader changes) {
  /** The task that owns a key. The index uses the hash's high bits, so this takes the low ones. */
  static int owner(byte[] key, int from, int to, int tasks) {
    return (int) (((Hash.of(key, from, to) & 0xffffffffL) * tasks) >>> 32);
  }

  static int target(byte[] packet) {
    return new ByteReader(packet).readCount();
  }

  byte[] toBytes(int target) {
    ByteWriter head = new ByteWriter();
    head.writeUnsigned(target);
    head.writeBlock(topic.getBytes(UTF_8));
    head.writeSigned(schemaId);
    head.writeBlock(progress == null ? new byte[0] : Json.write(progress).getBytes(UTF_8));
    byte[] bytes = Arrays.copyOf(head.array(), head.size() + changes.end() - changes.position());
    System.arraycopy(
        changes.array(), changes.position(), bytes, head.size(), bytes.length - head.size());
    return bytes;
  }

  static Packet read(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    in.readCount();
    String topic = new String(in.readBlock().remaining(), UTF_8);
    int schemaId = (int) in.readSigned();
    String progress = new String(in.readBlock().remaining(), UTF_8);
    return new Packet(
        topic, schemaId, progress.isEmpty() ? null : Json.read(progress, Progress.class), in);
  }
}
