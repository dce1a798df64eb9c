package dev.tidemark.ordering;

import java.io.Closeable;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Hands out ranges of {@link Pages}. An address is never zero and takes 40 bits. */
final class Arena implements Closeable {
  private static final int ALIGN_BITS = 3;
  private static final int PAGE_BITS = 25;
  private static final int SLOT_BITS = PAGE_BITS - ALIGN_BITS;
  private static final int FIRST_PAGE = 1 << 14;

  private final Pages pages;
  private final List<ByteBuffer> used = new ArrayList<>();
  private int free = Integer.MAX_VALUE;
  private int capacity = FIRST_PAGE / 2;

  Arena(Path folder) {
    pages = new Pages(folder);
  }

  long allocate(int bytes) {
    int aligned = (bytes + 7) & ~7;
    if (aligned > capacity - free) {
      capacity = Math.min(capacity * 2, 1 << PAGE_BITS);
      used.add(pages.allocate(Math.max(capacity, aligned)));
      free = 0;
    }
    long address = (long) used.size() << SLOT_BITS | free >>> ALIGN_BITS;
    free += aligned;
    return address;
  }

  ByteBuffer page(long address) {
    return used.get((int) (address >>> SLOT_BITS) - 1);
  }

  long bytes() {
    return pages.bytes();
  }

  static int offset(long address) {
    return ((int) address & (1 << SLOT_BITS) - 1) << ALIGN_BITS;
  }

  @Override
  public void close() {
    used.clear();
    pages.close();
  }
}
