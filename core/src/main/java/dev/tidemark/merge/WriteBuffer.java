package dev.tidemark.merge;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.Closeable;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Records each write in the index, and counts the writes' net effect on each commit. They wait in a
 * queue, where a key's next write replaces its last.
 */
final class WriteBuffer implements Closeable {
  private final KeyIndex index;
  private final Path scratch;
  private final KeepNewest.Target target;
  private final Counts counts;

  private final WriteQueue queue = new WriteQueue();
  private final DisplacedRows displaced;

  private final ByteWriter stampBytes = new ByteWriter();

  private @Nullable StoredRows rows;

  private long firstInQueue;
  private long firstInCommit;

  WriteBuffer(KeyIndex index, Path scratch, KeepNewest.Target target, Counts counts) {
    this.index = index;
    this.firstInQueue = index.firstWrite();
    this.firstInCommit = firstInQueue;
    this.scratch = scratch;
    this.target = target;
    this.counts = counts;
    this.displaced = new DisplacedRows(index, scratch, target);
  }

  /** Writes a whole row, or with a null {@code row} deletes the key. */
  void write(KeyState state, ByteReader key, Version version, @Nullable ByteReader row) {
    version.write(stampBytes.clear());
    write(state, key, version, stampBytes.view(), row, false, row == null, false);
  }

  /** Deletes a key that a truncate has reached. */
  void truncate(KeyState state, Version version, boolean remembered) {
    version.write(stampBytes.clear());
    write(
        state,
        new ByteReader(state.key()),
        version,
        stampBytes.view(),
        null,
        false,
        remembered,
        false);
  }

  /** {@code unchanged} is whether a plain row has left the values as they were. */
  void write(KeyState state, ByteReader key, StoredRow row, boolean unchanged) {
    write(
        state,
        key,
        row.version(),
        new ByteReader(row.stamp()),
        new ByteReader(Cells.join(row.cells())),
        !row.origins().isEmpty(),
        false,
        unchanged);
  }

  private void write(
      KeyState state,
      ByteReader key,
      Version version,
      ByteReader stamp,
      @Nullable ByteReader row,
      boolean inherits,
      boolean remembered,
      boolean unchanged) {
    boolean live = state.is(KeyState.LIVE);
    long last = state.write();
    if (last >= firstInCommit) {
      counts.add(effect(state, live), -1);
      counts.add(Kind.SUPERSEDED, 1);
    } else {
      state.set(KeyState.WAS_LIVE, live);
    }
    state.set(
        KeyState.UNCHANGED, unchanged && (last < firstInCommit || state.is(KeyState.UNCHANGED)));
    counts.add(effect(state, row != null), 1);
    state.store(version, row != null, inherits);
    state.set(KeyState.UNSTORED, row == null && !remembered);
    if (rows != null && row != null) {
      rows.put(key, stamp.remaining(), row);
    }
    Write write = new Write(state.entry(), key, stamp, row, live, remembered);
    if (last >= firstInQueue) {
      queue.put((int) (last - firstInQueue), write);
    } else {
      state.setWrite(firstInQueue + queue.size());
      queue.add(write);
    }
    if (queue.isFull() || displaced.isFull()) {
      drain();
    }
  }

  /** Keeps the key's row, which has this version, within reach. The key must be written next. */
  void displace(KeyState state, ByteReader key, Version version) {
    if (state.write() >= firstInQueue) {
      int place = (int) (state.write() - firstInQueue);
      displaced.add(queue.get(place));
      queue.setReplacing(place);
    }
    displaced.copy(key, version, rows);
  }

  /** As {@link DisplacedRows#find}. The {@link #rows} must be ready. */
  @Nullable StoredRow displacedRow(ByteReader key, int content, Version shown) {
    return displaced.find(key, content, shown);
  }

  private static Kind effect(KeyState state, boolean live) {
    if (!state.is(KeyState.WAS_LIVE)) {
      return live ? Kind.INSERTED : Kind.NOT_FOUND;
    }
    return !live ? Kind.DELETED : state.is(KeyState.UNCHANGED) ? Kind.UNCHANGED : Kind.UPDATED;
  }

  private void drain() {
    displaced.drain();
    if (!queue.isEmpty()) {
      target.write(queue);
    }
    firstInQueue += queue.size();
    queue.clear();
  }

  /** A number that is higher than that of every write so far, and lower than any later one's. */
  long mark() {
    drain();
    return firstInQueue++;
  }

  /** Counts a live row, which this commit has not written, as stated anew at a {@link #mark}. */
  void keep(KeyState state, long mark) {
    state.setWrite(mark);
    state.set(KeyState.WAS_LIVE | KeyState.UNCHANGED, true);
    counts.add(Kind.UNCHANGED, 1);
  }

  /** Drains, and counts later writes towards the next commit. */
  void endCommit() {
    drain();
    index.endWrites(firstInQueue);
    firstInQueue = index.firstWrite();
    firstInCommit = firstInQueue;
  }

  /** Gives back the space of the copied rows. They are copied again when a change needs one. */
  void dropRows() {
    displaced.dropCopies();
    if (rows != null) {
      rows.close();
      rows = null;
    }
  }

  /** The rows as they have been written, which start to be copied at the first call. */
  StoredRows rows() {
    if (rows == null) {
      StoredRows started = new StoredRows(scratch, target.rowReader());
      rows = started;
      for (Write write : queue) {
        if (write.row() != null) {
          started.put(write.key(), write.stamp().remaining(), write.row());
        }
      }
    }
    return rows;
  }

  /** Null if no change has needed a stored row yet. */
  @Nullable StoredRows rowsIfStarted() {
    return rows;
  }

  @Override
  public void close() {
    queue.clear();
    displaced.close();
    dropRows();
  }
}
