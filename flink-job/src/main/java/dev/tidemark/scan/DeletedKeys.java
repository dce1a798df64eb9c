package dev.tidemark.scan;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Maps a key to the highest sequence number that deleted it. Two flat arrays stand in for a
 * HashMap, which would take four times the heap and whose size could not be known.
 */
final class DeletedKeys {
  static final long NEVER = -1;

  private static final int HEADER = Long.BYTES + Integer.BYTES;

  /** Open addressing. A slot holds a hash and, below it, an offset into entries; 0 is free. */
  private long[] slots = new long[256];

  /** Sequence number, key length and key, one after another, from offset 1. */
  private ByteBuffer entries = ByteBuffer.allocate(4096).position(1);

  private int size;

  void put(KeyBytes key, long sequence) {
    int hash = key.hash();
    int slot = find(key, hash);
    if (slots[slot] != 0) {
      int offset = (int) slots[slot];
      entries.putLong(offset, Math.max(sequence, entries.getLong(offset)));
      return;
    }
    int needed = HEADER + key.length();
    if (entries.remaining() < needed) {
      int capacity = Math.addExact(entries.capacity() + entries.capacity() / 2, needed);
      entries = ByteBuffer.allocate(capacity).put(entries.flip());
    }
    slots[slot] = ((long) hash << 32) | entries.position();
    entries.putLong(sequence).putInt(key.length()).put(key.bytes(), 0, key.length());
    if (++size > slots.length / 3 * 2) {
      grow();
    }
  }

  long sequenceOf(KeyBytes key) {
    long slot = slots[find(key, key.hash())];
    return slot == 0 ? NEVER : entries.getLong((int) slot);
  }

  long heapBytes() {
    return (long) slots.length * Long.BYTES + entries.position();
  }

  private int find(KeyBytes key, int hash) {
    int mask = slots.length - 1;
    int slot = hash & mask;
    while (slots[slot] != 0
        && !((int) (slots[slot] >>> 32) == hash && holds((int) slots[slot], key))) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }

  private boolean holds(int offset, KeyBytes key) {
    int start = offset + HEADER;
    int end = start + entries.getInt(offset + Long.BYTES);
    @SuppressWarnings("ByteBufferBackingArray") // Allocated here, so the array has no offset.
    byte[] stored = entries.array();
    return Arrays.equals(stored, start, end, key.bytes(), 0, key.length());
  }

  private void grow() {
    long[] old = slots;
    slots = new long[old.length * 2];
    int mask = slots.length - 1;
    for (long entry : old) {
      if (entry != 0) {
        int slot = (int) (entry >>> 32) & mask;
        while (slots[slot] != 0) {
          slot = (slot + 1) & mask;
        }
        slots[slot] = entry;
      }
    }
  }
}
