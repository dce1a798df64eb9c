package dev.tidemark.job;

import dev.tidemark.alter.Alter;
import dev.tidemark.alter.Alteration;
import dev.tidemark.commit.Commits;
import dev.tidemark.commit.Committable;
import dev.tidemark.commit.LeaseKeeper;
import dev.tidemark.commit.Problem;
import dev.tidemark.commit.TableCommitter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.Question;
import dev.tidemark.common.Question.Course;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.feed.Backlog;
import dev.tidemark.history.HistoryStart;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.Feedback;
import dev.tidemark.source.Signal;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.supervisor.TableFailure;
import dev.tidemark.table.Deletes;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.TableSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.flink.metrics.MetricGroup;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One feed's table as the committer sees it: its newest attempt, and whether it is paused. Only
 * {@link #commit} runs on a thread of the pool, and nothing else is called meanwhile.
 */
final class CommittedTable {
  private static final Logger LOG = LoggerFactory.getLogger(CommittedTable.class);
  private static final int FAILURES_BEFORE_A_PAUSE = 3;

  /** An attempt that has nothing to read counts as mended once it has lasted this long. */
  private static final Duration PROBATION = Duration.ofSeconds(3);

  private final JobPlan plan;
  private final Backlog backlog;
  private final LeaseKeeper leases;
  private final TableMetrics metrics;
  private final Consumer<Feedback.Ended> feedback;
  private final List<Committable> due = new ArrayList<>();
  private final List<Signal.PartitionEnd> ends = new ArrayList<>();
  private TableAttempt attempt;
  private HeldCommit held = new HeldCommit();
  private boolean over;
  private @Nullable TableCommitter committer;
  private Counts total = new Counts();
  private @Nullable TableFailure failure;
  private @Nullable Problem problem;
  private boolean noted;
  private int failures;
  private Instant since = Instant.now();

  CommittedTable(
      JobPlan plan,
      Backlog backlog,
      TableAttempt attempt,
      LeaseKeeper leases,
      MetricGroup operator,
      Consumer<Feedback.Ended> feedback) {
    this.plan = plan;
    this.backlog = backlog;
    this.attempt = attempt;
    this.leases = leases;
    this.feedback = feedback;
    this.metrics =
        new TableMetrics(JobPlan.metrics(operator, attempt.table()), leases::checkpointMillis);
  }

  TableAttempt attempt() {
    return attempt;
  }

  Counts total() {
    return total;
  }

  /** Null unless it is paused. */
  @Nullable Problem problem() {
    return problem;
  }

  boolean isOver() {
    return over;
  }

  boolean mayPass() {
    return over && failure != null && failure.sort() == TableFailure.Sort.PASSING;
  }

  /** Whether the next checkpoint has to visit it. */
  boolean hasWork() {
    return !over && (!due.isEmpty() || !ends.isEmpty() || noted);
  }

  /**
   * Whether a report of this attempt counts. A newer one displaces all that is held of the last.
   */
  boolean accepts(TableAttempt from) {
    if (from.number() > attempt.number()) {
      drop();
      attempt = from;
      over = false;
    }
    return !over && from.number() == attempt.number();
  }

  /** Takes a report whose checkpoint is complete. */
  void add(TaskReport report) {
    if (report.written() != null) {
      due.add(report.written());
      held.add(report.written());
    }
    if (report.signal() instanceof Signal.PartitionEnd end
        && (end.failure() != null || plan.mode() == JobPlan.Mode.STREAM)) {
      ends.add(end);
    }
  }

  /** Takes the table's lease, and reads what it holds. */
  TableCommitter open() {
    if (committer == null) {
      TableSpec spec = plan.spec(attempt);
      committer =
          new TableCommitter(
              plan.lake(), spec, leases, plan.properties(), plan.mode() == JobPlan.Mode.REPLAY);
      if (spec.deletes() == Deletes.POSITION) {
        Maintenance.convertDeletes(plan.lake(), spec.name());
      }
      Optional.ofNullable(plan.lake().find(spec.name()))
          .ifPresent(table -> HistoryStart.run(plan.lake(), spec, table));
      noted =
          plan.mode() != JobPlan.Mode.FILE
              && (problem != null || Problem.read(plan.lake(), spec.name()).isPresent());
      since = Instant.now();
    }
    return committer;
  }

  /**
   * Commits what is due, or only looks for other writers. Returns the tables that got new files.
   */
  List<String> commit(long checkpoint, boolean last) {
    TableCommitter open = open();
    Question question = held.question(plan.lake(), plan.spec(attempt));
    if (question != null && isHeldBy(question, last)) {
      return List.of();
    }
    TableCommitter.Result result = open.commit(checkpoint, due);
    // What is still due when an attempt ends is deleted, so nothing may fail before this.
    List<Committable> committed = List.copyOf(due);
    due.clear();
    metrics.committed(committed, result);
    total = Counts.of(open.total().byLabel());
    Totals.warnings(attempt.table(), result.counts()).forEach(LOG::warn);
    boolean moved = result.counts().get(Kind.EVENTS) > 0;
    failures = moved ? 0 : failures;
    if (!ends.isEmpty()
        && (last
            || (plan.mode() == JobPlan.Mode.STREAM
                && ends.size() == ends.get(0).partitions()
                && !open.isAhead()))) {
      end(cutShortBy(), true);
    } else if (noted
        && ends.isEmpty()
        && (last || moved || Instant.now().isAfter(since.plus(PROBATION)))) {
      Problem.clear(plan.lake(), attempt.table());
      noted = false;
      failures = 0;
      show(null);
    }
    return result.written();
  }

  private @Nullable TableFailure cutShortBy() {
    return ends.stream()
        .map(Signal.PartitionEnd::failure)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** Acts on the question once it counts. Returns whether the commit has to wait, or is off. */
  private boolean isHeldBy(Question question, boolean last) {
    boolean streams = plan.mode() == JobPlan.Mode.STREAM;
    boolean ended = streams ? !ends.isEmpty() && ends.size() == ends.get(0).partitions() : last;
    if (ended && question.course() == Course.MERGES) {
      // The merge has taken the end of its input for the end of the topic.
      boolean whole = !streams && cutShortBy() == null;
      if (!whole) {
        end(cutShortBy(), true);
      }
      return !whole;
    }
    if (!ended && !held.isDue(question, attempt.feed(), streams ? backlog : null)) {
      return true;
    }
    Table table = plan.lake().load(attempt.table());
    if (!Mirror.of(table).news(question.properties()).isEmpty()) {
      Commits.apply(table, MirrorEdit.of(question.properties())::applyTo);
    }
    if (question.course() == Course.ALTERS) {
      LOG.warn("{}: {} Going on, as --accept asks.", attempt.table(), question.message());
      new Alter(plan.lake(), attempt.table(), Alteration.of(question.alteration())).run(false);
      throw FencingToken.overtaken(attempt.table());
    }
    if (question.course() != Course.MERGES) {
      throw TidemarkException.asking(question);
    }
    return true;
  }

  /** Ends the attempt, and commits nothing more of it. */
  void fail(TableFailure cause) {
    end(cause, plan.mode() != JobPlan.Mode.STREAM);
  }

  /** {@code last} is whether no further attempt follows by itself. */
  private void end(@Nullable TableFailure cause, boolean last) {
    drop();
    over = true;
    failure = cause;
    failures += cause != null && cause.sort() == TableFailure.Sort.PASSING ? 1 : 0;
    feedback.accept(new Feedback.Ended(attempt, cause, failures));
    if (cause == null) {
      return;
    }
    boolean pauses =
        last
            || switch (cause.sort()) {
              case STREAM, LASTING -> true;
              case PASSING -> failures >= FAILURES_BEFORE_A_PAUSE;
              case RECORD, ALTERED -> false;
            };
    if (pauses) {
      Problem found = cause.problem(attempt, true);
      found.store(plan.lake(), plan.spec(attempt));
      show(found);
    } else {
      LOG.info("{} starts again from its last commit: {}", attempt.table(), cause.message());
    }
  }

  private void show(@Nullable Problem now) {
    String before = problem == null ? null : problem.message();
    problem = now;
    metrics.setPaused(now != null);
    if (!Objects.equals(before, now == null ? null : now.message())) {
      LOG.warn(
          "{}",
          now == null
              ? attempt.table() + " goes on."
              : String.join("\n", now.describe(plan.remedies())));
      Totals.tell(plan.runId(), listener -> listener.paused(attempt.table(), now));
    }
  }

  private void drop() {
    if (committer != null) {
      committer.discard(due);
    }
    due.clear();
    ends.clear();
    held = new HeldCommit();
    committer = null;
  }
}
