package dev.tidemark.benchmarks;

import dev.tidemark.table.Lake;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;

/**
 * Times full scans of a snapshot against those of a freshly written copy, and checks their rows.
 */
final class Scans {
  private static final int REPEATS = 5;

  /** What a complete scan must find. */
  record Totals(long rows, long quantity) {}

  private Scans() {}

  /** The live rows in one data file, with no deletes. */
  static Table freshCopy(Lake lake, String name, Table table, Snapshot snapshot)
      throws IOException {
    Table copy = lake.create(name, table.schema(), PartitionSpec.unpartitioned(), Map.of());
    try (CloseableIterable<Record> rows = byTidemark(table, snapshot)) {
      copy.newAppend()
          .appendFile(new NewFiles(copy).write(copy.schema(), copy.spec(), null, rows::forEach))
          .commit();
    }
    return copy;
  }

  static CloseableIterable<Record> byIceberg(Table table, Snapshot snapshot) {
    return IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId()).build();
  }

  static CloseableIterable<Record> byTidemark(Table table, Snapshot snapshot) {
    return LiveRows.read(table, snapshot, table.schema(), Expressions.alwaysTrue());
  }

  /** The best of a few turns each, as "seconds / seconds = ratio". */
  static String compare(
      Supplier<CloseableIterable<Record>> aged,
      Supplier<CloseableIterable<Record>> fresh,
      Totals expected)
      throws IOException {
    double agedSeconds = Double.POSITIVE_INFINITY;
    double freshSeconds = Double.POSITIVE_INFINITY;
    for (int i = 0; i < REPEATS; i++) {
      freshSeconds = Math.min(freshSeconds, seconds(fresh, expected));
      agedSeconds = Math.min(agedSeconds, seconds(aged, expected));
    }
    return String.format(
        Locale.ROOT, "%.2f / %.2f = %.2f", agedSeconds, freshSeconds, agedSeconds / freshSeconds);
  }

  /**
   * Processor time of this thread and of Iceberg's pool, which loads delete files. Unlike the
   * clock, it leaves out the job that runs beside the scan.
   */
  private static long busyNanos() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(t -> t.equals(Thread.currentThread()) || t.getName().startsWith("iceberg-"))
        .mapToLong(
            t -> Math.max(0, ManagementFactory.getThreadMXBean().getThreadCpuTime(t.getId())))
        .sum();
  }

  private static double seconds(Supplier<CloseableIterable<Record>> scan, Totals expected)
      throws IOException {
    long start = busyNanos();
    long count = 0;
    long quantity = 0;
    try (CloseableIterable<Record> rows = scan.get()) {
      for (Record row : rows) {
        quantity += (Integer) row.getField("Quantity");
        count++;
      }
    }
    Totals found = new Totals(count, quantity);
    if (!found.equals(expected)) {
      throw new IllegalStateException("A scan found " + found + " instead of " + expected);
    }
    return (busyNanos() - start) / 1e9;
  }
}
