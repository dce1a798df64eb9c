package dev.tidemark.source.database;

import dev.tidemark.common.ByteReader;
import dev.tidemark.index.KeyIndex;

/**
 * The keys whose change has left out a large value while their table was loaded. The row that has
 * the value may be in no chunk, or under another key, so these rows are read again in a snapshot.
 * The keys are the source's own, and so are never stored.
 */
final class DoubtfulKeys implements AutoCloseable {
  private KeyIndex keys = new KeyIndex();

  /** No change before this position is in doubt. */
  private long first = Long.MAX_VALUE;

  void add(byte[] key, long position) {
    keys.find(new ByteReader(key)).setReference(position);
    first = Math.min(first, position);
  }

  boolean anyBefore(long position) {
    return first < position;
  }

  /** Hands them over to a snapshot at this position, which cannot settle the later changes. */
  KeyIndex take(long position) {
    KeyIndex all = keys;
    keys = new KeyIndex();
    all.forEach(
        key -> {
          if (key.reference() >= position) {
            keys.find(new ByteReader(key.key())).setReference(key.reference());
          }
        });
    first = keys.size() == 0 ? Long.MAX_VALUE : position;
    return all;
  }

  @Override
  public void close() {
    keys.close();
  }
}
