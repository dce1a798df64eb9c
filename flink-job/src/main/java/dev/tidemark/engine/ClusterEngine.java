package dev.tidemark.engine;

import dev.tidemark.job.Totals;
import dev.tidemark.plan.JobPlan;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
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
}
