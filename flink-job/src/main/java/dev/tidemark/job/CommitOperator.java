package dev.tidemark.job;

import dev.tidemark.feed.Backlog;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.plan.Serialization;
import dev.tidemark.source.Feedback;
import java.time.InstantSource;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Drives the {@link JobCommitter} by Flink's checkpoints and the end of the input. Emits the name
 * of each table that maintenance should look at.
 */
final class CommitOperator extends AbstractStreamOperator<String>
    implements OneInputStreamOperator<byte[], String>, BoundedOneInput {
  private static final long serialVersionUID = 1L;
  private static final int RESTARTS_OF_A_BOUNDED_JOB = 2;

  private final JobPlan plan;
  private final Backlog backlog;
  private transient JobCommitter committer;
  private transient boolean ended;

  CommitOperator(JobPlan plan, Backlog backlog) {
    this.backlog = backlog;
    this.plan = plan;
  }

  @Override
  public void open() throws Exception {
    super.open();
    committer =
        new JobCommitter(
            plan,
            backlog,
            getMetricGroup(),
            InstantSource.system(),
            told ->
                Feedback.exchange(
                    getRuntimeContext().getGlobalAggregateManager(), plan.runId(), told),
            (table, total) -> Totals.publish(getRuntimeContext(), plan.runId(), table, total));
    committer.open();
  }

  @Override
  public void processElement(StreamRecord<byte[]> element) {
    committer.add(Serialization.decode(element.getValue(), TaskReport.class));
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    committer.seal(context.getCheckpointId());
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    if (!ended) {
      commitUpTo(checkpointId);
    }
  }

  @Override
  public void endInput() throws InterruptedException {
    ended = true;
    committer.seal(Long.MAX_VALUE);
    commitUpTo(Long.MAX_VALUE);
    if (plan.mode() != JobPlan.Mode.STREAM) {
      int restarts = getContainingTask().getEnvironment().getTaskInfo().getAttemptNumber();
      Totals.publishPaused(
          getRuntimeContext(), committer.finish(restarts < RESTARTS_OF_A_BOUNDED_JOB));
    }
  }

  private void commitUpTo(long checkpointId) throws InterruptedException {
    committer
        .commitUpTo(checkpointId, ended)
        .forEach(name -> output.collect(new StreamRecord<>(name)));
  }

  @Override
  public void close() throws Exception {
    if (committer != null) {
      committer.close();
    }
    plan.lake().close();
    super.close();
  }
}
