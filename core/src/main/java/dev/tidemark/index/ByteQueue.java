package dev.tidemark.index;

import java.io.Closeable;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.Consumer;

/** Byte arrays that wait in their order, as a linked list that can outgrow the heap. */
public final class ByteQueue implements Closeable {
  private final Path scratch;
  private Arena arena;
  private long first;
  private long last;

  public ByteQueue(Path scratch) {
    this.scratch = scratch;
    arena = new Arena(scratch);
  }

  public boolean isEmpty() {
    return first == 0;
  }

  public void add(byte[] bytes) {
    long address = arena.allocate(Long.BYTES + Integer.BYTES + bytes.length);
    int at = Arena.offset(address) + Long.BYTES;
    arena.page(address).putInt(at, bytes.length).put(at + Integer.BYTES, bytes);
    if (first == 0) {
      first = address;
    } else {
      arena.page(last).putLong(Arena.offset(last), address);
    }
    last = address;
  }

  /** Passes them all on, and gives their space back. */
  public void drain(Consumer<byte[]> action) {
    while (first != 0) {
      ByteBuffer page = arena.page(first);
      int at = Arena.offset(first);
      byte[] bytes = new byte[page.getInt(at + Long.BYTES)];
      page.get(at + Long.BYTES + Integer.BYTES, bytes);
      first = page.getLong(at);
      action.accept(bytes);
    }
    arena.close();
    arena = new Arena(scratch);
  }

  @Override
  public void close() {
    arena.close();
  }
}
