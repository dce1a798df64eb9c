package dev.tidemark.merge;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.Closeable;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds a row again that an insert of its key has displaced, in case the newcomer leaves. Such a
 * row stays in its data file, deleted, so nothing is read or copied until the first is needed.
 */
final class DisplacedRows implements Closeable {
  private final KeyIndex index;
  private final Path scratch;
  private final KeepNewest.Target target;

  /** Those that were displaced before they reached a file. */
  private final WriteQueue unwritten = new WriteQueue();

  /** By key and content. Once they are there, every displaced row is added. */
  private @Nullable RowCopies copies;

  /** The source time of the transaction whose displaced rows were last read from the files. */
  private long readMicros;

  DisplacedRows(KeyIndex index, Path scratch, KeepNewest.Target target) {
    this.index = index;
    this.scratch = scratch;
    this.target = target;
  }

  /** Takes a write that is replaced in the queue. */
  void add(Write write) {
    unwritten.add(new Write(write.entry(), write.key(), write.stamp(), write.row(), true, false));
  }

  boolean isFull() {
    return unwritten.isFull();
  }

  /** Copies a row that is being displaced, if any has been needed before. */
  void copy(ByteReader key, Version version, @Nullable StoredRows rows) {
    if (copies != null && rows != null) {
      StoredRow row = rows.get(key, version);
      copies.put(
          name(key, version.content()), row.stamp(), new ByteReader(Cells.join(row.cells())));
    }
  }

  /** Writes those that a later run may need. Their keys' queued writes must follow. */
  void drain() {
    List<Write> needed =
        unwritten.stream()
            .filter(write -> index.at(write.entry()).version().log() == Version.SHARED)
            .toList();
    if (!needed.isEmpty()) {
      target.write(needed);
    }
    unwritten.clear();
  }

  /** The row with that content which shares the key with {@code shown}, or null if it is gone. */
  @Nullable StoredRow find(ByteReader key, int content, Version shown) {
    RowCopies known = copies == null ? new RowCopies(scratch) : copies;
    copies = known;
    if (known.get(name(key, content)) == null && readMicros != shown.sourceMicros()) {
      readMicros = shown.sourceMicros();
      KeyShard.RowSink sink =
          (other, stamp, row) -> {
            KeyState state = index.get(other);
            Version now = state == null ? Version.UNKNOWN : state.version();
            Version version = Version.of(stamp);
            // Another engine's rows have no content by which to tell them apart.
            if (now.isShifted() && now.sourceMicros() == readMicros && !version.isUnknown()) {
              known.offer(name(other, version.content()), stamp, row);
            }
          };
      target.readReplacedRows(readMicros, sink);
      for (Write write : unwritten) {
        if (write.row() != null) {
          sink.accept(write.key(), write.stamp().remaining(), write.row());
        }
      }
      // The index has a single view, which the caller holds.
      index.find(key);
    }
    return known.get(name(key, content));
  }

  private static ByteReader name(ByteReader key, int content) {
    ByteWriter name = new ByteWriter();
    name.writeSigned(content);
    name.writeBlock(key);
    return name.view();
  }

  void dropCopies() {
    if (copies != null) {
      copies.close();
      copies = null;
      readMicros = 0;
    }
  }

  @Override
  public void close() {
    unwritten.clear();
    dropCopies();
  }
}
