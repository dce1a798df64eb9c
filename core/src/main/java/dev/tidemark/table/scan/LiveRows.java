package dev.tidemark.table.scan;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Binder;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.InclusiveMetricsEvaluator;
import org.apache.iceberg.io.CloseableGroup;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The rows of a snapshot with its deletes applied. */
public final class LiveRows {
  private LiveRows() {}

  /**
   * Resolves the deletes, then reads lazily and in no particular order. Records are not reused.
   * Their first fields are those of {@code projection}, in its order. A null snapshot is an empty
   * table. The projection may come from the snapshot's schema or any later one.
   */
  public static CloseableIterable<Record> read(
      Table table, @Nullable Snapshot snapshot, Schema projection, Expression filter) {
    if (snapshot == null) {
      return CloseableIterable.empty();
    }
    Schema schema = withFilterColumns(table, snapshot, projection, filter);
    if (filter.op() == Expression.Operation.TRUE) {
      return rowsOf(table, new LiveFiles(table, snapshot), schema);
    }
    InclusiveMetricsEvaluator mayMatch = new InclusiveMetricsEvaluator(schema, filter);
    Evaluator matches = new Evaluator(schema.asStruct(), filter);
    InternalRecordWrapper wrapper = new InternalRecordWrapper(schema.asStruct());
    return CloseableIterable.filter(
        rowsOf(table, new LiveFiles(table, snapshot, mayMatch::eval), schema),
        row -> matches.eval(wrapper.wrap(row)));
  }

  /** Passes each row that {@link #read} gives. */
  public static void forEach(
      Table table,
      @Nullable Snapshot snapshot,
      Schema projection,
      Expression filter,
      Consumer<Record> action) {
    Closing.forEach(read(table, snapshot, projection, filter), action);
  }

  /** Is given a live row and where it is stored. The record is valid during the call only. */
  public interface Visitor {
    void accept(DataFile file, int position, Record row);
  }

  /** Visits the live rows of a snapshot, file by file. */
  public static void forEach(
      Table table, @Nullable Snapshot snapshot, Schema projection, Visitor visitor) {
    try (LiveFiles files = new LiveFiles(table, snapshot)) {
      files.data().forEach(file -> visit(table, file, files.dead(file), projection, visitor));
    }
  }

  /** Visits the live rows of some data files, given all the delete files of their snapshot. */
  public static void forEach(
      Table table,
      List<DataFile> data,
      List<DeleteFile> deletes,
      Schema projection,
      Visitor visitor) {
    DeadRows dead = new DeadRows(table, data).apply(deletes);
    data.forEach(file -> visit(table, file, dead.of(file), projection, visitor));
  }

  /** Visits the rows of one file whose positions are not in {@code dead}. */
  static void visit(Table table, DataFile file, BitSet dead, Schema projection, Visitor visitor) {
    if (dead.cardinality() < file.recordCount()) {
      FileRows.forEach(
          table,
          file,
          projection,
          (row, position) -> {
            if (!dead.get(position)) {
              visitor.accept(file, position, row);
            }
          });
    }
  }

  /** Closing the rows closes the files too. */
  private static CloseableIterable<Record> rowsOf(Table table, LiveFiles files, Schema schema) {
    List<DataFile> withRows =
        files.data().stream()
            .filter(file -> files.dead(file).cardinality() < file.recordCount())
            .toList();
    CloseableIterable<Record> rows =
        CloseableIterable.concat(
            CloseableIterable.transform(
                CloseableIterable.withNoopClose(withRows),
                file -> FileRows.live(table, file, schema, files.dead(file))));
    CloseableGroup both = new CloseableGroup() {};
    both.addCloseable(files);
    both.addCloseable(rows);
    return CloseableIterable.combine(rows, both);
  }

  /** A name means the projection's column, else the one that had it at the snapshot's time. */
  private static Schema withFilterColumns(
      Table table, Snapshot snapshot, Schema projection, Expression filter) {
    Integer schemaId = snapshot.schemaId();
    Schema then =
        schemaId == null ? table.schema() : table.schemas().getOrDefault(schemaId, table.schema());
    boolean current = snapshot.equals(table.currentSnapshot());
    List<Types.NestedField> known = new ArrayList<>(projection.columns());
    for (Schema schema : current ? List.of(table.schema(), then) : List.of(then, table.schema())) {
      for (Types.NestedField field : schema.columns()) {
        if (known.stream()
            .noneMatch(k -> k.fieldId() == field.fieldId() || k.name().equals(field.name()))) {
          known.add(field);
        }
      }
    }
    Set<Integer> used = Binder.boundReferences(Types.StructType.of(known), List.of(filter), true);
    List<Types.NestedField> fields = new ArrayList<>(projection.columns());
    for (Types.NestedField field : known.subList(fields.size(), known.size())) {
      if (!Collections.disjoint(used, TypeUtil.indexById(Types.StructType.of(field)).keySet())) {
        fields.add(field);
      }
    }
    return new Schema(fields);
  }
}
