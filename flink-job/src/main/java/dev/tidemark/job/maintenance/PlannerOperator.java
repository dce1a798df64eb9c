package dev.tidemark.job.maintenance;

import dev.tidemark.history.HistoryRetention;
import dev.tidemark.job.maintenance.Messages.Order;
import dev.tidemark.job.maintenance.Messages.Round;
import dev.tidemark.maintenance.LastRound;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.maintenance.RewriteTask;
import dev.tidemark.maintenance.RoundPlan;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.plan.Serialization;
import dev.tidemark.table.TableOpener;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** Hears of commits, starts one round at a time for each table, and waits for its end. */
final class PlannerOperator extends BackgroundOperator<String> {
  private static final long serialVersionUID = 1L;
  private static final Duration TICK = Duration.ofMillis(100);
  private static final long ORPHAN_INTERVAL = Duration.ofHours(6).toMillis();

  /** In case a round's end is never heard of. Two rounds at once are wasteful, but safe. */
  private static final long ROUND_TIMEOUT = Duration.ofHours(2).toMillis();

  private final int workers;
  private transient Map<String, Watch> watches = new HashMap<>();

  PlannerOperator(TableOpener opener, int workers) {
    super(opener);
    this.workers = workers;
  }

  @Override
  public void open() throws Exception {
    super.open();
    watches = new HashMap<>();
    later(TICK, this::tick);
  }

  @Override
  void handle(String table) {
    Watch watch = watches.get(table);
    if (watch != null) {
      watch.scheduler.committed(now());
      return;
    }
    Watch met = new Watch(table);
    watches.put(table, met);
    onTaskThread(
        () -> {
          MetricGroup group = JobPlan.metrics(getMetricGroup(), table);
          group.counter("maintenance_rounds", met.rounds);
          group.counter("maintenance_failures", met.failures);
        });
    Table found = find(table);
    if (found != null) {
      met.scheduler.configure(Mirror.of(found).maintenance());
    }
  }

  private void tick() {
    later(TICK, this::tick);
    watches.values().forEach(Watch::advance);
  }

  private static long now() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }

  private record Running(Table table, String id, long since) {}

  private final class Watch {
    private final String name;
    private final RoundScheduler scheduler = new RoundScheduler(now());
    private final Counter rounds = new ThreadSafeSimpleCounter();
    private final Counter failures = new ThreadSafeSimpleCounter();
    private @Nullable Running running;
    private long nextLook;
    private long nextOrphanSearch = now();

    Watch(String name) {
      this.name = name;
    }

    void advance() {
      try {
        if (running != null) {
          lookForEnd(running);
        } else if (scheduler.isDue(now())) {
          start();
        }
      } catch (RuntimeException | Error e) {
        recordFailure(failed(name, e));
        ended(true, true);
      }
    }

    private void recordFailure(String error) {
      try {
        Optional.ofNullable(find(name))
            .ifPresent(new LastRound("", Instant.now(), true, error)::write);
      } catch (RuntimeException e) {
        failed(name, e);
      }
    }

    private void start() {
      long now = now();
      scheduler.started(now);
      Table table = find(name);
      if (table == null) {
        scheduler.ended(now, false, false);
        return;
      }
      List<RewriteTask> tasks = List.of();
      String error = null;
      try {
        MaintenanceSettings settings = Mirror.of(table).maintenance();
        scheduler.configure(settings);
        HistoryRetention.run(table, Instant.now());
        tasks = RoundPlan.tasks(table, settings, workers);
      } catch (RuntimeException e) {
        // Sent on like any round, so that the finisher records it.
        error = failed(name, e);
      }
      boolean orphans = now >= nextOrphanSearch;
      if (orphans) {
        nextOrphanSearch = now + ORPHAN_INTERVAL;
      }
      if (tasks.isEmpty()
          && error == null
          && LastRound.read(table).map(LastRound::error).isEmpty()) {
        // With nothing to rewrite and no error to take back, an idle table gets no file.
        Maintenance.cleanUp(table, orphans);
        ended(false, false);
        return;
      }
      Round round =
          new Round(name, UUID.randomUUID().toString(), Math.max(1, tasks.size()), orphans, error);
      running = new Running(table, round.id(), now);
      nextLook = now;
      if (tasks.isEmpty()) {
        emit(Serialization.encode(new Order(round, null)));
      }
      tasks.forEach(task -> emit(Serialization.encode(new Order(round, task))));
    }

    private void lookForEnd(Running round) {
      long now = now();
      if (now < nextLook) {
        return;
      }
      long elapsed = now - round.since();
      nextLook = now + Math.min(elapsed / 10, Duration.ofSeconds(10).toMillis());
      Optional<LastRound> end =
          LastRound.read(round.table()).filter(r -> r.id().equals(round.id()));
      if (end.isPresent()) {
        ended(end.get().more(), end.get().error() != null);
      } else if (elapsed > ROUND_TIMEOUT) {
        scheduler.started(now);
        ended(true, true);
      }
    }

    private void ended(boolean more, boolean failed) {
      running = null;
      scheduler.ended(now(), more, failed);
      rounds.inc();
      if (failed) {
        failures.inc();
      }
    }
  }
}
