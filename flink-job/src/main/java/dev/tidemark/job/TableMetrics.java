package dev.tidemark.job;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.table.WriteMark;
import java.util.EnumMap;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/** What the committer tells Flink's metric reporters about one table. */
final class TableMetrics {
  private final Map<Kind, Counter> counters = new EnumMap<>(Kind.class);
  private volatile long commitMillis = System.currentTimeMillis();
  private volatile long checkpointMillis;
  private volatile long lagMillis;
  private volatile long rows;
  private volatile Map<String, String> summary = Map.of();

  /**
   * @param soundMillis the last time that this run is known to have worked; a restart is not one
   */
  TableMetrics(MetricGroup operator, String table, long soundMillis) {
    checkpointMillis = soundMillis;
    MetricGroup group = group(operator, table);
    counters.put(Kind.SKIPPED, group.counter("skipped"));
    counters.put(Kind.REJECTED, group.counter("rejected"));
    counters.put(Kind.INSERTED, group.counter("rows_inserted"));
    counters.put(Kind.UPDATED, group.counter("rows_updated"));
    counters.put(Kind.DELETED, group.counter("rows_deleted"));
    counters.put(Kind.POSITION_WENT_BACK, group.counter("position_went_back"));
    counters.put(Kind.LOST_ON_EMISSION_TIME, group.counter("lost_on_emission_time"));
    group.gauge("seconds_since_commit", () -> (System.currentTimeMillis() - commitMillis) / 1000.0);
    group.gauge(
        "seconds_since_checkpoint", () -> (System.currentTimeMillis() - checkpointMillis) / 1000.0);
    group.gauge("commit_lag_seconds", () -> lagMillis / 1000.0);
    group.gauge("rows", () -> rows);
    group.gauge(
        "data_files",
        () -> PropertyUtil.propertyAsLong(summary, SnapshotSummary.TOTAL_DATA_FILES_PROP, 0));
    group.gauge(
        "delete_files",
        () -> PropertyUtil.propertyAsLong(summary, SnapshotSummary.TOTAL_DELETE_FILES_PROP, 0));
  }

  static MetricGroup group(MetricGroup operator, String table) {
    return operator.addGroup("tidemark").addGroup("table", table);
  }

  long checkpointMillis() {
    return checkpointMillis;
  }

  void lagged(long millis) {
    lagMillis = millis;
  }

  void checkpointed(Counts counts, long liveRows, @Nullable Table table) {
    counters.forEach((kind, counter) -> counter.inc(counts.get(kind)));
    checkpointMillis = System.currentTimeMillis();
    rows = liveRows;
    if (table != null && table.currentSnapshot() != null) {
      summary = table.currentSnapshot().summary();
      Snapshot write = WriteMark.lastWrite(WriteMark.metadata(table));
      commitMillis = write == null ? commitMillis : write.timestampMillis();
    }
  }
}
