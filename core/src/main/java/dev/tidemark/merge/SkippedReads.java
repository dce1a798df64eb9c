package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The latest reads of a snapshot that were skipped as erased rows. Such a read may have overtaken
 * the change that brings its row back, and without it the snapshot would seem to lack that row.
 * They stay on the heap, since no file may hold them.
 */
final class SkippedReads {
  private static final long MOST_BYTES = 4 << 20;

  private final Map<ByteBuffer, byte[]> byKey = new LinkedHashMap<>();
  private long bytes;

  void add(Change read) {
    Change known = take(read.key());
    ByteWriter out = new ByteWriter();
    (known == null || Ordering.isNewer(read.version(), known.version()) ? read : known).write(out);
    byKey.put(ByteBuffer.wrap(read.key().remaining()), out.toBytes());
    bytes += out.size();
    for (Iterator<byte[]> oldest = byKey.values().iterator(); bytes > MOST_BYTES; oldest.remove()) {
      bytes -= oldest.next().length;
    }
  }

  /** Removes the key's read, if there is one. */
  @Nullable Change take(ByteReader key) {
    byte[] read = byKey.isEmpty() ? null : byKey.remove(ByteBuffer.wrap(key.remaining()));
    if (read == null) {
      return null;
    }
    bytes -= read.length;
    return Change.read(new ByteReader(read));
  }
}
