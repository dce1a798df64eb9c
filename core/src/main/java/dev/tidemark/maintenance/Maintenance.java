package dev.tidemark.maintenance;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.common.Patience;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.history.HistoryRetention;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.TableOpener;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.util.Tasks;
import org.apache.iceberg.util.ThreadPools;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Maintenance on demand. Safe beside a running job, its maintenance, and other engines. */
public final class Maintenance {
  private static final Logger LOG = LoggerFactory.getLogger(Maintenance.class);
  private static final int ATTEMPTS = 10;

  /** Each has a row group of its own on the heap. */
  private static final int WORKERS = Math.min(4, Runtime.getRuntime().availableProcessors());

  private Maintenance() {}

  /**
   * Does all that is due. Unless another writer is at work, no equality delete is left in the
   * current snapshot and a second call writes nothing.
   */
  public static MaintenanceResult runNow(Table table) {
    table.refresh();
    HistoryRetention.run(table, Instant.now());
    MaintenanceSettings settings = Mirror.of(table).maintenance();
    return work(table, () -> RoundPlan.tasks(table, settings, WORKERS)).plus(cleanUp(table, true));
  }

  /**
   * Leaves a table and its companions with only the delete files that every engine reads. It takes
   * one snapshot a table, and moves no row.
   */
  public static void convertDeletes(TableOpener lake, String name) {
    for (Table table : Companions.existing(lake, name).values()) {
      MaintenanceResult result = work(table, () -> RoundPlan.conversion(table));
      if (!result.didNothing()) {
        LOG.info("Converted the deletes of {}: {}", table.name(), result);
      }
    }
  }

  /** {@link #runNow} for a table and for those of its companions that exist, by their names. */
  public static Map<String, MaintenanceResult> runWithCompanions(TableOpener lake, String name) {
    Map<String, MaintenanceResult> results = new LinkedHashMap<>();
    for (String member : Companions.toMaintain(lake, name)) {
      Table table = lake.find(member);
      if (table != null) {
        results.put(member, runNow(table));
      }
    }
    return results;
  }

  /** Expires snapshots and, if asked, looks for orphans. */
  public static MaintenanceResult cleanUp(Table table, boolean orphans) {
    MaintenanceSettings settings = Mirror.of(table).maintenance();
    CatalogService service = CatalogService.of(table);
    if (!settings.mayDeleteFiles() || service == CatalogService.UNITY) {
      return MaintenanceResult.NOTHING;
    }
    long now = System.currentTimeMillis();
    if (service == CatalogService.S3_TABLES) {
      // It removes the files itself, but would keep more snapshots than it allows a table's
      // metadata to hold.
      return MaintenanceResult.cleanup(
          Expiry.expire(table, before -> Retention.withoutTags(before, now)).size(), 0, 0);
    }
    MaintenanceResult result = Expiry.run(table, now);
    return orphans ? result.plus(Orphans.remove(table, now - settings.orphanAge())) : result;
  }

  private static MaintenanceResult work(Table table, Supplier<List<RewriteTask>> plan) {
    List<MaintenanceResult> done = new ArrayList<>();
    try {
      return Patience.tries(ATTEMPTS)
          .despite(ConcurrentCommitException.class::isInstance, () -> rounds(table, plan, done));
    } catch (ConcurrentCommitException e) {
      throw TidemarkException.failed(
          ("Could not compact %s in %d attempts: %s. No row was changed. Try again when fewer"
                  + " writers are at work.")
              .formatted(table.name(), ATTEMPTS, e.getMessage()),
          e);
    }
  }

  /** Adds each round to {@code done}, and returns the sum of all that are there. */
  private static MaintenanceResult rounds(
      Table table, Supplier<List<RewriteTask>> plan, List<MaintenanceResult> done) {
    String token = FencingToken.of(table);
    Snapshot start = table.currentSnapshot();
    try {
      for (List<RewriteTask> tasks = plan.get(); !tasks.isEmpty(); tasks = plan.get()) {
        MaintenanceResult round = RoundCommit.commit(table, tasks.get(0), rewrite(table, tasks));
        done.add(round);
        table.refresh();
        start = table.currentSnapshot();
        // A merge can fill the next tier. But beside a writer there would always be more to do.
        if (round.didNothing() || !token.equals(FencingToken.of(table))) {
          break;
        }
      }
      return done.stream().reduce(MaintenanceResult.NOTHING, MaintenanceResult::plus);
    } catch (ConcurrentCommitException | NotFoundException e) {
      table.refresh();
      if (e instanceof NotFoundException && table.snapshot(start.snapshotId()) != null) {
        throw e;
      }
      LOG.info("Maintenance of {} was overtaken: {}", table.name(), e.getMessage());
      throw new ConcurrentCommitException(String.valueOf(e.getMessage()));
    }
  }

  private static RewriteResult rewrite(Table table, List<RewriteTask> tasks) {
    Queue<RewriteResult> parts = new ConcurrentLinkedQueue<>();
    Tasks.foreach(tasks)
        .executeWith(tasks.size() > 1 ? ThreadPools.getWorkerPool() : null)
        .run(task -> parts.add(RewriteWorker.work(table, task)));
    RewriteResult all = RewriteResult.none();
    parts.forEach(all::addAll);
    return all;
  }
}
