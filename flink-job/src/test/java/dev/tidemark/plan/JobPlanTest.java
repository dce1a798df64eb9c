package dev.tidemark.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.commit.Hold;
import dev.tidemark.commit.Problem;
import dev.tidemark.common.Question;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.feed.Routing;
import dev.tidemark.supervisor.Mirrors;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.supervisor.TableFailure;
import dev.tidemark.supervisor.TableFailure.Sort;
import dev.tidemark.table.OvertakenException;
import dev.tidemark.table.TableSpec;
import java.io.FileNotFoundException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whether a failure is one table's or the whole job's. */
class JobPlanTest {
  private static final TableAttempt ATTEMPT = new TableAttempt("orders", "silver.orders", 0);
  private static final Routing ALONE = Routing.of("orders", TableSpec.named("silver.orders"));
  private static final TidemarkException KNOWN = TidemarkException.failed("Mend it.");
  private static final TidemarkException ASKING =
      TidemarkException.asking(Question.open("Which?", List.of()));

  private Mirrors mirrors;

  @BeforeEach
  void createTable(@TempDir Path home) {
    mirrors = new Mirrors(home, ATTEMPT.table());
  }

  @AfterEach
  void closeCatalog() {
    mirrors.close();
  }

  @Test
  void amongSeveralTablesAFailureIsSortedByWhoHasToAct() {
    JobPlan plan = Plans.of(mirrors.lake, Mirrors.EVERY_FEED, JobPlan.Mode.ONCE);

    assertThat(plan.isolate(ATTEMPT, KNOWN, true).sort()).isEqualTo(Sort.RECORD);
    assertThat(plan.isolate(ATTEMPT, KNOWN, false).sort()).isEqualTo(Sort.LASTING);
    assertThat(plan.isolate(ATTEMPT, ASKING, true).sort()).isEqualTo(Sort.STREAM);
    TableFailure lost =
        plan.isolate(
            ATTEMPT, new UncheckedIOException(new FileNotFoundException("a.parquet")), true);
    assertThat(lost.sort()).isEqualTo(Sort.PASSING);
    assertThat(lost.message()).startsWith("a.parquet.").contains("tidemark repair");
    assertThatThrownBy(() -> plan.isolate(ATTEMPT, new CancellationException(), false))
        .isInstanceOf(CancellationException.class);
  }

  @Test
  void anOnlyTableTakesItsJobDownAndOnlyWhatMayPassRestartsThat() {
    JobPlan plan = Plans.of(mirrors.lake, ALONE, JobPlan.Mode.ONCE);
    RuntimeException unknown = new IllegalStateException("Down");

    assertThatThrownBy(() -> plan.isolate(ATTEMPT, unknown, false)).isSameAs(unknown);
    assertThatThrownBy(() -> plan.isolate(ATTEMPT, ASKING, false)).hasCause(ASKING);
    assertThatThrownBy(() -> plan.isolate(ATTEMPT, KNOWN, false))
        .isInstanceOf(SuppressRestartsException.class);
    assertThat(Problem.read(mirrors.lake, ATTEMPT.table()).orElseThrow())
        .returns("Mend it.", Problem::message)
        .returns(false, Problem::paused);
  }

  @Test
  void aJobThatGoesOnWaitsForAnAnswerOrACommandEvenWithOneTable() {
    JobPlan plan = Plans.of(mirrors.lake, ALONE, JobPlan.Mode.STREAM);
    RuntimeException overtaken = new OvertakenException("Overtaken");

    assertThat(plan.isolate(ATTEMPT, ASKING, false).sort()).isEqualTo(Sort.STREAM);
    assertThatThrownBy(() -> plan.isolate(ATTEMPT, overtaken, false)).isSameAs(overtaken);
    try (Hold unused = new Hold(mirrors.lake.load(ATTEMPT.table()))) {
      assertThat(plan.isolate(ATTEMPT, overtaken, false).sort()).isEqualTo(Sort.ALTERED);
    }
  }
}
