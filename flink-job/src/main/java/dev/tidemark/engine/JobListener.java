package dev.tidemark.engine;

import dev.tidemark.commit.LoadProgress;
import dev.tidemark.commit.Problem;
import dev.tidemark.common.Counts;
import dev.tidemark.job.Totals;
import dev.tidemark.plan.JobNews;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.print.Console;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.flink.api.common.JobExecutionResult;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what an embedded job says of its tables, and passes the news on to the person who started
 * it.
 */
final class JobListener implements JobNews.Listener {
  private final JobPlan plan;
  private final Console console;
  private final Map<String, Counts> totals = new ConcurrentSkipListMap<>();
  private final Map<String, Problem> paused = new ConcurrentSkipListMap<>();

  JobListener(JobPlan plan, Console console) {
    this.plan = plan;
    this.console = console;
  }

  @Override
  public void total(String table, Counts total) {
    Counts before = totals.put(table, total);
    boolean news =
        total.get(Counts.Kind.EVENTS) > (before == null ? 0 : before.get(Counts.Kind.EVENTS));
    if (news) {
      console.endLoad(table);
    } else {
      // The load of an empty table ends without any counts.
      console.dropSilentLoads();
    }
    if (news && plan.mode() == JobPlan.Mode.STREAM) {
      console.say(table + ": " + total);
    } else if (news && before != null) {
      console.progress(() -> table + ": " + total);
    }
  }

  @Override
  public void paused(String table, @Nullable Problem problem) {
    paused.compute(table, (name, before) -> problem);
    if (problem != null) {
      console.endLoad(table);
    }
    if (plan.mode() == JobPlan.Mode.STREAM) {
      console.sayLines(
          problem == null ? List.of(table + " goes on.") : problem.describe(plan.remedies()));
    }
  }

  @Override
  public void loading(String table, LoadProgress progress) {
    console.loading(table, progress);
  }

  @Override
  public void notice(String text) {
    console.say(text);
  }

  /** A job that has finished has the last word on what is paused. */
  Outcome outcome(String jobId, @Nullable JobExecutionResult finished) {
    return finished == null
        ? new Outcome(Outcome.Ending.STOPPED, jobId, totals, List.copyOf(paused.values()))
        : new Outcome(
            Outcome.Ending.FINISHED,
            jobId,
            totals,
            Totals.paused(finished.getAllAccumulatorResults()));
  }
}
