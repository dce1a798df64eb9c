package dev.tidemark.merge;

import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.index.Arena;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.Closeable;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A local copy of each live row, kept only for tables whose changes leave values out. */
public final class RowCopies implements Closeable {
  private static final int HEADER = 3 * Integer.BYTES;

  private final KeyIndex addresses;
  private final Arena arena;

  public RowCopies(Path folder) {
    addresses = new KeyIndex(folder, 0);
    arena = new Arena(folder);
  }

  /** Takes a row that was read from a file, unless a newer one of its key was read before. */
  public void offer(ByteReader key, byte[] stamp, ByteReader row) {
    KeyState state = addresses.find(key);
    Version version = Version.read(new ByteReader(stamp));
    if (!state.is(KeyState.KNOWN)
        || version.isDirect()
        || !Ordering.isNewer(state.version(), version)) {
      state.store(version, true, false);
      put(key, stamp, row);
    }
  }

  void put(ByteReader key, byte[] stamp, ByteReader row) {
    KeyState state = addresses.find(key);
    int rowLength = row.end() - row.position();
    int length = stamp.length + rowLength;
    long address = state.reference();
    if (address == 0 || arena.page(address).getInt(Arena.offset(address)) < length) {
      // The slack bounds the space that a row which keeps growing leaves behind.
      int capacity = length + length / 4 + 64;
      address = arena.allocate(HEADER + capacity);
      arena.page(address).putInt(Arena.offset(address), capacity);
      state.setReference(address);
    }
    int at = Arena.offset(address);
    arena
        .page(address)
        .putInt(at + 4, stamp.length)
        .putInt(at + 8, rowLength)
        .put(at + HEADER, stamp)
        .put(at + HEADER + stamp.length, row.array(), row.position(), rowLength);
  }

  /** Null if the key has no copy. */
  @Nullable StoredRow get(ByteReader key) {
    long address = addresses.find(key).reference();
    if (address == 0) {
      return null;
    }
    ByteBuffer page = arena.page(address);
    int at = Arena.offset(address);
    byte[] stamp = new byte[page.getInt(at + 4)];
    byte[] row = new byte[page.getInt(at + 8)];
    page.get(at + HEADER, stamp).get(at + HEADER + stamp.length, row);
    return StoredRow.of(new ByteReader(stamp), new ByteReader(row));
  }

  @Override
  public void close() {
    addresses.close();
    arena.close();
  }
}
