package dev.tidemark.engine;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.plan.JobPlan;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.util.TimeUtils;

/**
 * The job's Flink settings: the user's, Tidemark's defaults where there are none, nothing unsafe.
 */
public final class FlinkSettings {
  private static final String INTERVAL = "execution.checkpointing.interval";
  private static final String TOLERATED = "execution.checkpointing.tolerable-failed-checkpoints";
  private static final Duration DEFAULT_INTERVAL = Duration.ofSeconds(10);
  private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(10);

  /** Later versions of Flink have renamed some of these. Each name is checked in every version. */
  private static final List<Required> REQUIRED =
      List.of(
          new Required(
              "execution.checkpointing.unaligned.enabled",
              "false",
              "an unaligned checkpoint would commit positions ahead of their rows"),
          new Required(
              "execution.checkpointing.unaligned",
              "false",
              "an unaligned checkpoint would commit positions ahead of their rows"),
          new Required(
              "execution.checkpointing.mode",
              "EXACTLY_ONCE",
              "without aligned barriers a commit could hold positions ahead of their rows"),
          new Required(
              "execution.checkpointing.max-concurrent-checkpoints",
              "1",
              "commits are made one at a time"),
          new Required(
              "execution.checkpointing.approximate-local-recovery", "false", "it drops records"),
          new Required(
              "execution.state-recovery.approximate-local-recovery", "false", "it drops records"),
          new Required(
              "execution.runtime-mode",
              "STREAMING",
              "all tasks must start again together after a failure"));

  private record Required(String key, String value, String reason) {}

  private FlinkSettings() {}

  /** What to lay over {@code cluster}, the settings that the job would otherwise get. */
  public static Configuration of(
      Map<String, String> cluster, RunOptions options, JobPlan.Mode mode) {
    Map<String, String> job = new HashMap<>(options.flink());
    Map<String, String> effective = new HashMap<>(cluster);
    effective.putAll(job);
    for (Required required : REQUIRED) {
      if (!effective
          .getOrDefault(required.key(), required.value())
          .equalsIgnoreCase(required.value())) {
        throw TidemarkException.refused(
            ("The Flink setting %s must be %s: %s. Set it so for this job, in the flink section"
                    + " of the settings file.")
                .formatted(required.key(), required.value(), required.reason()));
      }
    }
    if (options.parallelism() != null) {
      job.put(CoreOptions.DEFAULT_PARALLELISM.key(), options.parallelism().toString());
    }
    Duration interval = interval(effective, options);
    // A file is one commit, made at the end of its input.
    job.put(
        INTERVAL, (mode == JobPlan.Mode.FILE ? Duration.ofDays(365) : interval).toMillis() + " ms");
    if (mode != JobPlan.Mode.STREAM && !effective.containsKey(TOLERATED)) {
      // The last checkpoint waits behind the closing maintenance, and nothing depends on it.
      job.put(TOLERATED, "1000");
    }
    if (mode != JobPlan.Mode.STREAM
        && Stream.of("restart-strategy", "restart-strategy.type")
            .noneMatch(effective::containsKey)) {
      job.put("restart-strategy.type", "fixed-delay");
      job.put("restart-strategy.fixed-delay.attempts", "3");
    }
    job.put(PipelineOptions.OBJECT_REUSE.key(), "true");
    // A savepoint holds nothing that is needed, so one with other operators is as good as any.
    job.put("execution.savepoint.ignore-unclaimed-state", "true");
    job.put("execution.state-recovery.ignore-unclaimed-state", "true");
    return Configuration.fromMap(job);
  }

  public static Duration interval(Map<String, String> effective, RunOptions options) {
    Duration interval = options.commitInterval();
    if (interval == null) {
      String set = options.flink().getOrDefault(INTERVAL, effective.get(INTERVAL));
      interval = set == null ? DEFAULT_INTERVAL : TimeUtils.parseDuration(set);
    }
    if (interval.compareTo(SHORTEST_INTERVAL) < 0) {
      throw TidemarkException.refused(
          "The commit interval must be at least 10ms, since rows are committed at checkpoints. Set"
              + " --commit-interval.");
    }
    return interval;
  }
}
