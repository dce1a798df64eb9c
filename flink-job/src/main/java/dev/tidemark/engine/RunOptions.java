package dev.tidemark.engine;

import dev.tidemark.common.OnBadRecord;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How to run a job. A null is left to the cluster, or else to Tidemark's default.
 *
 * @param flink settings that are passed to Flink as they are
 */
public record RunOptions(
    @Nullable Integer parallelism,
    @Nullable Duration commitInterval,
    boolean maintenance,
    OnBadRecord onBadRecord,
    @Nullable Integer webPort,
    Map<String, String> flink) {
  public static final RunOptions DEFAULTS =
      new RunOptions(null, null, true, OnBadRecord.REJECT, null, Map.of());
}
