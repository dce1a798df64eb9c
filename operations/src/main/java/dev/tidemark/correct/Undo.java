package dev.tidemark.correct;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.Hold;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.OutsideChanges;
import dev.tidemark.commit.TableCommitter;
import dev.tidemark.commit.Tables;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.SpillSort;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.history.HistoryStart;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.query.RowChanges;
import dev.tidemark.query.UserColumns;
import dev.tidemark.query.Where;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotFiles;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.mutable.MutableBoolean;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.roaringbitmap.RoaringBitmap;

/**
 * Makes a table's rows as they were in an earlier snapshot, in a new commit. A running job lets go
 * of the table meanwhile.
 */
public final class Undo {
  private static final int SAMPLE = 10;

  /**
   * What was done, or would be.
   *
   * @param before the snapshot that held the rows until now
   * @param addedColumns those that the earlier snapshot did not have
   * @param mirrors whether the table follows a topic or a database
   */
  public record Result(
      long to,
      long before,
      Counts counts,
      List<String> addedColumns,
      Schema schema,
      List<Preview.Sides> sample,
      boolean mirrors) {}

  private final Lake lake;
  private final String name;
  private final List<String> conditions;

  public Undo(Lake lake, String name, List<String> conditions) {
    this.lake = lake;
    this.name = name;
    this.conditions = conditions;
  }

  @SuppressWarnings("try")
  public Result run(Snapshot to, boolean dryRun) {
    Table table = lake.load(name);
    if (!TableChecks.isReady(table.schema())) {
      throw TidemarkException.refused(
          name + " is not a table that Tidemark writes. Roll it back with the engine that does.");
    }
    if (dryRun) {
      return attempt(table, to, true);
    }
    OutsideChanges.settleUnlessRunning(lake, name, table);
    try (Hold unused = new Hold(table)) {
      Result result =
          ConcurrentCommitException.retried(
              "undo the changes to " + name, () -> attempt(lake.load(name), to, false));
      HistoryStart.run(lake, TableSpec.named(name), lake.load(name));
      return result;
    }
  }

  private Result attempt(Table table, Snapshot to, boolean dryRun) {
    CommandCommit commit = new CommandCommit(lake, name, table, "undo");
    Schema schema = table.schema();
    Snapshot now = table.currentSnapshot();
    List<NestedField> key = Companions.keyOf(schema);
    Predicate<Record> matches = Where.predicate(schema, Where.parse(conditions, schema));
    Counts counts = new Counts();
    List<Preview.Sides> sample = new ArrayList<>();
    try (KeyIndex keys = new KeyIndex();
        KeyIndex former = new KeyIndex();
        SpillSort restored = new SpillSort()) {
      ByteWriter cells = new ByteWriter();
      RowChanges.forEach(
          table,
          to,
          now,
          schema,
          (then, current) -> {
            if ((then != null && matches.test(then))
                || (current != null && matches.test(current))) {
              Record row = requireNonNull(current == null ? then : current);
              counts.add(
                  then == null ? Kind.DELETED : current == null ? Kind.INSERTED : Kind.UPDATED, 1);
              if (sample.size() < SAMPLE) {
                sample.add(new Preview.Sides(current, then));
              }
              keys.find(keyOf(cells, key, row))
                  .store(
                      versionOf(
                          row,
                          schema.columns().indexOf(schema.findField(Companions.VERSION_COLUMN))),
                      then != null,
                      false);
              if (then != null) {
                former
                    .find(keyOf(cells, key, then))
                    .store(
                        versionOf(
                            then,
                            schema.columns().indexOf(schema.findField(Companions.VERSION_COLUMN))),
                        true,
                        false);
                RecordCells.writeRow(cells.clear(), schema.columns(), then);
                restored.add(
                    table.spec().partitionToPath(partitionOf(table, then)).getBytes(UTF_8),
                    cells.toBytes());
              }
            }
          });
      if (!dryRun
          && ((conditions.isEmpty() && addLaterDeletes(table, to, keys)) || !counts.isEmpty())) {
        commit(table, commit, keys, former, restored, counts, to);
      }
    }
    Schema old = UserColumns.at(table, to);
    return new Result(
        to.snapshotId(),
        now.snapshotId(),
        counts,
        UserColumns.ofSource(schema).stream()
            .filter(
                column ->
                    old.findField(column.fieldId()) == null
                        && old.asStruct().field(column.name()) == null)
            .map(NestedField::name)
            .toList(),
        schema,
        sample,
        !Ledger.feedsEverRead(table).isEmpty());
  }

  /**
   * Adds the keys that have a row neither then nor now, but a version column's delete from since
   * then. That would keep good rows out.
   */
  private boolean addLaterDeletes(Table table, Snapshot to, KeyIndex keys) {
    Table deleted = Tables.deleted(lake, TableSpec.named(name), table);
    List<NestedField> key = Companions.keyOf(table.schema());
    ByteWriter cells = new ByteWriter();
    MutableBoolean any = new MutableBoolean();
    try (KeyIndex later = new KeyIndex()) {
      LiveRows.forEach(
          deleted,
          deleted.currentSnapshot(),
          Companions.keyAndVersion(deleted.schema()),
          (file, position, row) -> {
            Version version = versionOf(row, key.size());
            if (version.log() == Version.COLUMN
                && !version.isErased()
                && version.arrivalMicros() > to.timestampMillis() * 1000
                && keys.get(RecordCells.key(cells, key, row)) == null) {
              later.find(RecordCells.key(cells, key, row)).store(version, false, false);
              any.setTrue();
            }
          });
      LiveRows.forEach(
          table,
          any.isTrue() ? table.currentSnapshot() : null,
          new Schema(key),
          (file, position, row) ->
              Optional.ofNullable(later.get(RecordCells.key(cells, key, row)))
                  .ifPresent(live -> live.setReference(1)));
      any.setFalse();
      later.forEach(
          state -> {
            if (state.reference() == 0) {
              keys.find(new ByteReader(state.key())).store(state.version(), false, false);
              any.setTrue();
            }
          });
    }
    return any.isTrue();
  }

  /**
   * {@code keys} has the version that each key is to outrank, and whether it gets a row. {@code
   * former} has the versions of those rows.
   */
  private void commit(
      Table table,
      CommandCommit commit,
      KeyIndex keys,
      KeyIndex former,
      SpillSort restored,
      Counts counts,
      Snapshot to) {
    Table deleted = Tables.deleted(lake, TableSpec.named(name), table);
    List<NestedField> key = Companions.keyOf(deleted.schema());
    ByteWriter cells = new ByteWriter();
    LiveRows.forEach(
        deleted,
        deleted.currentSnapshot(),
        Companions.keyAndVersion(deleted.schema()),
        (file, position, row) -> {
          KeyState state = keys.get(RecordCells.key(cells, key, row));
          if (state != null && !state.is(KeyState.LIVE)) {
            former
                .find(RecordCells.key(cells, key, row))
                .store(versionOf(row, key.size()), false, false);
          }
          if (state != null && Ordering.isNewer(versionOf(row, key.size()), state.version())) {
            state.store(versionOf(row, key.size()), state.is(KeyState.LIVE), false);
          }
        });
    long now = RecordCells.micros(Instant.now());
    keys.forEach(
        state -> {
          KeyState then = former.get(new ByteReader(state.key()));
          state.store(
              state.version().undone(then == null ? Version.UNKNOWN : then.version(), now),
              state.is(KeyState.LIVE),
              false);
        });
    List<DataFile> rows = write(table, restored, keys);
    MutableBoolean deletes = new MutableBoolean();
    keys.forEach(state -> deletes.setValue(deletes.isTrue() || !state.is(KeyState.LIVE)));
    if (deletes.isTrue()) {
      CellRecords records = new CellRecords(deleted.schema().asStruct());
      DataFile gone =
          new NewFiles(deleted)
              .write(
                  deleted.schema(),
                  deleted.spec(),
                  null,
                  out ->
                      keys.forEach(
                          state -> {
                            if (!state.is(KeyState.LIVE)) {
                              out.accept(
                                  stamped(
                                      records.read(Cells.asRow(new ByteReader(state.key()), key)),
                                      state));
                            }
                          }));
      CommandCommit.commitCompanion(
          deleted,
          staged -> replacing(staged, keys, state -> !state.is(KeyState.LIVE), List.of(gone)));
    }
    Map<String, String> summary =
        new HashMap<>(Map.of(TableCommitter.ORIGIN, "to " + to.snapshotId()));
    Stream.of(Kind.INSERTED, Kind.UPDATED, Kind.DELETED)
        .forEach(kind -> summary.put("tidemark." + kind.label(), Long.toString(counts.get(kind))));
    commit.commit(
        table,
        commit.ledgerWithCompanions(lake, name),
        summary,
        staged -> replacing(staged, keys, state -> true, rows));
  }

  /** The rows are looked for in the very version that the commit lands on. */
  private static FileChanges replacing(
      Table staged, KeyIndex keys, Predicate<KeyState> chosen, List<DataFile> added) {
    List<NestedField> key = Companions.keyOf(staged.schema());
    ByteWriter cells = new ByteWriter();
    Map<String, RoaringBitmap> positions = new HashMap<>();
    LiveRows.forEach(
        staged,
        staged.currentSnapshot(),
        new Schema(key),
        (file, position, row) -> {
          KeyState state = keys.get(RecordCells.key(cells, key, row));
          if (state != null && chosen.test(state)) {
            positions
                .computeIfAbsent(SnapshotFiles.path(file), path -> new RoaringBitmap())
                .add(position);
          }
        });
    FileChanges changes = FileChanges.deleting(staged, positions);
    changes.addedData().addAll(added);
    return changes;
  }

  /** The rows are sorted by their partitions, and each gets one file. */
  private static List<DataFile> write(Table table, SpillSort rows, KeyIndex keys) {
    List<DataFile> written = new ArrayList<>();
    NewFiles files = new NewFiles(table);
    CellRecords records = new CellRecords(table.schema().asStruct());
    List<NestedField> key = Companions.keyOf(table.schema());
    ByteWriter cells = new ByteWriter();
    Deque<Record> next = new ArrayDeque<>();
    for (Iterator<SpillSort.Entry> entries = rows.iterator();
        entries.hasNext() || !next.isEmpty(); ) {
      Record first =
          next.isEmpty() ? records.read(new ByteReader(entries.next().value())) : next.remove();
      PartitionKey partition = partitionOf(table, first);
      written.add(
          files.write(
              table.schema(),
              table.spec(),
              table.spec().isUnpartitioned() ? null : partition,
              out -> {
                out.accept(stamped(first, keys.find(keyOf(cells, key, first))));
                while (next.isEmpty() && entries.hasNext()) {
                  Record row = records.read(new ByteReader(entries.next().value()));
                  if (partitionOf(table, row).equals(partition)) {
                    out.accept(stamped(row, keys.find(keyOf(cells, key, row))));
                  } else {
                    next.add(row);
                  }
                }
              }));
    }
    return written;
  }

  private static PartitionKey partitionOf(Table table, Record row) {
    PartitionKey partition = new PartitionKey(table.spec(), table.schema());
    partition.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(row));
    return partition;
  }

  private static Record stamped(Record row, KeyState state) {
    row.setField(Companions.VERSION_COLUMN, ByteBuffer.wrap(state.version().toBytes()));
    return row;
  }

  private static ByteReader keyOf(ByteWriter out, List<NestedField> key, Record row) {
    out.clear();
    key.forEach(column -> RecordCells.write(out, column.type(), row.getField(column.name())));
    return out.view();
  }

  private static Version versionOf(Record row, int position) {
    return Version.read(new ByteReader(KeyShard.stamp(row, position)));
  }
}
