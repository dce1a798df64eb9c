package dev.tidemark.engine;

import dev.tidemark.job.Totals;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.database.Connector;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.client.JobCancellationException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/** The cluster that {@code flink run} or application mode has started this program for. */
public final class ClusterEngine implements Engine {
  @Override
  public Map<String, String> settings() {
    return ((Configuration) StreamExecutionEnvironment.getExecutionEnvironment().getConfiguration())
        .toMap();
  }

  @Override
  public Outcome run(
      JobPlan plan, Configuration jobSettings, Consumer<StreamExecutionEnvironment> pipeline) {
    if (plan.readsDatabase()) {
      addDatabaseJar(jobSettings);
    }
    StreamExecutionEnvironment env =
        StreamExecutionEnvironment.getExecutionEnvironment(jobSettings);
    pipeline.accept(env);
    String jobId = "";
    try {
      JobClient job = env.executeAsync(Engine.jobName(plan));
      jobId = job.getJobID().toString();
      if (!env.getConfiguration().get(DeploymentOptions.ATTACHED)) {
        return new Outcome(Outcome.Ending.DETACHED, jobId, Map.of(), List.of());
      }
      Map<String, Object> results = job.getJobExecutionResult().get().getAllAccumulatorResults();
      return new Outcome(
          Outcome.Ending.FINISHED, jobId, Totals.of(results), Totals.paused(results));
    } catch (Exception e) {
      if (ExceptionUtils.findThrowable(e, JobCancellationException.class).isPresent()) {
        return new Outcome(Outcome.Ending.STOPPED, jobId, Map.of(), List.of());
      }
      throw Outcome.explain(e);
    }
  }

  @Override
  public void close() {}

  /** Ships the second jar with the job, if it lies beside the first. */
  private void addDatabaseJar(Configuration jobSettings) {
    List<String> jars =
        Configuration.fromMap(settings()).getOptional(PipelineOptions.JARS).orElse(List.of());
    jars.stream()
        .map(URI::create)
        .filter(jar -> "file".equals(jar.getScheme()))
        .map(jar -> Path.of(jar).resolveSibling(Connector.JAR))
        .filter(Files::exists)
        .findFirst()
        .ifPresent(
            second ->
                jobSettings.set(
                    PipelineOptions.JARS,
                    Stream.concat(jars.stream(), Stream.of(second.toUri().toString())).toList()));
  }
}
