package dev.tidemark.merge;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.FileRange.Place;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.scan.DeadRows;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.SnapshotFiles;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.LongIterator;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Where one task's rows of one table are stored, so that they can be deleted by position.
 *
 * <p>A compaction, by whichever engine, moves rows. The task learns of it from the table, and
 * follows them by the compaction's record, or else by looking its keys up in the new files. What it
 * has reported by then, the committer looks up.
 */
public final class RowAddresses {
  /** Rows beyond the first of their keys. With more, the key is plainly not the table's. */
  private static final int MOST_COPIES = 100_000;

  private static final long UNREPORTED = Long.MAX_VALUE;

  final FileRanges ranges;
  private final KeyIndex index;
  private final KeyShard shard;
  private final int slot;
  private final List<FileRange> unreported = new ArrayList<>();

  /** By key, the further addresses of a key that another engine stored more than once. */
  private final Map<ByteBuffer, List<Long>> copies = new HashMap<>();

  private final Roaring64NavigableMap replaced = new Roaring64NavigableMap();
  private long replacedAt = Long.MAX_VALUE;
  private int copyCount;
  private @Nullable Snapshot seen;
  private String token;
  private long committed = FileRange.COMMITTED;

  /** The rows that were written, or whose keys were read, since the index was last saved. */
  long unsavedRows;

  /**
   * @param slot which of an index entry's addresses is this table's
   */
  RowAddresses(KeyIndex index, KeyShard shard, int slot, @Nullable Table table) {
    this.index = index;
    this.shard = shard;
    this.slot = slot;
    this.ranges = new FileRanges(shard);
    this.seen = table == null ? null : table.currentSnapshot();
    this.token = FencingToken.of(table);
  }

  /** Takes a further row of a key that has one. Returns false if it knew that row already. */
  boolean addCopy(KeyState state, Place place, Table table) {
    if (place.equals(ranges.locate(state.address(slot)))) {
      return false;
    }
    List<Long> more =
        copies.computeIfAbsent(ByteBuffer.wrap(state.key()), key -> new ArrayList<>());

    if (++copyCount > MOST_COPIES) {
      throw TidemarkException.refused(
          String.format(
              Locale.ROOT,
              "More than %,d rows of %s have the key of another, so its key does not identify a row"
                  + " and a change would remove many. Remove the repeated rows with another engine,"
                  + " or mirror into a new table with a --key that is unique.",
              MOST_COPIES,
              Lake.nameOf(table)));
    }
    return more.add(place.address());
  }

  boolean hasCopies() {
    return !copies.isEmpty();
  }

  boolean hasCopies(ByteReader key) {
    return hasCopies() && copies.containsKey(ByteBuffer.wrap(key.remaining()));
  }

  /** Takes a file that is not in the table, and that its next commit adds. */
  FileRange addLoaded(DataFile file) {
    FileRange range = ranges.add(new FileRange(file));
    range.checkpoint = 0;
    return range;
  }

  /** Notes that a row which no key points to is to be deleted. */
  void drop(Place place) {
    replaced.addLong(place.address());
    replacedAt = 0;
  }

  /**
   * Notes that the key's stored rows are to be deleted.
   *
   * @param rewritten whether the next row that the writer is given is this key's
   */
  public void replace(long entry, boolean rewritten) {
    KeyState state = index.at(entry);
    long address = state.address(slot);
    if (address != 0) {
      replaced.addLong(address);
      replacedAt = Math.min(replacedAt, seen == null ? 0 : seen.sequenceNumber());
      if (hasCopies()) {
        Optional.ofNullable(copies.remove(ByteBuffer.wrap(state.key())))
            .ifPresent(more -> more.forEach(replaced::addLong));
      }
    }
    state.setAddress(slot, rewritten ? ranges.nextRow() : 0);
    unsavedRows++;
  }

  /**
   * Takes the files that the writer has closed. They hold all the rows that it was given, in order.
   */
  public void closed(List<DataFile> files) {
    for (FileRange range : ranges.addWritten(files)) {
      range.checkpoint = UNREPORTED;
      unreported.add(range);
    }
  }

  /**
   * The rows that were replaced since the last call. No file may be open, and the closed ones go
   * with this checkpoint.
   */
  public ReplacedRows take(long checkpoint) {
    unreported.forEach(range -> range.checkpoint = checkpoint);
    unreported.clear();
    Map<FileRange, RoaringBitmap> byFile = new HashMap<>();
    for (LongIterator addresses = replaced.getLongIterator(); addresses.hasNext(); ) {
      Place place = ranges.locate(addresses.next());
      if (place == null) {
        throw new IllegalStateException(
            "A row has left its file and is in no newer one; starting again from what the table"
                + " holds now");
      }
      byFile.computeIfAbsent(place.range(), range -> new RoaringBitmap()).add(place.position());
    }
    Map<String, RoaringBitmap> positions = new HashMap<>();
    byFile.forEach(
        (range, rows) -> {
          rows.runOptimize();
          range.dead.or(rows);
          positions.merge(range.path, rows, (one, other) -> RoaringBitmap.or(one, other));
        });
    ReplacedRows taken = new ReplacedRows(positions, replacedAt);
    replaced.clear();
    replacedAt = Long.MAX_VALUE;
    if (ranges.isWorthRenumbering()) {
      renumber();
    }
    return taken;
  }

  /** Makes every address name its row's present file. It must follow {@link #take}. */
  void renumber() {
    ranges.renumber(
        now -> {
          index.forEach(
              state -> {
                long address = state.address(slot);
                if (address != 0) {
                  state.setAddress(slot, now.applyAsLong(address));
                }
              });
          copies.values().forEach(more -> more.replaceAll(now::applyAsLong));
        });
  }

  /**
   * Follows the rows that were moved since the last call.
   *
   * @return the table's fencing token, which the committer has to know as its own
   */
  public String catchUp(Table table) {
    String now = FencingToken.of(table);
    if (!now.equals(token)) {
      committed = FencingToken.checkpointOf(now, token);
      if (committed < 0) {
        throw FencingToken.overtaken(Lake.nameOf(table));
      }
      token = now;
    }
    Snapshot head = table.currentSnapshot();
    if (head != null && !head.equals(seen)) {
      if (!hasOnlyGrown(table, head)) {
        follow(table, SnapshotFiles.of(table, head));
      }
      seen = head;
    }
    return token;
  }

  /** Whether no data file has left since the last look. */
  private boolean hasOnlyGrown(Table table, Snapshot head) {
    Long start = seen == null ? null : seen.snapshotId();
    for (Long id = head.snapshotId(); !Objects.equals(id, start); ) {
      Snapshot snapshot = id == null ? null : table.snapshot(id);
      if (snapshot == null
          || !FencingToken.isWrite(snapshot)
          || snapshot.summary().containsKey(SnapshotSummary.DELETED_FILES_PROP)) {
        return false;
      }
      id = snapshot.parentId();
    }
    return true;
  }

  private void follow(Table table, SnapshotFiles files) {
    List<DataFile> unknown = ranges.follow(table, files.data(), committed);
    DeadRows dead =
        new DeadRows(table, unknown).apply(unknown.isEmpty() ? List.of() : files.deletes());
    List<NestedField> key = Companions.keyOf(table.schema());
    ByteWriter bytes = new ByteWriter();
    for (DataFile file : unknown) {
      FileRange range = ranges.add(new FileRange(file));
      BitSet deleted = dead.of(file);
      range.dead = dead.copyOf(file);
      unsavedRows += file.recordCount() / shard.tasks();
      FileRows.forEach(
          table,
          file,
          new Schema(key),
          (row, position) -> {
            ByteReader found = RecordCells.key(bytes, key, row);
            if (!deleted.get(position)
                && shard.owns(found)
                && !repoint(index.get(found), range.first + position)) {
              range.dead.add(position);
            }
          });
    }
  }

  /**
   * Returns false for a key that has been written again. It keeps its new address, and its old row
   * is already among the replaced ones.
   */
  private boolean repoint(@Nullable KeyState state, long address) {
    if (state != null && isGone(state.address(slot))) {
      state.setAddress(slot, address);
      return true;
    }
    List<Long> more =
        state != null && hasCopies()
            ? copies.getOrDefault(ByteBuffer.wrap(state.key()), List.of())
            : List.of();
    for (int i = 0; i < more.size(); i++) {
      if (isGone(more.get(i))) {
        more.set(i, address);
        return true;
      }
    }
    return false;
  }

  private boolean isGone(long address) {
    Place place = ranges.locate(address);
    return place != null && place.range().gone;
  }
}
