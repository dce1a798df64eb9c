package dev.tidemark.merge;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.Closeable;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Carries unchanged large values over a change of key. That arrives as a delete and an insert at
 * one place in the log, and the insert has placeholders. It waits here, with its key's later
 * changes, until the deleted row is known. One task has all the keys of such a table.
 */
final class MovedValues implements Closeable {
  /** The deleted rows of two such generations are kept. */
  private static final long GENERATION_BYTES = 256L << 20;

  private static final long MOST_WAITING_BYTES = Runtime.getRuntime().maxMemory() / 16;
  private static final int ROW = 0;
  private static final int DELETE = 1;

  /** {@code wins} is whether the insert, which comes first, would give the key a row. */
  private record Waiting(boolean wins, List<byte[]> changes) {
    Change insert() {
      return Change.read(new ByteReader(changes.get(0)));
    }
  }

  private final Path scratch;
  private final KeyIndex index;
  private final Predicate<Version> isPast;
  private final Map<ByteBuffer, Waiting> waiting = new LinkedHashMap<>();
  private RowCopies young;
  private RowCopies old;
  private long youngBytes;
  private long waitingBytes;
  private @Nullable Change released;

  /** {@code isPast} is whether a truncate or the horizon covers a change. */
  MovedValues(Path scratch, KeyIndex index, Predicate<Version> isPast) {
    this.isPast = isPast;
    this.scratch = scratch;
    this.index = index;
    young = new RowCopies(scratch);
    old = new RowCopies(scratch);
  }

  /** Returns whether it has taken the change, to give it back from {@link #release}. */
  @SuppressWarnings("ReferenceEquality")
  boolean takes(Change change) {
    if (change == released || (waiting.isEmpty() && !change.mayMoveValues())) {
      return false;
    }
    ByteBuffer key = ByteBuffer.wrap(change.key().remaining());
    Waiting known = waiting.get(key);
    if (known == null) {
      KeyState state = index.get(change.key());
      Version stored = state == null ? Version.UNKNOWN : state.version();
      boolean live = state != null && state.is(KeyState.LIVE);
      boolean wins = Ordering.isNewer(change.version(), stored);
      // A repeated insert finds its own row.
      if (!change.mayMoveValues()
          || (live
              && (Ordering.isSameLogEntry(change.version(), stored)
                  || (stored.content() == change.version().content()
                      && Ordering.isSameChange(change.version(), stored))))) {
        return false;
      }
      known = new Waiting(wins, new ArrayList<>());
      waiting.put(key, known);
    } else if (!change.mayMoveValues()
        && Ordering.isNewer(known.insert().version(), change.version())) {
      // Such as a delete that has waited for the stored rows. The insert may depend on it.
      return false;
    }
    ByteWriter bytes = new ByteWriter();
    change.write(bytes);
    known.changes().add(bytes.toBytes());
    waitingBytes += bytes.size();
    return true;
  }

  boolean isFull() {
    return waitingBytes > MOST_WAITING_BYTES;
  }

  /** Takes note of a delete, be it late or repeated, and of the row that it removes. */
  void deleted(Version delete, @Nullable StoredRow row) {
    put(delete, DELETE, StoredRow.absent(delete));
    if (row != null) {
      put(delete, ROW, row);
    }
  }

  /** Takes a row that has lost to its key's delete, as all do in a replay. */
  void outlived(Change late, Version delete) {
    StoredRow known = get(delete, ROW);
    known = known == null ? StoredRow.absent(Version.UNKNOWN) : known;
    StoredRow row =
        Ordering.isNewer(late.version(), known.version())
            ? known.updatedBy(late)
            : known.filledBy(late);
    if (row != null) {
      put(delete, ROW, row);
    }
  }

  /** Gives back the changes whose values are known by now, or {@code all} of them. */
  void release(boolean all, Consumer<Change> apply) {
    for (boolean any = true; any; ) {
      any = false;
      for (ByteBuffer key : List.copyOf(waiting.keySet())) {
        Waiting each = waiting.get(key);
        Change whole = each == null ? null : completed(each.insert());
        if (each != null && whole != null) {
          release(key, each, whole, apply);
          any = true;
        }
      }
      // An insert that has lost can only hand values on, so it does not wait for them.
      for (ByteBuffer key : any ? List.<ByteBuffer>of() : List.copyOf(waiting.keySet())) {
        Waiting each = waiting.get(key);
        if (each != null && (all || !each.wins() || isPast.test(each.insert().version()))) {
          release(key, each, each.insert(), apply);
          any = true;
        }
      }
    }
  }

  private void release(ByteBuffer key, Waiting each, Change insert, Consumer<Change> apply) {
    waiting.remove(key);
    each.changes().forEach(bytes -> waitingBytes -= bytes.length);
    released = insert;
    apply.accept(insert);
    each.changes().stream()
        .skip(1)
        .forEach(bytes -> apply.accept(Change.read(new ByteReader(bytes))));
  }

  /** The first insert that still waits, or null. */
  @Nullable Change unsettled() {
    return waiting.values().stream().findFirst().map(Waiting::insert).orElse(null);
  }

  private @Nullable Change completed(Change insert) {
    Version version = insert.version();
    StoredRow former = get(version, DELETE) == null ? null : get(version, ROW);
    if (former == null || !version.hasPosition()) {
      return null;
    }
    Map<Integer, byte[]> cells = Cells.split(insert.row());
    for (Map.Entry<Integer, byte[]> cell : cells.entrySet()) {
      if (cell.getValue()[0] == Cells.UNCHANGED) {
        byte[] value = former.cells().getOrDefault(cell.getKey(), new byte[] {Cells.NULL});
        Version origin = former.origins().get(cell.getKey());
        // Only MySQL sends a placeholder for null.
        if (value[0] == Cells.NULL
            && (version.log() != Version.BINLOG || (origin != null && origin.isUnknown()))) {
          return null;
        }
        cell.setValue(value);
      }
    }
    return new Change(
        Change.UPSERT,
        insert.flags() & ~Change.HAS_UNCHANGED,
        insert.key(),
        version,
        new ByteReader(Cells.join(cells)),
        insert.reject(),
        insert.transaction());
  }

  private void put(Version place, int what, StoredRow row) {
    if (youngBytes > GENERATION_BYTES) {
      old.close();
      old = young;
      young = new RowCopies(scratch);
      youngBytes = 0;
    }
    byte[] stamp = row.stamp();
    byte[] cells = Cells.join(row.cells());
    young.put(name(place, what), stamp, new ByteReader(cells));
    youngBytes += stamp.length + cells.length + 128;
  }

  private @Nullable StoredRow get(Version place, int what) {
    StoredRow row = young.get(name(place, what));
    return row != null ? row : old.get(name(place, what));
  }

  private static ByteReader name(Version place, int what) {
    ByteWriter name = new ByteWriter();
    name.writeByte(what);
    place.writePlace(name);
    return name.view();
  }

  @Override
  public void close() {
    young.close();
    old.close();
  }
}
