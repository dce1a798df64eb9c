package dev.tidemark.scan;

import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.io.CloseableIterable;
import org.jspecify.annotations.Nullable;

/** The rows of a snapshot with its deletes applied. */
public final class LiveRows {
  private LiveRows() {}

  /**
   * Reads lazily and in no particular order. Records are not reused. Their first fields are those
   * of {@code projection}, in its order. A null snapshot is an empty table.
   */
  public static CloseableIterable<Record> read(
      Table table, @Nullable Snapshot snapshot, Schema projection, Expression filter) {
    if (snapshot == null) {
      return CloseableIterable.empty();
    }
    return IcebergGenerics.read(table)
        .useSnapshot(snapshot.snapshotId())
        .project(projection)
        .where(filter)
        .build();
  }
}
