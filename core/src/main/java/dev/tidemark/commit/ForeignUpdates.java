package dev.tidemark.commit;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.LiveFiles;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.LoggerFactory;

/**
 * Takes the version from the rows that another engine has changed. An {@code UPDATE} keeps it, so
 * the row would pass for the source's when the topic is read again.
 */
final class ForeignUpdates {
  private final Table table;
  private final ByteWriter scratch = new ByteWriter();
  private final IdentityHashMap<DataFile, RoaringBitmap> changed = new IdentityHashMap<>();

  private ForeignUpdates(Table table) {
    this.table = table;
  }

  /** Does nothing unless the table's last write was another engine's. */
  static void disown(TableOpener lake, String name, @Nullable Table table) {
    if (table == null
        || Ledger.isExact(table)
        || !TableChecks.isReady(table.schema())
        || Companions.isAppendOnly(table.schema())
        || Ledger.of(table).topics().isEmpty()
        || Hold.isOn(table)) {
      return;
    }
    for (Snapshot own : SnapshotUtil.currentAncestors(table)) {
      if (FencingToken.isWrite(own)) {
        ForeignUpdates updates = new ForeignUpdates(table);
        updates.findSince(own);
        if (!updates.changed.isEmpty()) {
          CommandCommit commit = new CommandCommit(lake, name, table, "run");
          commit.commit(table, commit.ledger(), updates::withoutVersions);
          LoggerFactory.getLogger(ForeignUpdates.class)
              .warn("Another engine has changed rows of {}, which get the source's values", name);
        }
        return;
      }
    }
  }

  /** Finds the rows that have the version of one which has left since, but other values. */
  private void findSince(Snapshot own) {
    Set<String> known =
        SnapshotFiles.of(table, own).data().stream()
            .map(SnapshotFiles::path)
            .collect(Collectors.toSet());
    SnapshotFiles now = SnapshotFiles.of(table, table.currentSnapshot());
    List<DataFile> added =
        now.data().stream().filter(file -> !known.contains(SnapshotFiles.path(file))).toList();
    if (added.isEmpty()) {
      return;
    }
    LongStream.Builder removedVersions = LongStream.builder();
    LongStream.Builder removedRows = LongStream.builder();
    Map<String, BitSet> kept = new HashMap<>();
    try (LiveFiles live = new LiveFiles(table)) {
      live.data().forEach(file -> kept.put(SnapshotFiles.path(file), live.dead(file)));
      LiveRows.forEach(
          table,
          own,
          table.schema(),
          (file, position, row) -> {
            BitSet dead = kept.get(SnapshotFiles.path(file));
            if (dead == null || dead.get(position)) {
              removedVersions.add(hashOfVersion(row));
              removedRows.add(hash(row));
            }
          });
    }
    long[] versions = removedVersions.build().sorted().toArray();
    long[] rows = removedRows.build().sorted().toArray();
    LiveRows.forEach(
        table,
        added,
        now.deletes(),
        table.schema(),
        (file, position, row) -> {
          if (row.getField(Companions.VERSION_COLUMN) != null
              && Arrays.binarySearch(versions, hashOfVersion(row)) >= 0
              && Arrays.binarySearch(rows, hash(row)) < 0) {
            changed.computeIfAbsent(file, unused -> new RoaringBitmap()).add(position);
          }
        });
  }

  private long hashOfVersion(Record row) {
    RecordCells.write(
        scratch.clear(), Types.BinaryType.get(), row.getField(Companions.VERSION_COLUMN));
    return Hash.of(scratch.array(), 0, scratch.size());
  }

  private long hash(Record row) {
    RecordCells.writeRow(scratch.clear(), table.schema().columns(), row);
    return Hash.of(scratch.array(), 0, scratch.size());
  }

  private FileChanges withoutVersions(Table staged) {
    NewFiles files = new NewFiles(staged);
    Schema schema = files.schemaOfCopies();
    List<DataFile> copies = new ArrayList<>();
    Map<String, RoaringBitmap> replaced = new HashMap<>();
    changed.forEach(
        (file, positions) -> {
          replaced.put(SnapshotFiles.path(file), positions);
          copies.add(
              files.writeBeside(
                  file,
                  schema,
                  out ->
                      FileRows.forEach(
                          staged,
                          file,
                          schema,
                          (row, position) -> {
                            if (positions.contains(position)) {
                              Record copy = row.copy();
                              copy.setField(Companions.VERSION_COLUMN, null);
                              out.accept(copy);
                            }
                          })));
        });
    return FileChanges.writing(staged, copies, replaced);
  }
}
