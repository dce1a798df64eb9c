package dev.tidemark.merge;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The writes that wait for a commit, packed into pages so that the collector has nothing to trace.
 * The longer they wait, the more of them are replaced and never written.
 */
final class WriteQueue extends AbstractList<Write> {
  /** Bytes of heap that the queues of this process may still take beyond their first pages. */
  static final AtomicLong HEAP_BUDGET = new AtomicLong(Runtime.getRuntime().maxMemory() / 12);

  /** How many queues have drawn on the budget. */
  private static final AtomicInteger DRAWING = new AtomicInteger();

  private static final AtomicLong DRAWN = new AtomicLong();

  private static final int FIRST_PAGE = 1 << 14;

  /** Below the size at which the G1 collector gives an array whole regions. */
  private static final int LARGEST_PAGE = 1 << 18;

  private static final int FREE_BYTES = 64 << 10;

  private static final int ROW = 0;
  private static final int REMEMBERED = 1;
  private static final int FORGOTTEN = 2;

  private final List<byte[]> pages = new ArrayList<>();
  private final ByteWriter entry = new ByteWriter();
  private final BitSet replacing = new BitSet();
  private long[] addresses = new long[0];
  private int[] capacities = new int[0];
  private int size;
  private int used;
  private long bytes;
  private long charged;
  private boolean full;

  @Override
  public int size() {
    return size;
  }

  /** Whether it has outgrown the budget, and is to be emptied. */
  boolean isFull() {
    return full;
  }

  @Override
  public boolean add(Write write) {
    if (size == addresses.length) {
      addresses = Arrays.copyOf(addresses, Math.max(256, 2 * size));
      capacities = Arrays.copyOf(capacities, addresses.length);
    }
    replacing.set(size, write.replaces());
    put(size++, write);
    return true;
  }

  /** Puts a later write of the same key in an earlier one's place. */
  void put(int place, Write write) {
    entry.clear().writeUnsigned(write.entry());
    entry.writeBlock(write.key());
    entry.writeBlock(write.stamp());
    entry.writeByte(write.row() != null ? ROW : write.remembered() ? REMEMBERED : FORGOTTEN);
    if (write.row() != null) {
      entry.writeBlock(write.row());
    }
    if (entry.size() > capacities[place]) {
      capacities[place] = entry.size() + (capacities[place] == 0 ? 8 : entry.size() / 4);
      addresses[place] = allocate(capacities[place]);
    }
    long address = addresses[place];
    System.arraycopy(entry.array(), 0, page(address), (int) address, entry.size());
  }

  /** Says that the table may hold a row of this write's key after all. */
  void setReplacing(int place) {
    replacing.set(place);
  }

  private long allocate(int length) {
    if (pages.isEmpty() || length > pages.get(pages.size() - 1).length - used) {
      int page = (int) Math.max(length, Math.min(LARGEST_PAGE, bytes + FIRST_PAGE));
      pages.add(new byte[page]);
      used = 0;
      bytes += page;
      if (bytes > FREE_BYTES) {
        int queues = charged == 0 ? DRAWING.incrementAndGet() : DRAWING.get();
        charged += page;
        long left = HEAP_BUDGET.addAndGet(-page);
        // A queue below its share goes on, or it would write tiny files for the sake of larger
        // ones.
        full = DRAWN.addAndGet(page) + left <= charged * queues && left < 0;
      }
    }
    used += length;
    return (long) (pages.size() - 1) << 32 | (used - length);
  }

  private byte[] page(long address) {
    return pages.get((int) (address >>> 32));
  }

  @Override
  public Write get(int place) {
    byte[] page = page(addresses[Objects.checkIndex(place, size)]);
    ByteReader in = new ByteReader(page, (int) addresses[place], page.length);
    long indexEntry = in.readUnsigned();
    ByteReader key = in.readBlock();
    ByteReader stamp = in.readBlock();
    int kind = in.readByte();
    return new Write(
        indexEntry,
        key,
        stamp,
        kind == ROW ? in.readBlock() : null,
        replacing.get(place),
        kind == REMEMBERED);
  }

  @Override
  public void clear() {
    HEAP_BUDGET.addAndGet(charged);
    DRAWN.addAndGet(-charged);
    DRAWING.addAndGet(charged == 0 ? 0 : -1);
    pages.clear();
    replacing.clear();
    addresses = new long[0];
    capacities = new int[0];
    size = 0;
    bytes = 0;
    charged = 0;
    full = false;
  }
}
