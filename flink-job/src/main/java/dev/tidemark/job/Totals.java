package dev.tidemark.job;

import dev.tidemark.commit.Problem;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.Json;
import dev.tidemark.plan.JobNews;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;

/** How a run's counts and pauses get from the committer to whoever started it. */
public final class Totals {
  private static final String PREFIX = "tidemark:";
  private static final String PAUSED = "tidemark-paused";

  private Totals() {}

  static void publishPaused(RuntimeContext context, List<Problem> problems) {
    ListAccumulator<String> paused = new ListAccumulator<>();
    problems.forEach(problem -> paused.add(Json.write(problem)));
    context.addAccumulator(PAUSED, paused);
  }

  /** From a finished job's accumulators. */
  public static List<Problem> paused(Map<String, Object> accumulators) {
    return ((List<?>) accumulators.getOrDefault(PAUSED, List.of()))
        .stream().map(text -> Json.read((String) text, Problem.class)).toList();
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
    JobNews.tell(runId, listener -> listener.total(table, total));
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
