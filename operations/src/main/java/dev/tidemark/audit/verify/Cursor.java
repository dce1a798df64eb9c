package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.SpillSort;
import java.util.Arrays;
import java.util.Iterator;
import java.util.function.Consumer;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.mutable.MutableBoolean;
import org.jspecify.annotations.Nullable;

/** Walks a sort one key at a time, in step with others. An entry's key may have a suffix. */
final class Cursor {
  /** Ends a key that has a suffix. JSON text never holds it. */
  private static final byte END_OF_KEY = 0;

  private final Iterator<SpillSort.Entry> entries;
  private SpillSort.@Nullable Entry head;
  private byte @Nullable [] key;

  /** How many rows a key has, and the first of them. */
  record Rows(@Nullable ObjectNode first, long count) {}

  Cursor(SpillSort sort) {
    entries = sort.iterator();
    advance();
  }

  /** An entry's key, whose suffix orders the entries of one key. */
  static byte[] withSuffix(byte[] key, byte[] suffix) {
    return ArrayUtils.addAll(ArrayUtils.add(key, END_OF_KEY), suffix);
  }

  /** The lowest key that any of the cursors is at, or null when all have ended. */
  static byte @Nullable [] lowest(Cursor... cursors) {
    byte[] lowest = null;
    for (Cursor cursor : cursors) {
      if (cursor.key != null
          && (lowest == null || Arrays.compareUnsigned(cursor.key, lowest) < 0)) {
        lowest = cursor.key;
      }
    }
    return lowest;
  }

  /** Skips lower keys, and gives the values of this one. */
  void take(byte[] wanted, Consumer<byte[]> values) {
    while (head != null && Arrays.compareUnsigned(key, wanted) <= 0) {
      if (Arrays.equals(key, wanted)) {
        values.accept(head.value());
      }
      advance();
    }
  }

  /** Skips lower keys, and this one too. */
  boolean has(byte[] wanted) {
    MutableBoolean found = new MutableBoolean();
    take(wanted, value -> found.setTrue());
    return found.isTrue();
  }

  Rows rows(byte[] wanted) {
    Rows[] rows = {new Rows(null, 0)};
    take(
        wanted,
        value ->
            rows[0] =
                new Rows(
                    rows[0].count == 0 ? Trees.unpack(value, ObjectNode.class) : rows[0].first,
                    rows[0].count + 1));
    return rows[0];
  }

  private void advance() {
    head = entries.hasNext() ? entries.next() : null;
    key = head == null ? null : withoutSuffix(head.key());
  }

  private static byte[] withoutSuffix(byte[] key) {
    int end = ArrayUtils.indexOf(key, END_OF_KEY);
    return end < 0 ? key : Arrays.copyOf(key, end);
  }
}
