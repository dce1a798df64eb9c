package dev.tidemark.source.database;

import static java.util.Objects.requireNonNull;

import dev.tidemark.plan.JobPlan;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * One task of the source. Each hosts some lanes, and the first reads the log too. Only that one
 * emits anything, since a load's rows are kept aside until it is whole.
 */
final class LaneReader implements SourceReader<byte[], SourceSplit> {
  private static final Duration TICK = Duration.ofMillis(50);

  private final JobPlan plan;
  private final DatabaseInput input;
  private final SourceReaderContext context;
  private final Inbox inbox = new Inbox();
  private final Map<Integer, Lane> lanes = new HashMap<>();
  private final @Nullable DatabaseReader log;

  /** The errands that are under way, and that someone still wants. */
  private final Set<Long> wanted = new HashSet<>();

  private boolean ended;

  LaneReader(JobPlan plan, DatabaseInput input, SourceReaderContext context) {
    this.plan = plan;
    this.input = input;
    this.context = context;
    log = context.getIndexOfSubtask() == 0 ? new DatabaseReader(plan, input, context, inbox) : null;
  }

  @Override
  public InputStatus pollNext(ReaderOutput<byte[]> output) throws InterruptedException {
    if (log == null) {
      inbox.run();
      return ended ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
    }
    InputStatus status = log.poll(output::collect);
    if (status == InputStatus.END_OF_INPUT) {
      context.sendSourceEventToCoordinator(new Mail.Finished());
    }
    return status;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return log == null
        ? inbox.whenFilled()
        : inbox.whenFilled().completeOnTimeout(null, TICK.toMillis(), TimeUnit.MILLISECONDS);
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    if (event instanceof Mail.Order order) {
      run(order);
    } else if (event instanceof Mail.Withdrawal withdrawal) {
      if (wanted.remove(withdrawal.ticket())) {
        lane(withdrawal.lane()).withdraw(withdrawal.ticket());
      }
    } else if (event instanceof Mail.Finished) {
      inbox.post(() -> ended = true);
    } else {
      inbox.post(() -> requireNonNull(log).hear(event));
    }
  }

  private Lane lane(int number) {
    return lanes.computeIfAbsent(number, unused -> new Lane(plan, input, number));
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void run(Mail.Order order) {
    wanted.add(order.ticket());
    lane(order.lane())
        .run(order.ticket(), order.errand())
        .whenComplete((answer, failure) -> inbox.post(() -> reply(order, answer, failure)));
  }

  private void reply(Mail.Order order, @Nullable Answer answer, @Nullable Throwable failure) {
    boolean isWanted = wanted.remove(order.ticket());
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    if (cause instanceof Error error) {
      throw error;
    }
    context.sendSourceEventToCoordinator(
        new Mail.Reply(
            order.ticket(),
            answer != null
                ? answer
                : isWanted
                    ? Answer.of(
                        (RuntimeException) requireNonNull(cause),
                        plan,
                        order.errand().target().attempt())
                    : new Answer.Later(false)));
  }

  @Override
  public List<SourceSplit> snapshotState(long checkpointId) {
    if (log != null) {
      log.checkpoint();
    }
    return List.of();
  }

  @Override
  public void start() {}

  @Override
  public void addSplits(List<SourceSplit> splits) {}

  @Override
  public void notifyNoMoreSplits() {}

  @Override
  public void close() {
    IOUtils.closeQuietly(log);
    lanes.values().forEach(Lane::close);
    plan.lake().close();
  }
}
