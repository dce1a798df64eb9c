package dev.tidemark.job;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;

/** How a run's counts get from the committer to whoever started it. */
public final class Totals {
  private static final String PREFIX = "tidemark:";
  private static final Map<String, BiConsumer<String, Counts>> LISTENERS =
      new ConcurrentHashMap<>();

  private Totals() {}

  /** For a job in this process: is told each table's total after every checkpoint. */
  public static void listen(String runId, BiConsumer<String, Counts> listener) {
    LISTENERS.put(runId, listener);
  }

  public static void forget(String runId) {
    LISTENERS.remove(runId);
  }

  static void publish(RuntimeContext context, String runId, String table, Counts total) {
    total
        .byLabel()
        .forEach(
            (label, value) -> {
              LongCounter counter = context.getLongCounter(PREFIX + label + ":" + table);
              counter.resetLocal();
              counter.add(value);
            });
    LISTENERS.getOrDefault(runId, (name, counts) -> {}).accept(table, Counts.of(total.byLabel()));
  }

  /** By table, from a finished job's accumulators. */
  public static Map<String, Counts> of(Map<String, Object> accumulators) {
    Map<String, Counts> totals = new TreeMap<>();
    accumulators.forEach(
        (name, value) -> {
          if (name.startsWith(PREFIX)) {
            List<String> parts = List.of(name.split(":", 3));
            totals
                .computeIfAbsent(parts.get(2), table -> new Counts())
                .add(Counts.of(Map.of(parts.get(1), (Long) value)));
          }
        });
    return totals;
  }

  /** What the counts say of the source's clocks, if anything. */
  public static List<String> warnings(String table, Counts counts) {
    List<String> warnings = new ArrayList<>();
    if (counts.get(Kind.POSITION_WENT_BACK) > 0) {
      warnings.add(
          table
              + ": the log position went backward in "
              + counts.get(Kind.POSITION_WENT_BACK)
              + " applied changes. If the database was restored or failed over, run verify against"
              + " it.");
    }
    if (counts.get(Kind.LOST_ON_EMISSION_TIME) > 0) {
      warnings.add(
          table
              + ": "
              + counts.get(Kind.LOST_ON_EMISSION_TIME)
              + " later records were skipped on the connector's clock alone. If that clock stepped"
              + " back, run verify against the database.");
    }
    return warnings;
  }
}
