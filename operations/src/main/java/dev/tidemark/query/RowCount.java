package dev.tidemark.query;

import dev.tidemark.table.scan.DeadRows;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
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
    return filter.op() == Expression.Operation.TRUE
        ? byDeletes(table, snapshot)
        : byReading(table, snapshot, filter);
  }

  /** The summary's totals would be wrong for a row that is deleted twice or was rewritten. */
  private static long byDeletes(Table table, Snapshot snapshot) {
    SnapshotFiles files = SnapshotFiles.of(table, snapshot);
    DeadRows dead = new DeadRows(table, files.data()).apply(files.deletes());
    return files.data().stream()
        .mapToLong(file -> file.recordCount() - dead.of(file).cardinality())
        .sum();
  }

  private static long byReading(Table table, Snapshot snapshot, Expression filter) {
    Schema oneColumn = new Schema(UserColumns.at(table, snapshot).columns().get(0));
    long rows = 0;
    try (CloseableIterable<Record> live = LiveRows.read(table, snapshot, oneColumn, filter)) {
      for (Record unused : live) {
        rows++;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return rows;
  }
}
