package dev.tidemark.source;

import dev.tidemark.plan.JobPlan;
import io.debezium.data.Envelope.Operation;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** A reader's metrics, which outlast a table's attempts. */
public final class ReadCounters {
  private final MetricGroup operator;
  private final Map<String, Map<Operation, Counter>> byTable = new HashMap<>();

  public ReadCounters(MetricGroup operator) {
    this.operator = operator;
  }

  public Map<Operation, Counter> of(String table) {
    return byTable.computeIfAbsent(
        table,
        unused -> {
          MetricGroup group = JobPlan.metrics(operator, table);
          return new EnumMap<>(
              Map.of(
                  Operation.CREATE,
                  group.counter("inserts_read"),
                  Operation.UPDATE,
                  group.counter("updates_read"),
                  Operation.DELETE,
                  group.counter("deletes_read"),
                  Operation.READ,
                  group.counter("snapshot_reads"),
                  Operation.TRUNCATE,
                  group.counter("truncates_read")));
        });
  }
}
