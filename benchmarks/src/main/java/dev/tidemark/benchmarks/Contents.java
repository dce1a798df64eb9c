package dev.tidemark.benchmarks;

import dev.tidemark.common.Hash;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;

/** A table's row count, and a sum of hashes of each row's key and Quantity. */
record Contents(long rows, long hash) {
  static final Contents EMPTY = new Contents(0, 0);

  /** With a row added, or for a {@code sign} of -1 removed. */
  Contents with(int sign, String key, int quantity) {
    return new Contents(rows + sign, hash + sign * Hash.of(key + "/" + quantity));
  }

  static Contents of(Path home, String name) throws IOException {
    Contents contents = EMPTY;
    try (Lake lake = new Lake(home, Map.of())) {
      Table table = lake.load(name);
      try (CloseableIterable<Record> rows =
          LiveRows.read(
              table,
              table.currentSnapshot(),
              table.schema().select("InvoiceNo", "Quantity"),
              Expressions.alwaysTrue())) {
        for (Record row : rows) {
          contents = contents.with(1, row.get(0).toString(), (Integer) row.get(1));
        }
      }
    }
    return contents;
  }

  void check(Path home) throws IOException {
    check(home, TableSpec.DEFAULT_NAME);
  }

  void check(Path home, String table) throws IOException {
    check(of(home, table));
  }

  void check(Contents found) {
    if (!equals(found)) {
      throw new IllegalStateException("A table is wrong: expected " + this + ", found " + found);
    }
  }
}
