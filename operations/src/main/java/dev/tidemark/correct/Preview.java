package dev.tidemark.correct;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.commit.ErasedTable;
import dev.tidemark.commit.Horizons;
import dev.tidemark.commit.Ledger;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.RejectCause;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.files.RowRules;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.merge.Anomaly;
import dev.tidemark.merge.AppendedRows;
import dev.tidemark.merge.IndexLoader;
import dev.tidemark.merge.KeepNewest;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.merge.LoadedIndex;
import dev.tidemark.merge.RowCopies;
import dev.tidemark.merge.StoredRow;
import dev.tidemark.merge.Truncates;
import dev.tidemark.merge.Write;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.query.UserColumns;
import dev.tidemark.table.Companions;
import dev.tidemark.table.DraftSchema;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.commons.lang3.tuple.Pair;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Works out what files would do to a table, by the job's own decoder and merge, and writes nothing.
 * Later files see the effect of earlier ones.
 */
public final class Preview implements AutoCloseable {
  private static final int SAMPLE = 10;

  private final Counts counts = new Counts();
  private final DraftSchema schema;
  private final KeepNewest versions;
  private final KeyIndex index;
  private final @Nullable Table table;
  private final Function<ByteReader, @Nullable StoredRow> rows;
  private @Nullable AppendedRows appended;
  private long live;

  /**
   * What one file would do.
   *
   * @param spared how many rows it lacks that stay, because they are newer
   * @param absentColumns those of the table that a file of plain rows lacks
   * @param sample the first changes, each a row before and after
   */
  public record Effect(
      Counts counts,
      long rowsBefore,
      long firstInsertLine,
      long spared,
      List<String> newColumns,
      List<String> absentColumns,
      Schema schema,
      List<Sides> sample,
      FileEdits edits) {}

  /** A key's row before and after a change. */
  public record Sides(@Nullable Record before, @Nullable Record after) {}

  public Preview(Lake lake, String name) {
    Table found = lake.find(name);
    table = found != null && TableChecks.isReady(found.schema()) ? found : null;
    KeyShard all = KeyShard.whole(Path.of(System.getProperty("java.io.tmpdir")));
    LoadedIndex loaded = IndexLoader.load(all, table, lake.find(Companions.deleted(name)));
    index = loaded.index();
    live = loaded.live();
    schema = new DraftSchema(found, lake.mirror(name, found));
    schema.keepOut(ErasedTable.load(lake, name, Mirror.of(found)));
    versions =
        new KeepNewest(
            index,
            new Truncates().addAll(Ledger.of(found).truncatedAt()),
            all.scratch(),
            new KeepNewest.Target() {
              @Override
              public void write(List<Write> writes) {}

              @Override
              public Consumer<RowCopies> rowReader() {
                return into ->
                    Optional.ofNullable(Preview.this.table)
                        .ifPresent(stored -> all.copyRows(stored, List.of(), into));
              }

              @Override
              public void anomaly(ByteReader reject, Anomaly anomaly) {
                counts.add(Kind.REJECTED, 1);
              }
            },
            counts);
    versions.followMoves(all.scratch());
    if (table != null) {
      versions.keepTo(Horizons.of(lake, TableSpec.named(name), table, name));
    }
    // A commit would drop the copied rows together with the forgotten keys.
    versions.endCommit();
    rows = versions.awaitRows();
  }

  public Effect apply(TableSpec spec, FileInput input, OnBadRecord onBadRecord) {
    List<String> before = columnNames();
    Pass pass = new Pass(input.file());
    EventDecoder decoder = new EventDecoder(spec, schema, onBadRecord, pass, counts);
    List<NestedField> key = List.of();
    byte[] deletes = {};
    try (AbsentRows absent = new AbsentRows(spec, input, schema, index, rows)) {
      pass.absent = absent;
      input.forEach(
          record -> {
            pass.record = record;
            decoder.decode(record);
            absent.name(record);
            return true;
          },
          absent::name);
      if (input.file().rules().deletesAbsent()) {
        if (pass.firstReject != null) {
          throw Guards.refusal(
              input.file(),
              "a row that cannot be used would count as absent, and be deleted. Mend "
                  + pass.firstReject);
        }
        key = absent.key();
        deletes =
            absent.delete(
                record -> {
                  pass.record = record;
                  decoder.decode(record);
                },
                (cells, version) -> pass.isBehind(version, requireNonNull(rows.apply(cells))));
      }
    }
    versions.releaseMoves(
        false, change -> pass.apply(change, rows.apply(change.key()), requireNonNull(pass.record)));
    versions.endCommit();
    Counts done = counts.drain();
    live += done.get(Kind.INSERTED) - done.get(Kind.DELETED);
    Schema now = Objects.requireNonNullElseGet(schema.schema(), Schema::new);
    CellRecords records = new CellRecords(now.asStruct());
    List<String> sent = schema.mirror().columnsOf(input.file().columns());
    return new Effect(
        done,
        live - done.get(Kind.INSERTED) + done.get(Kind.DELETED),
        pass.firstInsertLine,
        requireNonNull(pass.absent).spared(),
        before.isEmpty()
            ? List.of()
            : columnNames().stream().filter(name -> !before.contains(name)).toList(),
        before.stream().filter(name -> sent.stream().noneMatch(name::equalsIgnoreCase)).toList(),
        now,
        pass.sample.stream()
            .map(
                sides ->
                    new Sides(
                        recordOf(records, sides.getLeft()), recordOf(records, sides.getRight())))
            .toList(),
        new FileEdits(pass.unchanged, pass.stale, key, deletes));
  }

  private static @Nullable Record recordOf(CellRecords records, @Nullable StoredRow row) {
    return row == null ? null : records.read(new ByteReader(Cells.join(row.cells())));
  }

  private List<String> columnNames() {
    Schema now = schema.schema();
    return now == null
        ? List.of()
        : UserColumns.ofSource(now).stream().map(NestedField::name).toList();
  }

  /** Takes the changes of one file. */
  private final class Pass implements EventDecoder.Listener {
    final ChangeFile file;
    final RowRules rules;
    final @Nullable String versionColumn;
    final RoaringBitmap unchanged = new RoaringBitmap();
    final RoaringBitmap stale = new RoaringBitmap();
    final List<Pair<@Nullable StoredRow, @Nullable StoredRow>> sample = new ArrayList<>();
    @Nullable AbsentRows absent;
    @Nullable RawRecord record;
    @Nullable String firstReject;
    long firstInsertLine;

    Pass(ChangeFile file) {
      this.file = file;
      this.rules = file.rules();
      this.versionColumn =
          rules.versionColumn() == null
              ? null
              : schema.mirror().columnOf(rules.versionColumn(), file.columns());
    }

    @Override
    public void rejected(RejectCause about, String reason) {
      firstReject =
          firstReject != null
              ? firstReject
              : "line " + requireNonNull(record).line() + ": " + reason;
    }

    @Override
    public void accept(Change change) {
      if (change.kind() == Change.APPEND) {
        appended =
            appended == null
                ? new AppendedRows(
                    index,
                    requireNonNull(schema.schema()).findField(Companions.ID_COLUMN).fieldId(),
                    () -> table,
                    (reject, why) -> counts.add(Kind.REJECTED, 1))
                : appended;
        long rejected = counts.get(Kind.REJECTED);
        Optional.ofNullable(appended.resolve(change))
            .ifPresentOrElse(
                this::accept,
                () -> counts.add(Kind.SKIPPED, counts.get(Kind.REJECTED) == rejected ? 1 : 0));
      } else if (change.kind() != Change.REJECT
          && change.kind() != Change.COLUMNS
          && change.kind() != Change.SNAPSHOT) {
        merge(change, requireNonNull(record));
      }
    }

    private void merge(Change change, RawRecord from) {
      StoredRow before = rows.apply(change.key());
      requireNonNull(absent).sent(change.key(), before != null);
      if (before != null && isBehind(change.version(), before)) {
        stale.add((int) from.offset());
        counts.add(Kind.SKIPPED, 1);
      } else if (rules.complete()
          && rules.versionColumn() == null
          && before != null
          && change.kind() == Change.UPSERT
          && before.updatedBy(change).hasValuesOf(before)) {
        unchanged.add((int) from.offset());
        counts.add(Kind.UNCHANGED, 1);
      } else {
        apply(change, before, from);
      }
    }

    private void apply(Change change, @Nullable StoredRow before, RawRecord from) {
      if (!versions.apply(change)) {
        counts.add(Kind.SKIPPED, change.has(Change.SECOND) ? 0 : 1);
      } else if (sample.size() < SAMPLE || firstInsertLine == 0) {
        StoredRow after = rows.apply(change.key());
        firstInsertLine =
            firstInsertLine == 0 && before == null && after != null ? from.line() : firstInsertLine;
        if (sample.size() < SAMPLE
            && (before == null ? after != null : after == null || !after.hasValuesOf(before))) {
          sample.add(Pair.of(before, after));
        }
      }
    }

    /** A row that was not written by its version column still holds that column's value. */
    private boolean isBehind(Version version, StoredRow stored) {
      NestedField column =
          versionColumn == null
              ? null
              : requireNonNull(schema.schema()).asStruct().field(versionColumn);
      if (column == null) {
        return false;
      }
      ByteReader cell =
          new ByteReader(stored.cells().getOrDefault(column.fieldId(), new byte[] {Cells.NULL}));
      long own =
          cell.readByte() == Cells.WHOLE ? RowRules.position(column.type(), cell.readSigned()) : 0;
      if (stored.version().log() == Version.COLUMN && stored.version().position1() != own) {
        throw Guards.refusal(
            file,
            "the stored rows are ordered by another version column than "
                + versionColumn
                + ". Give that one, or leave out --version-column.");
      }
      return stored.version().log() != Version.COLUMN && version.position1() < own;
    }
  }

  @Override
  public void close() {
    versions.close();
    Optional.ofNullable(appended).ifPresent(AppendedRows::close);
  }
}
