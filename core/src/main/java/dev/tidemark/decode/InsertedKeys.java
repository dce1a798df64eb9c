package dev.tidemark.decode;

import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * Tells the few updates and deletes whose key may be shared, because their own transaction has
 * inserted it. Only those need what is dear to make: an update's before image, or a reject.
 */
final class InsertedKeys {
  private static final int SLOTS = 1024;

  /** By partition and a hash of the key, the source time of the last insert. */
  private final Map<Integer, long[]> times = new HashMap<>();

  void add(int partition, ByteWriter key, long micros) {
    long[] slots = times.isEmpty() ? null : times.get(partition);
    if (slots != null) {
      slots[slotOf(key)] = micros;
    }
  }

  /** Inserts are noted from the first call on, so that one's transaction may have had any. */
  boolean mayHave(int partition, ByteWriter key, long micros) {
    long[] slots = times.get(partition);
    if (slots == null) {
      slots = new long[SLOTS];
      Arrays.fill(slots, micros);
      times.put(partition, slots);
    }
    return slots[slotOf(key)] == micros;
  }

  private static int slotOf(ByteWriter key) {
    return (int) Hash.of(key.array(), 0, key.size()) & (SLOTS - 1);
  }
}
