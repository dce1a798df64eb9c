package dev.tidemark.job;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.Committable;
import dev.tidemark.commit.LeaseKeeper;
import dev.tidemark.commit.Problem;
import dev.tidemark.feed.Backlog;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.plan.Serialization;
import dev.tidemark.source.Feedback;
import dev.tidemark.source.Signal;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.table.Companions;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.ThreadFactoryBuilder;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.Uninterruptibles;
import org.jspecify.annotations.Nullable;

/**
 * Commits the reports that came before a barrier once its checkpoint completes, and all of them at
 * the end of the input. Emits the name of each table that maintenance should look at.
 */
final class CommitOperator extends AbstractStreamOperator<String>
    implements OneInputStreamOperator<byte[], String>, BoundedOneInput {
  private static final long serialVersionUID = 1L;
  private static final int THREADS = 8;
  private static final int RESTARTS_OF_A_BOUNDED_JOB = 2;

  /** Idle tables are looked at in turn for other writers, one in this time. */
  private static final Duration IDLE_LOOK = Duration.ofSeconds(2);

  private final JobPlan plan;
  private final Backlog backlog;
  private transient Map<String, CommittedTable> tables;
  private transient Deque<CommittedTable> idleTurns;
  private transient List<TaskReport> reports;
  private transient NavigableMap<Long, List<TaskReport>> beforeBarrier;
  private transient Queue<Feedback.Ended> endedAttempts;
  private transient Set<String> announced;
  private transient LeaseKeeper leases;
  private transient ExecutorService pool;
  private transient @Nullable String sourceError;
  private transient long idleLookedMillis;
  private transient boolean ended;

  CommitOperator(JobPlan plan, Backlog backlog) {
    this.backlog = backlog;
    this.plan = plan;
  }

  @Override
  public void open() throws Exception {
    super.open();
    tables = new TreeMap<>();
    idleTurns = new ArrayDeque<>();
    reports = new ArrayList<>();
    beforeBarrier = new TreeMap<>();
    endedAttempts = new ConcurrentLinkedQueue<>();
    announced = new HashSet<>();
    leases = new LeaseKeeper(plan.lease(), plan.routing().hasSeveralTables());
    pool =
        Executors.newFixedThreadPool(
            plan.routing().hasSeveralTables() ? THREADS : 1,
            new ThreadFactoryBuilder().setDaemon(true).setNameFormat("tidemark-commit-%d").build());
    idleLookedMillis = System.currentTimeMillis();
    plan.routing().named().forEach((feed, spec) -> table(new TableAttempt(feed, spec.name(), 0)));
    inParallel(tables.values(), CommittedTable::open);
  }

  private CommittedTable table(TableAttempt attempt) {
    return tables.computeIfAbsent(
        attempt.feed(),
        feed -> {
          CommittedTable table =
              new CommittedTable(
                  plan, backlog, attempt, leases, getMetricGroup(), endedAttempts::add);
          idleTurns.add(table);
          return table;
        });
  }

  @Override
  public void processElement(StreamRecord<byte[]> element) throws IOException {
    TaskReport report = Serialization.decode(element.getValue(), TaskReport.class);
    CommittedTable table = table(report.attempt());
    if (table.accepts(report.attempt())) {
      if (report.signal() instanceof Signal.Failed failed) {
        table.fail(failed.failure());
        exchange();
      } else {
        reports.add(report);
      }
    } else {
      discard(report);
    }
  }

  private void discard(TaskReport report) {
    Committable written = report.written();
    if (written != null) {
      written.discard(plan.lake(), report.attempt().table());
    }
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    seal(context.getCheckpointId());
  }

  private void seal(long checkpointId) {
    beforeBarrier.put(checkpointId, reports);
    reports = new ArrayList<>();
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    if (!ended) {
      commitUpTo(checkpointId, false);
    }
  }

  @Override
  public void endInput() throws Exception {
    seal(Long.MAX_VALUE);
    commitUpTo(Long.MAX_VALUE, true);
    ended = true;
    if (plan.mode() == JobPlan.Mode.STREAM) {
      return;
    }
    Optional<Problem> passing =
        tables.values().stream()
            .filter(CommittedTable::mayPass)
            .map(CommittedTable::problem)
            .filter(Objects::nonNull)
            .findFirst();
    if (passing.isPresent()
        && getContainingTask().getEnvironment().getTaskInfo().getAttemptNumber()
            < RESTARTS_OF_A_BOUNDED_JOB) {
      // The other tables have ended, so a restart gives only this one something to do.
      throw new IllegalStateException(passing.get().table() + ": " + passing.get().message());
    }
    if (plan.maintenance()) {
      inParallel(
          tables.values().stream().filter(table -> !table.isOver()).toList(),
          table -> Maintenance.runWithCompanions(plan.lake(), table.attempt().table()));
    }
    Totals.publishPaused(
        getRuntimeContext(),
        tables.values().stream().map(CommittedTable::problem).filter(Objects::nonNull).toList());
  }

  private void commitUpTo(long checkpointId, boolean last)
      throws IOException, InterruptedException {
    Map<Long, List<TaskReport>> due = beforeBarrier.headMap(checkpointId, true);
    for (TaskReport report : due.values().stream().flatMap(List::stream).toList()) {
      if (table(report.attempt()).accepts(report.attempt())) {
        table(report.attempt()).add(report);
      } else {
        discard(report);
      }
    }
    due.clear();
    exchange();
    Set<CommittedTable> idle = idleTablesInTurn();
    List<CommittedTable> visited =
        tables.values().stream()
            .filter(table -> table.hasWork() || (!table.isOver() && idle.contains(table)))
            .toList();
    Queue<String> written = new ConcurrentLinkedQueue<>();
    inParallel(visited, table -> written.addAll(table.commit(checkpointId, last)));
    leases.workedAt(System.currentTimeMillis());
    visited.forEach(
        table ->
            Totals.publish(
                getRuntimeContext(), plan.runId(), table.attempt().table(), table.total()));
    Set<String> toMaintain = new LinkedHashSet<>(written);
    idle.stream()
        .map(table -> table.attempt().table())
        .filter(announced::add)
        .forEach(name -> toMaintain.addAll(Companions.toMaintain(plan.lake(), name)));
    toMaintain.forEach(name -> output.collect(new StreamRecord<>(name)));
    if (!endedAttempts.isEmpty()) {
      exchange();
    }
  }

  private Set<CommittedTable> idleTablesInTurn() {
    long looks =
        plan.routing().hasSeveralTables()
            ? (System.currentTimeMillis() - idleLookedMillis) / IDLE_LOOK.toMillis()
            : 1;
    idleLookedMillis += looks * IDLE_LOOK.toMillis();
    Set<CommittedTable> chosen = new HashSet<>();
    while (chosen.size() < Math.min(looks, idleTurns.size())) {
      chosen.add(idleTurns.element());
      idleTurns.add(idleTurns.remove());
    }
    return chosen;
  }

  private void exchange() throws IOException {
    List<Feedback.Ended> told = List.copyOf(endedAttempts);
    endedAttempts.clear();
    Feedback.News news =
        Feedback.exchange(getRuntimeContext().getGlobalAggregateManager(), plan.runId(), told);
    for (Feedback.Ended refused : news.notStarted()) {
      if (table(refused.attempt()).accepts(refused.attempt())) {
        table(refused.attempt()).fail(requireNonNull(refused.failure()));
      }
    }
    if (!Objects.equals(sourceError, news.error())) {
      sourceError = news.error();
      leases.setSourceError(sourceError);
      String text =
          sourceError == null
              ? "The source answers again."
              : "warning: " + sourceError + " The job keeps trying.";
      Totals.tell(plan.runId(), listener -> listener.notice(text));
    }
  }

  /** Waits for all of them. A table whose work fails ends its attempt. */
  private void inParallel(Collection<CommittedTable> chosen, Consumer<CommittedTable> work)
      throws InterruptedException {
    Map<CommittedTable, Future<?>> running = new LinkedHashMap<>();
    chosen.forEach(table -> running.put(table, pool.submit(() -> work.accept(table))));
    for (Map.Entry<CommittedTable, Future<?>> each : running.entrySet()) {
      try {
        each.getValue().get();
      } catch (ExecutionException e) {
        if (!(e.getCause() instanceof RuntimeException failure)) {
          throw (Error) requireNonNull(e.getCause());
        }
        each.getKey().fail(plan.isolate(each.getKey().attempt(), failure, false));
      }
    }
  }

  @Override
  public void close() throws Exception {
    if (pool != null) {
      pool.shutdownNow();
      // The next start must not meet a commit of this one.
      var unused = Uninterruptibles.awaitTerminationUninterruptibly(pool, Duration.ofSeconds(20));
      leases.close();
    }
    plan.lake().close();
    super.close();
  }
}
