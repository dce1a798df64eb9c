package dev.tidemark.table.scan;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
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
    InclusiveMetricsEvaluator mayMatch = new InclusiveMetricsEvaluator(schema, filter);
    SnapshotFiles files = SnapshotFiles.of(table, snapshot, mayMatch::eval);
    CloseableIterable<Record> rows =
        live(table, files, schema, SharedDeadRows.open(sharingName(table, snapshot, filter)));
    if (filter.op() == Expression.Operation.TRUE) {
      return rows;
    }
    Evaluator matches = new Evaluator(schema.asStruct(), filter);
    InternalRecordWrapper wrapper = new InternalRecordWrapper(schema.asStruct());
    return CloseableIterable.filter(rows, row -> matches.eval(wrapper.wrap(row)));
  }

  /** Passes each row that {@link #read} gives. */
  public static void forEach(
      Table table,
      @Nullable Snapshot snapshot,
      Schema projection,
      Expression filter,
      Consumer<Record> action) {
    try (CloseableIterable<Record> rows = read(table, snapshot, projection, filter)) {
      rows.forEach(action);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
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

  private static void visit(
      Table table, DataFile file, BitSet dead, Schema projection, Visitor visitor) {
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

  /** A filter leaves files out, so a reader with one shares with no other. */
  static String sharingName(Table table, Snapshot snapshot, Expression filter) {
    return filter.op() == Expression.Operation.TRUE
        ? table.location() + " " + snapshot.snapshotId()
        : UUID.randomUUID().toString();
  }

  private static CloseableIterable<Record> live(
      Table table, SnapshotFiles files, Schema schema, SharedDeadRows shared) {
    try {
      Map<String, BitSet> byPath = shared.resolve(table, files);
      Function<DataFile, BitSet> dead =
          file -> requireNonNull(byPath.get(SnapshotFiles.path(file)));
      List<DataFile> withRows =
          files.data().stream()
              .filter(file -> dead.apply(file).cardinality() < file.recordCount())
              .toList();
      CloseableIterable<Record> rows =
          CloseableIterable.concat(
              CloseableIterable.transform(
                  CloseableIterable.withNoopClose(withRows),
                  file -> FileRows.live(table, file, schema, dead.apply(file))));
      CloseableGroup both = new CloseableGroup() {};
      both.addCloseable(shared);
      both.addCloseable(rows);
      return CloseableIterable.combine(rows, both);
    } catch (RuntimeException e) {
      shared.close();
      throw e;
    }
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
