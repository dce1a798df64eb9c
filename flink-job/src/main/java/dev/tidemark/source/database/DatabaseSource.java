package dev.tidemark.source.database;

import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.Feedback;
import dev.tidemark.source.StatelessSource;
import dev.tidemark.supervisor.Ended;
import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;

/** A log is one stream, so one reader does everything. The enumerator only carries messages. */
record DatabaseSource(JobPlan plan, DatabaseInput input) implements StatelessSource<SourceSplit> {
  private static final long TICK_MILLIS = 250;

  /** From the committer to the reader. */
  record AttemptEnded(Ended ended) implements SourceEvent {}

  /** From the reader to the committer: why the database cannot be read, or null once it can. */
  record Trouble(@Nullable String message) implements SourceEvent {}

  @Override
  public Class<SourceSplit> splitType() {
    return SourceSplit.class;
  }

  @Override
  public SourceReader<byte[], SourceSplit> createReader(SourceReaderContext context) {
    return new DatabaseReader(plan, input, context);
  }

  @Override
  public SplitEnumerator<SourceSplit, String> createEnumerator(
      SplitEnumeratorContext<SourceSplit> context) {
    return new Relay(new Feedback(plan.runId()), context);
  }

  private record Relay(Feedback feedback, SplitEnumeratorContext<SourceSplit> context)
      implements SplitEnumerator<SourceSplit, String> {
    @Override
    public void start() {
      context.callAsync(
          () -> true,
          (tick, failure) -> {
            for (Ended ended = feedback.poll(); ended != null; ended = feedback.poll()) {
              if (!context.registeredReaders().isEmpty()) {
                context.sendEventToSourceReader(0, new AttemptEnded(ended));
              }
            }
          },
          TICK_MILLIS,
          TICK_MILLIS);
    }

    @Override
    public void handleSourceEvent(int subtask, SourceEvent event) {
      feedback.setError(((Trouble) event).message());
    }

    @Override
    public void addReader(int subtask) {
      feedback.setError(null);
    }

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {}

    @Override
    public void addSplitsBack(List<SourceSplit> splits, int subtask) {}

    @Override
    public String snapshotState(long checkpointId) {
      return "";
    }

    @Override
    public void close() {
      feedback.close();
    }
  }
}
