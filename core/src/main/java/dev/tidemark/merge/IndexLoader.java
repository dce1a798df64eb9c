package dev.tidemark.merge;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.FileRange.Place;
import dev.tidemark.table.Companions;
import dev.tidemark.table.scan.LiveFiles;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.BitSetUtil;
import org.roaringbitmap.RoaringBitmap;

/**
 * Makes an index hold exactly one task's keys in the current snapshots of a table and its deleted
 * keys, whatever it held before.
 *
 * <p>A data file never changes, so what a saved index says of a row in a file stays true. Only
 * whether that row is still in the table has to be checked, and which rows the index lacks. So it
 * does not matter what has happened since the save, or whether the commit that followed it ever
 * landed.
 */
public final class IndexLoader {
  private static final int REPEATED_KEYS_TOLD = 1_000;

  private final KeyShard shard;
  private final Set<String> repeated = new HashSet<>();
  private long live;
  private long rowsRead;

  private IndexLoader(KeyShard shard) {
    this.shard = shard;
  }

  /** Starts from the task's saved index, if there is one. */
  public static LoadedIndex load(KeyShard shard, @Nullable Table table, @Nullable Table deleted) {
    return load(shard, table, deleted, List.of());
  }

  /** As if the table had the data files of a load too, which its next commit has to add. */
  public static LoadedIndex load(
      KeyShard shard, @Nullable Table table, @Nullable Table deleted, List<DataFile> loaded) {
    IndexLoader loader = new IndexLoader(shard);
    long loadedRows = loaded.stream().mapToLong(DataFile::recordCount).sum();
    try (LiveFiles rows = new LiveFiles(table);
        LiveFiles deletedKeys = new LiveFiles(deleted)) {
      LoadedIndex saved = table == null ? null : SavedIndex.read(shard, table, deleted);
      LoadedIndex start =
          saved != null
              ? saved
              : empty(
                  shard,
                  table,
                  deleted,
                  (rows.liveRows() + deletedKeys.liveRows() + loadedRows) / shard.tasks());
      try {
        return loader.update(start, rows, deletedKeys, loaded);
      } catch (RuntimeException e) {
        start.index().close();
        throw e;
      }
    }
  }

  static LoadedIndex empty(
      KeyShard shard, @Nullable Table table, @Nullable Table deleted, long expectedKeys) {
    KeyIndex index = new KeyIndex(shard.scratch(), expectedKeys);
    return new LoadedIndex(
        index,
        0,
        new RowAddresses(index, shard, 0, table),
        new RowAddresses(index, shard, 1, deleted),
        Set.of(),
        0);
  }

  private LoadedIndex update(
      LoadedIndex start, LiveFiles table, LiveFiles deleted, List<DataFile> loaded) {
    KeyIndex index = start.index();
    Side rows = new Side(index, 0, start.rows(), table);
    Side deletedKeys = new Side(index, 1, start.deletedKeys(), deleted);
    long[] forgotten = {0};
    index.forEach(state -> forgotten[0] += check(state, rows, deletedKeys) ? 0 : 1);
    deletedKeys.readKeys();
    rows.readKeys();
    if (!loaded.isEmpty()) {
      rows.readLoaded(loaded);
    }
    if (forgotten[0] * 4 > index.size()) {
      index.shrink();
    }
    return new LoadedIndex(index, live, start.rows(), start.deletedKeys(), repeated, rowsRead);
  }

  /** Keeps a key's version, and returns true, only if the row that it belongs to is still there. */
  private boolean check(KeyState state, Side rows, Side deletedKeys) {
    Place row = rows.placeOf(state);
    Place deletedKey = deletedKeys.placeOf(state);
    boolean isLive = state.is(KeyState.LIVE);
    if (state.is(KeyState.KNOWN)
        && !state.is(KeyState.UNSTORED)
        && (isLive ? row : deletedKey) != null
        && (isLive || row == null)) {
      live += isLive ? 1 : 0;
      return true;
    }
    if (state.is(KeyState.KNOWN) || row != null || deletedKey != null) {
      rows.readAgain(state, row);
      deletedKeys.readAgain(state, deletedKey);
      state.forget();
    }
    return false;
  }

  /** The table, or its deleted keys. */
  private final class Side {
    private final KeyIndex index;
    private final int slot;
    private final RowAddresses addresses;
    private final LiveFiles files;
    private final Map<FileRange, BitSet> dead = new HashMap<>();
    private final Map<FileRange, DataFile> dataFiles = new HashMap<>();
    private final IdentityHashMap<DataFile, FileRange> unread = new IdentityHashMap<>();

    Side(KeyIndex index, int slot, RowAddresses addresses, LiveFiles files) {
      this.index = index;
      this.slot = slot;
      this.addresses = addresses;
      this.files = files;
      Table table = files.table();
      if (table == null) {
        return;
      }
      for (DataFile file : addresses.ranges.follow(table, files.data(), Long.MAX_VALUE)) {
        unread.put(file, addresses.ranges.add(new FileRange(file)));
      }
      Map<String, FileRange> ranges = addresses.ranges.current();
      for (DataFile file : files.data()) {
        FileRange range = unread.getOrDefault(file, ranges.get(SnapshotFiles.path(file)));
        if (range != null) {
          RoaringBitmap now = BitSetUtil.bitmapOf(files.dead(file));
          // A rollback has brought rows back, or the commit that deleted them did not land.
          if (!now.contains(range.dead)) {
            unread.put(file, range);
          }
          range.dead = now;
          dead.put(range, files.dead(file));
          dataFiles.put(range, file);
        }
      }
    }

    /** Where the key's row is. If it is no longer in the table, the key loses its address. */
    @Nullable Place placeOf(KeyState state) {
      long address = state.address(slot);
      if (address == 0) {
        return null;
      }
      Place place = addresses.ranges.locate(address);
      BitSet deleted = place == null ? null : dead.get(place.range());
      if (place == null || deleted == null || deleted.get(place.position())) {
        state.setAddress(slot, 0);
        return null;
      }
      return place;
    }

    void readAgain(KeyState state, @Nullable Place place) {
      if (place != null) {
        unread.put(requireNonNull(dataFiles.get(place.range())), place.range());
        state.setAddress(slot, 0);
      }
    }

    void readKeys() {
      Table table = files.table();
      List<DataFile> wanted =
          unread.keySet().stream()
              .filter(file -> files.dead(file).cardinality() < file.recordCount())
              .toList();
      if (table != null) {
        rowsRead +=
            new KeyScan(
                    table,
                    shard,
                    (file, position, key, stamp) -> {
                      FileRange range = requireNonNull(unread.get(file));
                      if (!requireNonNull(dead.get(range)).get(position)) {
                        found(table, new Place(range, position), key, stamp);
                      }
                    })
                .run(wanted);
      }
    }

    /** A row that has moved can have been read twice. The log then has a change of it. */
    void readLoaded(List<DataFile> loaded) {
      loaded.forEach(file -> unread.put(file, addresses.addLoaded(file)));
      KeyScan.Visitor visitor =
          (file, position, key, stamp) -> {
            Place place = new Place(requireNonNull(unread.get(file)), position);
            KeyState state = index.find(key);
            addresses.unsavedRows++;
            if (state.address(slot) != 0) {
              addresses.drop(place);
            } else {
              state.store(Version.read(stamp), true, false);
              state.setAddress(slot, place.address());
              live++;
            }
          };
      rowsRead += new KeyScan(requireNonNull(files.table()), shard, visitor).run(loaded);
    }

    /**
     * Of a key's several rows, the newest gives the version. A live row comes before a deleted key:
     * the key was inserted again, or else the delete was not committed and is read again.
     */
    private void found(Table table, Place place, ByteReader key, ByteReader stamp) {
      addresses.unsavedRows++;
      KeyState state = index.find(key);
      boolean first = state.address(slot) == 0;
      if (!first && !addresses.addCopy(state, place, table)) {
        return;
      }
      Version version = Version.read(stamp);
      if ((slot == 0 || !state.is(KeyState.LIVE))
          && (first || (!version.isUnknown() && Ordering.isNewer(version, state.version())))) {
        state.store(version, slot == 0, stamp.hasMore());
      }
      if (first) {
        state.setAddress(slot, place.address());
        live += slot == 0 ? 1 : 0;
      } else if (slot == 0 && repeated.size() < REPEATED_KEYS_TOLD) {
        repeated.add(describe(table, key));
      }
    }
  }

  private static String describe(Table table, ByteReader cells) {
    List<NestedField> key = Companions.keyOf(table.schema());
    Record row = new CellRecords(Types.StructType.of(key)).read(Cells.asRow(cells, key));
    return IntStream.range(0, key.size())
        .mapToObj(i -> key.get(i).name() + " = " + row.get(i))
        .collect(Collectors.joining(", "));
  }
}
