package dev.tidemark.table.scan;

import static java.util.Objects.requireNonNull;

import dev.tidemark.table.FencingToken;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.BitSetUtil;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows that the writes between two snapshots have removed or added. Only files with such rows
 * are read, each once. A compaction is passed over while the snapshots around it remain; after that
 * its rows show as removed and added again.
 */
public final class ChangedRows {
  private final Table table;
  private final Map<String, DataFile> files = new HashMap<>();
  private final Map<String, Map<Integer, RoaringBitmap>> positions = new HashMap<>();

  private ChangedRows(Table table) {
    this.table = table;
  }

  /**
   * Passes each row and its step. Steps grow with time. An even one removes the row, and an odd one
   * adds it. A null snapshot is an empty table. The record is valid during the call only.
   */
  public static void forEach(
      Table table,
      @Nullable Snapshot from,
      @Nullable Snapshot to,
      Schema projection,
      ObjIntConsumer<Record> visitor) {
    ChangedRows changed = new ChangedRows(table);
    if (from == null
        || to == null
        || !SnapshotUtil.isAncestorOf(to.snapshotId(), from.snapshotId(), table::snapshot)) {
      changed.compare(from, to, 0);
    } else {
      List<Snapshot> later = new ArrayList<>();
      SnapshotUtil.ancestorsBetween(to.snapshotId(), from.snapshotId(), table::snapshot)
          .forEach(later::add);
      Collections.reverse(later);
      Snapshot start = from;
      for (int i = 0; i < later.size(); i++) {
        if (FencingToken.isMaintenance(later.get(i))) {
          start = later.get(i);
        } else if (i + 1 == later.size() || FencingToken.isMaintenance(later.get(i + 1))) {
          changed.compare(start, later.get(i), 2 * i);
        }
      }
    }
    changed.positions.forEach(
        (path, steps) -> {
          RoaringBitmap any = RoaringBitmap.or(steps.values().iterator());
          FileRows.forEach(
              table,
              requireNonNull(changed.files.get(path)),
              projection,
              (row, position) -> {
                if (any.contains(position)) {
                  steps.forEach(
                      (step, rows) -> {
                        if (rows.contains(position)) {
                          visitor.accept(row, step);
                        }
                      });
                }
              });
        });
  }

  private void compare(@Nullable Snapshot from, @Nullable Snapshot to, int step) {
    SnapshotLayout before = SnapshotLayout.of(table, from);
    SnapshotLayout after = SnapshotLayout.of(table, to);
    Map<String, DataFile> all = new HashMap<>(before.data());
    all.putAll(after.data());
    Set<String> both = paths(before.loose());
    both.retainAll(paths(after.loose()));
    Set<String> reached =
        DeadRows.reachable(
            table,
            List.copyOf(all.values()),
            Stream.concat(before.loose().stream(), after.loose().stream())
                .filter(file -> !both.contains(SnapshotFiles.path(file)))
                .toList());
    all.entrySet()
        .removeIf(
            file ->
                before.data().containsKey(file.getKey())
                    && after.data().containsKey(file.getKey())
                    && !reached.contains(file.getKey())
                    && paths(before.attachedTo(file.getValue()))
                        .equals(paths(after.attachedTo(file.getValue()))));
    Function<DataFile, BitSet> liveBefore = live(before, all.values());
    Function<DataFile, BitSet> liveAfter = live(after, all.values());
    for (DataFile file : all.values()) {
      note(file, step, liveBefore.apply(file), liveAfter.apply(file));
      note(file, step + 1, liveAfter.apply(file), liveBefore.apply(file));
    }
  }

  private Function<DataFile, BitSet> live(SnapshotLayout layout, Collection<DataFile> wanted) {
    DeadRows dead =
        new DeadRows(
                table,
                wanted.stream()
                    .map(file -> layout.data().get(SnapshotFiles.path(file)))
                    .filter(Objects::nonNull)
                    .toList())
            .apply(layout.deletes());
    return file -> {
      BitSet live = new BitSet();
      if (layout.data().containsKey(SnapshotFiles.path(file))) {
        live.set(0, Math.toIntExact(file.recordCount()));
        live.andNot(dead.of(file));
      }
      return live;
    };
  }

  private void note(DataFile file, int step, BitSet rows, BitSet except) {
    rows.andNot(except);
    if (!rows.isEmpty()) {
      files.put(SnapshotFiles.path(file), file);
      positions
          .computeIfAbsent(SnapshotFiles.path(file), path -> new HashMap<>())
          .put(step, BitSetUtil.bitmapOf(rows));
    }
  }

  private static Set<String> paths(List<DeleteFile> deletes) {
    return deletes.stream().map(SnapshotFiles::path).collect(Collectors.toCollection(HashSet::new));
  }
}
