package dev.tidemark.source.file;

import dev.tidemark.common.Counts;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.correct.FileInput;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.ChangeBatch;
import dev.tidemark.source.ChangeBatcher;
import dev.tidemark.source.ChangeSource;
import dev.tidemark.source.ReadCounters;
import dev.tidemark.source.Signal;
import dev.tidemark.supervisor.TableAttempt;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.util.Collector;

/** Reads and decodes a whole file when its single input arrives. */
public final class FileReading extends RichFlatMapFunction<Long, byte[]> {
  private static final long serialVersionUID = 1L;

  private final JobPlan plan;
  private final FileInput input;

  private FileReading(JobPlan plan, FileInput input) {
    this.plan = plan;
    this.input = input;
  }

  public static ChangeSource of(FileInput input) {
    return (env, plan) ->
        env.fromSequence(0, 0)
            .setParallelism(1)
            .uid("tidemark-start")
            .flatMap(new FileReading(plan, input), ChangeBatch.TYPE)
            .setParallelism(1)
            .name("read")
            .uid("tidemark-read-file");
  }

  @Override
  public void flatMap(Long start, Collector<byte[]> out) {
    String name = input.file().name();
    TableAttempt attempt = new TableAttempt(name, plan.routing().table(name).name(), 0);
    try {
      ChangeBatcher batcher =
          new ChangeBatcher(
              plan, attempt, 0, new ReadCounters(getRuntimeContext().getMetricGroup()));
      input.forEach(
          record -> {
            if (input.edits().leavesOut(record)) {
              batcher.leaveOut(
                  input.edits().stale().contains((int) record.offset())
                      ? Counts.Kind.SKIPPED
                      : Counts.Kind.UNCHANGED);
            } else {
              batcher.decode(record);
            }
            if (batcher.isFull()) {
              batcher.flush(null, out::collect);
            }
            return true;
          });
      batcher.flush(null, out::collect);
    } catch (TidemarkException e) {
      out.collect(ChangeBatch.of(attempt, new Signal.Failed(plan.isolate(attempt, e, true)), 0));
    }
  }

  @Override
  public void close() {
    plan.lake().close();
  }
}
