package dev.tidemark.query;

import dev.tidemark.table.scan.LiveFiles;
import dev.tidemark.table.scan.LiveRows;
import org.apache.commons.lang3.mutable.MutableLong;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.jspecify.annotations.Nullable;

/** Counts live rows exactly. It opens data files only for a filter or for equality deletes. */
public final class RowCount {
  private RowCount() {}

  /** The summary's totals would be wrong for a row that is deleted twice or was rewritten. */
  public static long of(Table table, @Nullable Snapshot snapshot) {
    try (LiveFiles files = new LiveFiles(table, snapshot)) {
      return files.liveRows();
    }
  }

  public static long of(Table table, @Nullable Snapshot snapshot, Expression filter) {
    if (filter.op() == Expression.Operation.TRUE) {
      return of(table, snapshot);
    }
    Schema oneColumn = new Schema(UserColumns.at(table, snapshot).columns().get(0));
    MutableLong rows = new MutableLong();
    LiveRows.forEach(table, snapshot, oneColumn, filter, row -> rows.increment());
    return rows.longValue();
  }
}
