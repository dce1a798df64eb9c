package dev.tidemark.query;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.history.HistoryScan;
import dev.tidemark.history.RowVersion;
import dev.tidemark.history.SortedVersions;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.OfCompanion;
import dev.tidemark.table.HistoryTable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Binder;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** A history as {@code show} prints it: each version with its end, or the rows of one moment. */
public final class HistoryRows {
  private final Table history;
  private final Schema schema;

  public HistoryRows(Table history) {
    this.history = history;
    List<NestedField> columns = new ArrayList<>(HistoryTable.valuesOf(history.schema()));
    columns.addAll(
        List.of(
            HistoryTable.OP, HistoryTable.VALID_FROM, HistoryTable.VALID_TO, HistoryTable.ORDER));
    this.schema = new Schema(columns);
  }

  /** The columns that a filter can name. */
  public Schema schema() {
    return schema;
  }

  /** A version ends where the next of its key begins, whether or not that meets the filter. */
  public SortedRows versions(Expression filter, boolean bookkeeping, long limit) {
    List<NestedField> columns =
        bookkeeping
            ? schema.columns()
            : UserColumns.ofSource(schema).stream()
                .filter(column -> !column.equals(HistoryTable.ORDER))
                .toList();
    return read(
        columns,
        filter,
        Expressions.alwaysTrue(),
        limit,
        (version, next) -> !version.version().isErased());
  }

  /** The table as it was at a time of the source. */
  public SortedRows validAt(Instant time, Expression filter, long limit) {
    long micros = RecordCells.micros(time);
    long expired = Mirror.of(history).get(OfCompanion.HISTORY_EXPIRED);
    if (expired != 0 && micros < expired) {
      throw TidemarkException.refused(
          "The history's retention has removed the versions from before "
              + DateTimeUtil.timestamptzFromMicros(expired)
              + ". Choose a later time.");
    }
    return read(
        UserColumns.ofSource(new Schema(HistoryTable.valuesOf(schema))),
        filter,
        Expressions.lessThanOrEqual(HistoryTable.VALID_FROM.name(), micros),
        limit,
        (version, next) ->
            next == null
                && version.isLive()
                && HistoryTable.keyOf(history).stream()
                    .allMatch(
                        column ->
                            version
                                    .row()
                                    .cells()
                                    .getOrDefault(column.fieldId(), new byte[] {Cells.NULL})[0]
                                != Cells.NULL));
  }

  private SortedRows read(
      List<NestedField> columns,
      Expression filter,
      Expression scope,
      long limit,
      BiPredicate<RowVersion, @Nullable RowVersion> wanted) {
    List<NestedField> key = HistoryTable.keyOf(history);
    List<NestedField> sortedBy = schema.columns().stream().filter(key::contains).toList();
    boolean onKeyAlone =
        key.stream()
            .map(NestedField::fieldId)
            .toList()
            .containsAll(Binder.boundReferences(schema.asStruct(), List.of(filter), true));
    Predicate<Record> matches = Where.predicate(schema, filter);
    CellRecords records = new CellRecords(schema.asStruct());
    SortedRows rows = new SortedRows(columns, limit);
    try (SortedVersions versions = new SortedVersions()) {
      new HistoryScan(history, HistoryTable.valuesOf(schema))
          .forEach(onKeyAlone ? Expressions.and(scope, filter) : scope, any -> true, versions::add);
      versions.forEach(
          (version, next) -> {
            if (wanted.test(version, next)) {
              Record row = records.read(new ByteReader(Cells.join(version.row().cells())));
              row.setField(HistoryTable.OP.name(), version.op());
              row.setField(HistoryTable.ORDER.name(), version.order());
              row.setField(
                  HistoryTable.VALID_FROM.name(),
                  DateTimeUtil.timestamptzFromMicros(version.validFrom()));
              row.setField(
                  HistoryTable.VALID_TO.name(),
                  next == null ? null : DateTimeUtil.timestamptzFromMicros(next.validFrom()));
              if (matches.test(row)) {
                rows.add(SortKey.of(sortedBy, row), row);
              }
            }
          });
      return rows;
    } catch (RuntimeException e) {
      rows.close();
      throw e;
    }
  }
}
