package dev.tidemark.output;

import dev.tidemark.scan.LiveRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.data.DeleteLoader;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.expressions.Binder;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Counts live rows exactly. It opens data files only for a filter or for equality deletes. */
public final class RowCount {
  private RowCount() {}

  public static long of(Table table, @Nullable Snapshot snapshot) {
    return of(table, snapshot, Expressions.alwaysTrue());
  }

  public static long of(Table table, @Nullable Snapshot snapshot, Expression filter) {
    if (snapshot == null) {
      return 0;
    }
    Map<String, String> summary = snapshot.summary() == null ? Map.of() : snapshot.summary();
    boolean simple =
        filter.op() == Expression.Operation.TRUE
            && "0".equals(summary.get(SnapshotSummary.TOTAL_EQ_DELETES_PROP));
    try {
      return simple ? byPositions(table, snapshot) : byReading(table, snapshot, filter);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The summary's totals would be wrong for a row that is deleted twice or was rewritten. */
  private static long byPositions(Table table, Snapshot snapshot) throws IOException {
    DeleteLoader loader = new BaseDeleteLoader(file -> table.io().newInputFile(file));
    long rows = 0;
    try (CloseableIterable<FileScanTask> tasks =
        table.newScan().useSnapshot(snapshot.snapshotId()).planFiles()) {
      for (FileScanTask task : tasks) {
        rows += task.file().recordCount();
        if (!task.deletes().isEmpty()) {
          PositionDeleteIndex deleted =
              loader.loadPositionDeletes(task.deletes(), task.file().path());
          for (long position = 0; position < task.file().recordCount(); position++) {
            rows -= deleted.isDeleted(position) ? 1 : 0;
          }
        }
      }
    }
    return rows;
  }

  private static long byReading(Table table, Snapshot snapshot, Expression filter)
      throws IOException {
    Schema schema = Columns.at(table, snapshot);
    Set<Integer> tested = Binder.boundReferences(schema.asStruct(), List.of(filter), true);
    List<Types.NestedField> needed = new ArrayList<>(schema.columns());
    if (!schema.identifierFieldIds().isEmpty()) {
      needed.removeIf(
          c -> !tested.contains(c.fieldId()) && !schema.identifierFieldIds().contains(c.fieldId()));
    }
    long rows = 0;
    try (CloseableIterable<Record> live =
        LiveRows.read(table, snapshot, new Schema(needed), filter)) {
      for (Record unused : live) {
        rows++;
      }
    }
    return rows;
  }
}
