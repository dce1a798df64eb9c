package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.commons.codec.digest.MurmurHash3;

/** A number for each key, which is known by its 128-bit hash alone: 20 bytes a slot. */
final class KeyTable {
  private long[] hashes = new long[2 << 10];
  private int[] values = new int[1 << 10];
  private int size;

  /** The key's slot, made with the value 0 if it is new. It holds until the next call. */
  int slot(String key) {
    if (size * 4L > values.length * 3L) {
      grow();
    }
    long[] hash = MurmurHash3.hash128x64(key.getBytes(UTF_8));
    // The bit tells a used slot from a free one.
    return slot(hash[0], hash[1] | 1);
  }

  int get(int slot) {
    return values[slot];
  }

  void set(int slot, int value) {
    values[slot] = value;
  }

  private int slot(long first, long second) {
    int mask = values.length - 1;
    int slot = (int) first & mask;
    while (hashes[2 * slot + 1] != 0) {
      if (hashes[2 * slot] == first && hashes[2 * slot + 1] == second) {
        return slot;
      }
      slot = (slot + 1) & mask;
    }
    hashes[2 * slot] = first;
    hashes[2 * slot + 1] = second;
    size++;
    return slot;
  }

  private void grow() {
    long[] oldHashes = hashes;
    int[] oldValues = values;
    hashes = new long[Math.multiplyExact(oldHashes.length, 2)];
    values = new int[oldValues.length * 2];
    size = 0;
    for (int i = 0; i < oldValues.length; i++) {
      if (oldHashes[2 * i + 1] != 0) {
        values[slot(oldHashes[2 * i], oldHashes[2 * i + 1])] = oldValues[i];
      }
    }
  }
}
