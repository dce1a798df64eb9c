package dev.tidemark.erase;

import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.scan.DeadRows;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.SnapshotLayout;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.jspecify.annotations.Nullable;

/**
 * Writes again each file of a table that has certain rows, whether those are live or were deleted
 * long ago.
 */
final class RowRemoval {
  private final Table table;
  private final SnapshotLayout layout;
  private final DeadRows dead;
  private final Map<DataFile, BitSet> found = new LinkedHashMap<>();

  /** {@code chosen} is given records of {@code projection}. */
  RowRemoval(Table table, Schema projection, Predicate<Record> chosen) {
    this(table, projection, chosen, false);
  }

  /** With {@code allDeleted}, no file that has a deleted row stays either. */
  RowRemoval(Table table, Schema projection, Predicate<Record> chosen, boolean allDeleted) {
    this.table = table;
    this.layout = SnapshotLayout.of(table, table.currentSnapshot());
    for (DataFile file : layout.data().values()) {
      BitSet positions = new BitSet();
      FileRows.forEach(
          table, file, projection, (row, position) -> positions.set(position, chosen.test(row)));
      if (!positions.isEmpty() || (allDeleted && !layout.attachedTo(file).isEmpty())) {
        found.put(file, positions);
      }
    }
    this.dead = new DeadRows(table, List.copyOf(found.keySet())).apply(layout.deletes());
  }

  /** How many rows were chosen, deleted ones too. */
  long countAll() {
    return found.values().stream().mapToLong(BitSet::cardinality).sum();
  }

  /** How many of the chosen rows are live. */
  long count() {
    return found.entrySet().stream()
        .mapToLong(
            file ->
                file.getValue().stream()
                    .filter(position -> !dead.of(file.getKey()).get(position))
                    .count())
        .sum();
  }

  /** The record is valid during the call only. */
  void forEachLive(Schema projection, Consumer<Record> action) {
    found.forEach(
        (file, chosen) -> {
          BitSet live = (BitSet) chosen.clone();
          live.andNot(dead.of(file));
          if (!live.isEmpty()) {
            FileRows.forEach(
                table,
                file,
                projection,
                (row, position) -> {
                  if (live.get(position)) {
                    action.accept(row);
                  }
                });
          }
        });
  }

  /** Changes the chosen rows that are live. */
  FileChanges edit(Consumer<Record> change) {
    return write(change, false);
  }

  /**
   * {@code blank} empties a chosen row, which then stays even if it was deleted. If it is null,
   * such rows go.
   */
  FileChanges write(@Nullable Consumer<Record> blank) {
    return write(blank, true);
  }

  private FileChanges write(@Nullable Consumer<Record> blank, boolean revives) {
    FileChanges changes = new FileChanges();
    NewFiles files = new NewFiles(table);
    Schema schema = files.schemaOfCopies();
    found.forEach(
        (file, chosen) -> {
          BitSet gone = (BitSet) dead.of(file).clone();
          if (blank == null) {
            gone.or(chosen);
          } else if (revives) {
            gone.andNot(chosen);
          }
          changes.removedData().add(file);
          changes.removedDeletes().addAll(layout.attachedTo(file));
          if (gone.cardinality() < file.recordCount()) {
            changes
                .addedData()
                .add(
                    files.writeBeside(
                        file,
                        schema,
                        out ->
                            FileRows.forEach(
                                table,
                                file,
                                schema,
                                (row, position) -> {
                                  if (!gone.get(position)) {
                                    Record kept = row;
                                    if (blank != null && chosen.get(position)) {
                                      kept = row.copy();
                                      blank.accept(kept);
                                    }
                                    out.accept(kept);
                                  }
                                })));
          }
        });
    return changes;
  }

  /** For a companion. */
  void commit(FileChanges changes) {
    if (!changes.addedData().isEmpty() || !changes.removedData().isEmpty()) {
      CommandCommit.commitCompanion(
          table,
          staged -> {
            checkUnchanged(staged);
            return changes;
          });
    }
  }

  /** Throws {@link ConcurrentCommitException} unless the files are as they were read. */
  void checkUnchanged(Table staged) {
    SnapshotLayout now = SnapshotLayout.of(staged, staged.currentSnapshot());
    if (!layout.loose().isEmpty()
        || !now.loose().isEmpty()
        || !found.keySet().stream()
            .allMatch(
                file ->
                    now.data().containsKey(SnapshotFiles.path(file))
                        && paths(now, file).equals(paths(layout, file)))) {
      throw new ConcurrentCommitException("another writer replaced some of the same files");
    }
  }

  private static Set<String> paths(SnapshotLayout layout, DataFile file) {
    return layout.attachedTo(file).stream().map(SnapshotFiles::path).collect(Collectors.toSet());
  }
}
