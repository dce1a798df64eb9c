package dev.tidemark.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.OnBadRecord;
import dev.tidemark.plan.JobPlan;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.FallbackKey;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Flink renames its settings. So each guard is tried under every name that this version of Flink
 * knows.
 */
class FlinkSettingsTest {
  private static final List<String> DECLARED_IN =
      List.of(
          "configuration.CheckpointingOptions",
          "configuration.StateRecoveryOptions",
          "configuration.ExecutionOptions",
          "configuration.RestartStrategyOptions",
          "streaming.api.environment.ExecutionCheckpointingOptions",
          "runtime.jobgraph.SavepointConfigOptions");

  private static List<ConfigOption<?>> options(String field) throws ReflectiveOperationException {
    List<ConfigOption<?>> found = new ArrayList<>();
    for (String name : DECLARED_IN) {
      if (FlinkSettingsTest.class.getResource(
              "/org/apache/flink/" + name.replace('.', '/') + ".class")
          != null) {
        for (java.lang.reflect.Field each : Class.forName("org.apache.flink." + name).getFields()) {
          if (each.getName().matches(field)) {
            found.add((ConfigOption<?>) each.get(null));
          }
        }
      }
    }
    assertThat(found).as(field).isNotEmpty();
    return found;
  }

  private static List<String> names(String field) throws ReflectiveOperationException {
    return options(field).stream()
        .flatMap(
            option ->
                Stream.concat(
                    Stream.of(option.key()),
                    StreamSupport.stream(option.fallbackKeys().spliterator(), false)
                        .map(FallbackKey::getKey)))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "ENABLE_UNALIGNED, true",
    "CHECKPOINTING_(CONSISTENCY_)?MODE, AT_LEAST_ONCE",
    "MAX_CONCURRENT_CHECKPOINTS, 2",
    "APPROXIMATE_LOCAL_RECOVERY, true",
    "RUNTIME_MODE, BATCH"
  })
  void anUnsafeSettingIsRefusedFromTheClusterAndFromTheSettingsFile(String field, String value)
      throws Exception {
    for (String name : names(field)) {
      Map<String, String> unsafe = Map.of(name, value);
      assertThatThrownBy(() -> FlinkSettings.of(unsafe, RunOptions.DEFAULTS, JobPlan.Mode.STREAM))
          .hasMessageContaining(name);
      assertThatThrownBy(
              () ->
                  FlinkSettings.of(
                      Map.of(),
                      new RunOptions(null, null, true, OnBadRecord.REJECT, null, unsafe),
                      JobPlan.Mode.STREAM))
          .hasMessageContaining(name);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "CHECKPOINTING_INTERVAL, PT10S",
    "TOLERABLE_FAILURE_NUMBER, 1000",
    "RESTART_STRATEGY, fixed-delay",
    "SAVEPOINT_IGNORE_UNCLAIMED_STATE, true"
  })
  void flinkReadsWhatTidemarkSets(String field, String value) throws Exception {
    Configuration settings = FlinkSettings.of(Map.of(), RunOptions.DEFAULTS, JobPlan.Mode.ONCE);
    assertThat(options(field))
        .allSatisfy(option -> assertThat(settings.get(option)).hasToString(value));
  }
}
