package dev.tidemark.ordering;

import dev.tidemark.common.ByteReader;
import java.io.Closeable;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** A local copy of each live row, kept only for tables whose changes leave values out. */
public final class RowCopies implements Closeable {
  private static final int HEADER = 3 * Integer.BYTES;

  private final Arena arena;

  RowCopies(Path folder) {
    arena = new Arena(folder);
  }

  public void put(KeyState key, byte[] stamp, ByteReader row) {
    int rowLength = row.end() - row.position();
    int length = stamp.length + rowLength;
    long address = key.copy();
    if (address == 0 || arena.page(address).getInt(Arena.offset(address)) < length) {
      // The slack bounds the space that a row which keeps growing leaves behind.
      int capacity = length + length / 4 + 64;
      address = arena.allocate(HEADER + capacity);
      arena.page(address).putInt(Arena.offset(address), capacity);
      key.setCopy(address);
    }
    int at = Arena.offset(address);
    arena
        .page(address)
        .putInt(at + 4, stamp.length)
        .putInt(at + 8, rowLength)
        .put(at + HEADER, stamp)
        .put(at + HEADER + stamp.length, row.array(), row.position(), rowLength);
  }

  StoredRow get(KeyState key) {
    if (key.copy() == 0) {
      throw new IllegalStateException(
          "The table changed while its rows were read; starting again from it");
    }
    ByteBuffer page = arena.page(key.copy());
    int at = Arena.offset(key.copy());
    byte[] stamp = new byte[page.getInt(at + 4)];
    byte[] row = new byte[page.getInt(at + 8)];
    page.get(at + HEADER, stamp).get(at + HEADER + stamp.length, row);
    return StoredRow.of(new ByteReader(stamp), new ByteReader(row));
  }

  @Override
  public void close() {
    arena.close();
  }
}
