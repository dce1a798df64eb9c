package dev.tidemark.edit;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.table.Deletion;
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
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;

/**
 * Writes again each file of a table that has certain rows, whether those are live or were deleted
 * long ago. A new file is in the partition of its old one, and has no deleted row.
 */
public final class FileRewrite {
  private final Table table;
  private final SnapshotLayout layout;
  private final DeadRows dead;
  private final Map<DataFile, BitSet> found = new LinkedHashMap<>();

  private FileRewrite(Table table, Function<DataFile, BitSet> chosen, boolean allDeleted) {
    this.table = table;
    this.layout = SnapshotLayout.of(table, table.currentSnapshot());
    for (DataFile file : layout.data().values()) {
      BitSet positions = chosen.apply(file);
      if (!positions.isEmpty() || (allDeleted && !layout.attachedTo(file).isEmpty())) {
        found.put(file, positions);
      }
    }
    this.dead = new DeadRows(table, List.copyOf(found.keySet())).apply(layout.deletes());
  }

  public static FileRewrite ofAll(Table table) {
    return new FileRewrite(
        table,
        file -> {
          BitSet positions = new BitSet();
          positions.set(0, Math.toIntExact(file.recordCount()));
          return positions;
        },
        false);
  }

  /** {@code chosen} is given records of {@code projection}. */
  public static FileRewrite of(Table table, Schema projection, Predicate<Record> chosen) {
    return of(table, projection, chosen, false);
  }

  /** With {@code allDeleted}, no file that has a deleted row stays either. */
  public static FileRewrite of(
      Table table, Schema projection, Predicate<Record> chosen, boolean allDeleted) {
    return new FileRewrite(
        table,
        file -> {
          BitSet positions = new BitSet();
          FileRows.forEach(
              table,
              file,
              projection,
              (row, position) -> positions.set(position, chosen.test(row)));
          return positions;
        },
        allDeleted);
  }

  /** How many rows were chosen, deleted ones too. */
  public long countAll() {
    return found.values().stream().mapToLong(BitSet::cardinality).sum();
  }

  /** How many of the chosen rows are live. */
  public long count() {
    return found.keySet().stream().mapToLong(file -> live(file).cardinality()).sum();
  }

  /** Passes the chosen rows that are live. The record is valid during the call only. */
  public void forEachLive(Schema projection, Consumer<Record> action) {
    found
        .keySet()
        .forEach(file -> read(file, projection, live(file), (row, position) -> action.accept(row)));
  }

  private BitSet live(DataFile file) {
    BitSet live = (BitSet) requireNonNull(found.get(file)).clone();
    live.andNot(dead.of(file));
    return live;
  }

  private void read(
      DataFile file, Schema projection, BitSet positions, ObjIntConsumer<Record> action) {
    if (!positions.isEmpty()) {
      FileRows.forEach(
          table,
          file,
          projection,
          (row, position) -> {
            if (positions.get(position)) {
              action.accept(row, position);
            }
          });
    }
  }

  /** Leaves out the chosen rows. */
  public FileChanges remove() {
    return copy(BitSet::andNot, row -> {});
  }

  /** Changes the chosen rows that are live. */
  public FileChanges edit(Consumer<Record> change) {
    return copy((kept, chosen) -> {}, change);
  }

  /** Changes the chosen rows, which then stay even if they were deleted. */
  public FileChanges editAndRevive(Consumer<Record> change) {
    return copy(BitSet::or, change);
  }

  /** Writes the live rows in another schema. It is for {@link #ofAll}. */
  public FileChanges convert(Schema schema, UnaryOperator<Record> conversion) {
    return write(table.schema(), schema, (kept, chosen) -> {}, conversion);
  }

  private FileChanges copy(BiConsumer<BitSet, BitSet> keep, Consumer<Record> change) {
    Schema schema = new NewFiles(table).schemaOfCopies();
    return write(
        schema,
        schema,
        keep,
        row -> {
          // The reader uses its record again.
          Record changed = row.copy();
          change.accept(changed);
          return changed;
        });
  }

  /** {@code keep} turns a file's live positions into those that stay, given the chosen ones. */
  private FileChanges write(
      Schema from, Schema to, BiConsumer<BitSet, BitSet> keep, UnaryOperator<Record> change) {
    FileChanges changes = new FileChanges();
    NewFiles files = new NewFiles(table);
    try {
      found.forEach(
          (file, chosen) -> {
            BitSet kept = (BitSet) dead.of(file).clone();
            kept.flip(0, Math.toIntExact(file.recordCount()));
            keep.accept(kept, chosen);
            changes.removedData().add(file);
            changes.removedDeletes().addAll(layout.attachedTo(file));
            if (!kept.isEmpty()) {
              Consumer<Consumer<Record>> rows =
                  out ->
                      read(
                          file,
                          from,
                          kept,
                          (row, position) ->
                              out.accept(chosen.get(position) ? change.apply(row) : row));
              changes.addedData().add(files.writeBeside(file, to, rows));
            }
          });
    } catch (RuntimeException e) {
      Deletion.delete(table.io(), files.started());
      throw e;
    }
    return changes;
  }

  /** For a companion or a history. */
  public void commit(FileChanges changes) {
    if (!changes.addedData().isEmpty() || !changes.removedData().isEmpty()) {
      CommandCommit.commitCompanion(table, staged -> checked(staged, changes));
    }
  }

  /**
   * Returns the changes, or throws {@link ConcurrentCommitException} unless the files are as they
   * were read.
   */
  public FileChanges checked(Table staged, FileChanges changes) {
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
    return changes;
  }

  private static Set<String> paths(SnapshotLayout layout, DataFile file) {
    return layout.attachedTo(file).stream().map(SnapshotFiles::path).collect(Collectors.toSet());
  }
}
