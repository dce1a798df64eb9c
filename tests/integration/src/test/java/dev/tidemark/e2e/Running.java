package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.engine.Interrupts;
import dev.tidemark.fixtures.Result;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.execution.ExecutionState;

/** A {@code run} in the background. Closing it is Ctrl-C. */
public final class Running implements AutoCloseable {
  private final CompletableFuture<Result> result;

  Running(Supplier<Result> command) {
    result = CompletableFuture.supplyAsync(command, work -> new Thread(work, "run").start());
    awaitRunning();
  }

  public void awaitRunning() {
    Tool.awaitThat(() -> assertThat(result.isDone() || allTasksRun()).isTrue());
  }

  private boolean allTasksRun() {
    Optional<JobID> id = jobId();
    return id.isPresent()
        && StreamSupport.stream(
                Tool.FLINK
                    .cluster()
                    .getArchivedExecutionGraph(id.get())
                    .join()
                    .getAllExecutionVertices()
                    .spliterator(),
                false)
            .map(task -> task.getExecutionState() == ExecutionState.RUNNING)
            .reduce(Boolean::logicalAnd)
            .orElse(false);
  }

  public Optional<JobID> jobId() {
    return Tool.FLINK.cluster().listJobs().join().stream()
        .filter(job -> !job.getJobState().isTerminalState())
        .map(JobStatusMessage::getJobId)
        .findFirst();
  }

  public boolean hasRestarted() {
    return Tool.FLINK
            .cluster()
            .getArchivedExecutionGraph(jobId().orElseThrow())
            .join()
            .getFailureInfo()
        != null;
  }

  /** Waits for the command to end by itself. */
  public Result ended() {
    return result.orTimeout(Tool.PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
  }

  public Result stop() {
    if (!result.isDone()) {
      Interrupts.request();
    }
    return ended();
  }

  @Override
  public void close() {
    stop();
  }
}
