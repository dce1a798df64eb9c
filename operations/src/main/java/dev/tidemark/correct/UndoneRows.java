package dev.tidemark.correct;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.Ordering;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.Ledger;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.edit.PartitionedRows;
import dev.tidemark.edit.TableEdit;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.Truncates;
import dev.tidemark.table.Companions;
import dev.tidemark.table.scan.StoredKeys;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** The rows that an undo brings back or deletes, each with a version that beats what it undoes. */
final class UndoneRows implements AutoCloseable {
  private final Table table;
  private final List<NestedField> key;
  private final ByteWriter cells = new ByteWriter();

  /** The version that each key is to outrank, and whether it gets a row. */
  private final KeyIndex keys = new KeyIndex();

  /** The versions that the keys go back to. */
  private final KeyIndex former = new KeyIndex();

  private final PartitionedRows restored;

  private boolean deletes;

  UndoneRows(Table table) {
    this.table = table;
    this.restored = new PartitionedRows(table, table.schema());
    this.key = Companions.keyOf(table.schema());
  }

  /** Takes a key's row as it was and as it is. At most one is null. */
  void add(@Nullable Record then, @Nullable Record current) {
    Record row = requireNonNull(current == null ? then : current);
    keys.find(keyOf(row)).store(StoredKeys.versionOf(row), then != null, false);
    deletes |= then == null;
    if (then != null) {
      former.find(keyOf(then)).store(StoredKeys.versionOf(then), true, false);
      restored.add(then);
    }
  }

  /**
   * Adds the keys that have a row neither then nor now, but a version column's delete from since
   * then. That would keep good rows out.
   */
  void addLaterDeletes(Table deleted, Snapshot then) {
    try (KeyIndex later = new KeyIndex()) {
      StoredKeys.forEach(
          deleted,
          (row, gone, version) -> {
            if (version.log() == Version.COLUMN
                && !version.isErased()
                && version.arrivalMicros() > then.timestampMillis() * 1000
                && keys.get(gone) == null) {
              later.find(gone).store(version, false, false);
            }
          });
      if (later.size() > 0) {
        StoredKeys.forEach(
            table,
            (row, live, version) ->
                Optional.ofNullable(later.get(live))
                    .ifPresent(state -> state.store(version, true, false)));
      }
      later.forEach(
          state -> {
            if (!state.is(KeyState.LIVE)) {
              keys.find(new ByteReader(state.key())).store(state.version(), false, false);
              deletes = true;
            }
          });
    }
  }

  /** Commits nothing if no key was added. */
  void commit(TableEdit.Attempt attempt, Map<String, String> summary) {
    if (keys.size() == 0) {
      return;
    }
    Table deleted = attempt.deleted();
    giveVersions(deleted);
    List<DataFile> rows = writeRows();
    if (deletes) {
      DataFile gone =
          StoredKeys.write(
              deleted,
              out ->
                  keys.forEach(
                      state -> {
                        if (!state.is(KeyState.LIVE)) {
                          out.accept(new ByteReader(state.key()), state.version());
                        }
                      }));
      CommandCommit.commitCompanion(
          deleted,
          staged -> deleting(staged, state -> !state.is(KeyState.LIVE)).adding(List.of(gone)));
    }
    attempt.commit(summary, staged -> deleting(staged, state -> true).adding(rows));
  }

  private void giveVersions(Table deleted) {
    StoredKeys.forEach(
        deleted,
        (row, gone, version) -> {
          KeyState state = keys.get(gone);
          if (state != null && !state.is(KeyState.LIVE)) {
            former.find(gone).store(version, false, false);
          }
          if (state != null && Ordering.isNewer(version, state.version())) {
            state.store(version, state.is(KeyState.LIVE), false);
          }
        });
    long now = RecordCells.micros(Instant.now());
    List<Version> truncates = new Truncates().addAll(Ledger.of(table).truncatedAt()).all();
    keys.forEach(
        state -> {
          KeyState then = former.get(new ByteReader(state.key()));
          Version last = state.version();
          // A truncate leaves no version with the keys that it removes.
          for (Version truncate : truncates) {
            if (!last.isUnknown()
                && Truncates.reaches(truncate, last)
                && Ordering.isNewer(truncate, last)) {
              last = truncate.ofTable(last.sourceTable());
            }
          }
          state.store(
              last.undone(then == null ? Version.UNKNOWN : then.version(), now),
              state.is(KeyState.LIVE),
              false);
        });
  }

  private FileChanges deleting(Table staged, Predicate<KeyState> chosen) {
    List<NestedField> columns = Companions.keyOf(staged.schema());
    return FileChanges.deleting(
        staged,
        new Schema(columns),
        row -> {
          KeyState state = keys.get(RecordCells.key(cells, columns, row));
          return state != null && chosen.test(state);
        });
  }

  private List<DataFile> writeRows() {
    return restored.write(row -> StoredKeys.stamped(row, keys.find(keyOf(row)).version()));
  }

  private ByteReader keyOf(Record row) {
    cells.clear();
    key.forEach(column -> RecordCells.write(cells, column.type(), row.getField(column.name())));
    return cells.view();
  }

  @Override
  public void close() {
    keys.close();
    former.close();
    restored.close();
  }
}
