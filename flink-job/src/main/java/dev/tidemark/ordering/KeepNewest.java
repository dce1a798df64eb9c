package dev.tidemark.ordering;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.row.Cells;
import java.io.Closeable;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets through the changes that are newer than what their key holds, deletes included, and counts
 * their net effect on each commit. Writes wait in a queue, where a key's next write replaces its
 * last.
 */
public final class KeepNewest implements Closeable {

  private final KeyIndex index;
  private final Path scratch;
  private final Target target;
  private final Counts counts;
  private final WriteQueue queue = new WriteQueue();
  private final ByteWriter stampBytes = new ByteWriter();
  private @Nullable RowCopies copies;
  private @Nullable Version truncatedAt;
  private long firstInQueue = 1;
  private long firstInCommit = 1;

  /**
   * A row to write, or with a null {@code row} a key to delete.
   *
   * @param replaces whether the table may hold a row of this key
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Write(ByteReader key, byte[] stamp, @Nullable ByteReader row, boolean replaces) {}

  /** The table behind the index. */
  public interface Target {
    void write(Write write);

    /** The next {@code count} writes replace no row. */
    default void newKeysFollow(int count) {}

    /** Copies every live row of this index, written by now or not yet committed. */
    void copyRows(KeyIndex index, RowCopies into);

    /** The change could not be applied in full, so its evidence is to be stored. */
    void incomplete(Change change);
  }

  /** Takes over {@code index}, which holds the table's versions. */
  public KeepNewest(
      KeyIndex index, @Nullable Version truncatedAt, Path scratch, Target target, Counts counts) {
    this.index = index;
    this.truncatedAt = truncatedAt;
    this.scratch = scratch;
    this.target = target;
    this.counts = counts;
  }

  public @Nullable Version truncatedAt() {
    return truncatedAt;
  }

  /** Speeds up the {@link #apply} of each of a few dozen changes. */
  public void expect(List<Change> changes) {
    index.prefetch(changes);
  }

  /** Returns false if the change had no effect because the table is already past it. */
  public boolean apply(Change change) {
    Version version = change.version();
    if (truncatedAt != null
        && change.kind() != Change.TOMBSTONE
        && !Ordering.isNewer(version, truncatedAt)) {
      return false;
    }
    if (change.kind() == Change.TRUNCATE) {
      truncate(version);
      return true;
    }
    KeyState state = find(change);
    Version stored = state.version();
    if (change.kind() == Change.TOMBSTONE) {
      if (state.is(KeyState.KNOWN) && !state.is(KeyState.LIVE)) {
        return false;
      }
      version = stored.arrivingAs(version);
    }
    if (!Ordering.isNewer(version, stored)) {
      if (Ordering.lostOnEmissionTime(version, stored)) {
        counts.add(Kind.LOST_ON_EMISSION_TIME, 1);
      }
      return change.kind() == Change.UPSERT && state.is(KeyState.BORROWS) && fill(change);
    }
    if (Ordering.positionWentBack(version, stored)) {
      counts.add(Kind.POSITION_WENT_BACK, 1);
    }
    if (change.kind() == Change.DELETE || change.kind() == Change.TOMBSTONE) {
      if (change.evidence().hasMore() && !state.is(KeyState.KNOWN)) {
        target.incomplete(change);
      }
      write(state, change.key(), version, stamp(version), null, false);
    } else if (change.has(Change.HAS_UNCHANGED)
        || (change.has(Change.PARTIAL) && state.is(KeyState.LIVE))) {
      complete(change, state.is(KeyState.LIVE) ? storedRow(change) : StoredRow.absent(stored));
    } else {
      write(state, change.key(), version, stamp(version), change.row(), false);
    }
    return true;
  }

  private ByteReader stamp(Version version) {
    version.write(stampBytes.clear());
    return stampBytes.view();
  }

  private void truncate(Version version) {
    truncatedAt = version;
    ByteReader stamp = new ByteReader(version.toBytes());
    index.forEach(
        state -> {
          if (state.is(KeyState.LIVE) && Ordering.isNewer(version, state.version())) {
            write(state, new ByteReader(state.key()), version, stamp, null, false);
          }
        });
  }

  private void complete(Change change, StoredRow stored) {
    if (change.evidence().hasMore() && !stored.completes(change)) {
      target.incomplete(change);
    }
    write(change, stored.updatedBy(change));
  }

  private boolean fill(Change change) {
    StoredRow filled = storedRow(change).filledBy(change);
    if (filled != null) {
      write(change, filled);
    }
    return filled != null;
  }

  private StoredRow storedRow(Change change) {
    if (copies == null) {
      drain();
      copies = new RowCopies(scratch);
      target.copyRows(index, copies);
    }
    return copies.get(find(change));
  }

  private KeyState find(Change change) {
    return index.find(change.key().array(), change.key().position(), change.key().end());
  }

  private void write(Change change, StoredRow row) {
    write(
        find(change),
        change.key(),
        row.version(),
        new ByteReader(row.stamp()),
        new ByteReader(Cells.join(row.cells())),
        !row.lenders().isEmpty());
  }

  private void write(
      KeyState state,
      ByteReader key,
      Version version,
      ByteReader stamp,
      @Nullable ByteReader row,
      boolean borrows) {
    boolean live = state.is(KeyState.LIVE);
    long last = state.lastWrite();
    if (last >= firstInCommit) {
      count(state.is(KeyState.WAS_LIVE), live, -1);
    } else {
      state.set(KeyState.WAS_LIVE, live);
    }
    count(state.is(KeyState.WAS_LIVE), row != null, 1);
    state.store(version, row != null, borrows);
    if (copies != null && row != null) {
      copies.put(state, stamp.remaining(), row);
    }
    if (last >= firstInQueue) {
      queue.set((int) (last - firstInQueue), key, stamp, row);
    } else {
      state.setLastWrite(firstInQueue + queue.size());
      queue.add(key, stamp, row, live);
    }
    if (queue.isFull()) {
      drain();
    }
  }

  private void count(boolean before, boolean after, int sign) {
    if (before || after) {
      counts.add(!before ? Kind.INSERTED : after ? Kind.UPDATED : Kind.DELETED, sign);
    }
  }

  /** No key is queued twice, so any order will do. */
  private void drain() {
    queue.forEach(true, target::write);
    target.newKeysFollow(queue.newKeys());
    queue.forEach(false, target::write);
    firstInQueue += queue.size();
    queue.clear();
  }

  /** Drains, and counts later writes towards the next commit. */
  public void endCommit() {
    drain();
    firstInCommit = firstInQueue;
  }

  @Override
  public void close() {
    queue.clear();
    index.close();
    if (copies != null) {
      copies.close();
    }
  }
}
