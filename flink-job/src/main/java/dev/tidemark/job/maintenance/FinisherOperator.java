package dev.tidemark.job.maintenance;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.job.maintenance.Messages.Report;
import dev.tidemark.job.maintenance.Messages.Round;
import dev.tidemark.maintenance.LastRound;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.maintenance.MaintenanceResult;
import dev.tidemark.maintenance.RewriteResult;
import dev.tidemark.maintenance.RewriteTask;
import dev.tidemark.maintenance.RoundCommit;
import dev.tidemark.plan.Serialization;
import dev.tidemark.table.TableOpener;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gathers a round's reports, commits them, cleans up, and records how the round ended. */
final class FinisherOperator extends BackgroundOperator<byte[]> {
  private static final long serialVersionUID = 1L;
  private static final Logger LOGGER = LoggerFactory.getLogger(FinisherOperator.class);
  private static final Duration RETRY_WAIT = Duration.ofSeconds(5);

  private transient Map<String, List<Report>> gathering = new HashMap<>();

  FinisherOperator(TableOpener opener) {
    super(opener);
  }

  @Override
  public void open() throws Exception {
    super.open();
    gathering = new HashMap<>();
  }

  @Override
  void handle(byte[] message) {
    Report report = Serialization.decode(message, Report.class);
    Round round = report.order().round();
    List<Report> reports = gathering.computeIfAbsent(round.id(), id -> new ArrayList<>());
    reports.add(report);
    if (reports.size() < round.parts()) {
      return;
    }
    gathering.remove(round.id());
    String error =
        reports.stream()
            .map(Report::error)
            .filter(Objects::nonNull)
            .findAny()
            .orElse(round.error());
    boolean more = true;
    try {
      Table table = find(round.table());
      if (table != null && round.error() == null) {
        more = finish(table, round, reports);
      }
    } catch (ConcurrentCommitException e) {
      LOGGER.info("Maintenance of {} starts over: {}", round.table(), e.getMessage());
    } catch (RuntimeException | Error e) {
      error = failed(round.table(), e);
    }
    announce(round, more, error);
  }

  /** Returns whether another round has work, even without a new commit. */
  private boolean finish(Table table, Round round, List<Report> reports) {
    RewriteResult changes = RewriteResult.none();
    reports.stream().map(Report::changes).filter(Objects::nonNull).forEach(changes::addAll);
    RewriteTask task = reports.get(0).order().task();
    MaintenanceResult result = MaintenanceResult.NOTHING;
    boolean complete = reports.stream().allMatch(report -> report.changes() != null);
    if (!complete) {
      // The loose deletes can go only when every task has taken them in.
      changes.discard(table.io());
    } else if (task != null) {
      try {
        result = RoundCommit.commit(table, task, changes);
      } catch (ConcurrentCommitException e) {
        // Expiry still runs: a growing history would make each later attempt slower.
        LOGGER.info("A round on {} starts over: {}", round.table(), e.getMessage());
        complete = false;
      }
    }
    result = result.plus(Maintenance.cleanUp(table, round.orphans()));
    if (!result.didNothing()) {
      LOGGER.info("Maintained {}: {}", round.table(), result);
    }
    return !complete || result.dataFilesWritten() > 0;
  }

  /** The planner waits for this, so it is tried until it works. */
  private void announce(Round round, boolean more, @Nullable String error) {
    if (isStopped()) {
      return;
    }
    try {
      Table table = find(round.table());
      if (table != null) {
        new LastRound(round.id(), Instant.now(), more, error).write(table);
        return;
      }
    } catch (RuntimeException e) {
      failed(round.table(), e);
    }
    later(RETRY_WAIT, () -> announce(round, more, error));
  }
}
