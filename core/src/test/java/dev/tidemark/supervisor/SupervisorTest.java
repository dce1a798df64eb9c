package dev.tidemark.supervisor;

import static dev.tidemark.supervisor.Mirrors.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.commit.Hold;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.Position;
import dev.tidemark.commit.Problem;
import dev.tidemark.feed.Feed;
import dev.tidemark.feed.Resumption;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Committed;
import dev.tidemark.supervisor.TableFailure.Sort;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Steps both halves by hand, with the test carrying each message between them. */
class SupervisorTest {
  private static final String FEED = "shop.orders";
  private static final String TABLE = "silver.orders";

  private final List<String> news = new ArrayList<>();
  private Mirrors mirrors;
  private Supervisor supervisor;
  private PauseKeeper committer;

  /** Its only split is the position that it was shown. */
  private record Echo(String name, List<String> gaps) implements Feed<Optional<Position>> {
    @Override
    public Start<Optional<Position>> resume(Resumption from) {
      return new Start<>(from, Optional.ofNullable(from.position()), gaps, " Do this.");
    }
  }

  @BeforeEach
  void startJob(@TempDir Path home) {
    mirrors = new Mirrors(home, TABLE);
    restartJob(false);
  }

  private void restartJob(boolean acceptGap) {
    supervisor = new Supervisor(mirrors.lake, Mirrors.EVERY_FEED, acceptGap, mirrors.clock());
    committer =
        new PauseKeeper(
            mirrors.lake,
            Mirrors.EVERY_FEED,
            new TableAttempt(FEED, TABLE, 0),
            mirrors.clock(),
            problem -> news.add(problem == null ? "goes on" : problem.message()));
  }

  @AfterEach
  void closeCatalog() {
    mirrors.close();
  }

  @Test
  void aRecordThatCannotBeAppliedIsDrainedToAndThenWaitsForAlter() {
    begin();
    end(Sort.RECORD);
    assertThat(news).isEmpty();

    begin();
    assertThat(supervisor.drains(FEED)).isTrue();
    supervisor.ended(committer.end(failure(Sort.RECORD), true));
    assertThat(Problem.read(mirrors.lake, TABLE).orElseThrow())
        .returns(true, Problem::paused)
        .returns(FEED, Problem::feed);
    assertThat(isDueAfter(Duration.ofDays(1))).isFalse();

    alter();
    assertThat(isDueAfter(Duration.ofSeconds(1))).as("before the next look").isFalse();
    assertThat(isDueAfter(Duration.ofSeconds(1))).isTrue();
    begin();
    assertThat(supervisor.drains(FEED)).isFalse();
    assertThat(supervisor.attempt(FEED)).isEqualTo(new TableAttempt(FEED, TABLE, 2));

    committer.lasted(true);
    assertThat(news).containsExactly("RECORD failure.", "goes on");
    assertThat(Problem.read(mirrors.lake, TABLE)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "STREAM, true, false",
    "LASTING, true, true",
    "PASSING, false, true",
    "ALTERED, false, true"
  })
  void theSortOfAFailureSaysWhetherItPausesAndWhetherTimeMendsIt(
      Sort sort, boolean pauses, boolean retried) {
    begin();
    end(sort);

    assertThat(committer.problem() != null).isEqualTo(pauses);
    assertThat(isDueAfter(Duration.ofSeconds(30))).isEqualTo(retried);
  }

  @Test
  void whatMayPassWaitsLongerEachTimeAndPausesAtTheThird() {
    List<Long> waits = List.of(500L, 1_000L, 2_000L, 4_000L, 8_000L, 16_000L, 30_000L, 30_000L);
    for (int i = 0; i < waits.size(); i++) {
      begin();
      end(Sort.PASSING);
      assertThat(news).hasSize(i < 2 ? 0 : 1);
      assertThat(isDueAfter(Duration.ofMillis(waits.get(i) - 1))).isFalse();
      assertThat(isDueAfter(Duration.ofMillis(1))).isTrue();
    }
    begin();
    committer.moved();
    end(Sort.PASSING);
    assertThat(isDueAfter(Duration.ofMillis(500))).isTrue();
  }

  @Test
  void failuresToStartAreCountedUntilAStartSucceeds() {
    for (int failures = 1; failures <= 2; failures++) {
      begin();
      assertThat(supervisor.failed(FEED, failure(Sort.PASSING)).failures()).isEqualTo(failures);
      assertThat(supervisor.ended(committer.end(failure(Sort.PASSING), false))).isFalse();
      assertThat(isDueAfter(Duration.ofSeconds(1))).isTrue();
    }
    begin();
    supervisor.start(new Echo(FEED, List.of()));
    assertThat(supervisor.failed(FEED, failure(Sort.PASSING)).failures()).isOne();
  }

  @ParameterizedTest
  @EnumSource(names = {"STREAM", "ALTERED"})
  void noAttemptBeginsWhileACommandHoldsTheTable(Sort sort) {
    begin();
    try (Hold unused = new Hold(mirrors.lake.load(TABLE))) {
      end(sort);
      alter();
      assertThat(isDueAfter(Duration.ofMinutes(1))).isFalse();
    }
    assertThat(isDueAfter(Duration.ofMinutes(1))).isTrue();
  }

  @Test
  void anAlterThatCameWhileTheAttemptRanIsNotMissed() {
    begin();
    alter();
    end(Sort.STREAM);

    assertThat(isDueAfter(Duration.ZERO)).isTrue();
  }

  @Test
  void aRestartOfTheTasksTriesAPausedTableAgainAndLeavesARunningOne() {
    supervisor.begin("shop.other");
    begin();
    end(Sort.STREAM);

    supervisor.restarted();

    assertThat(supervisor.isDue(FEED)).isTrue();
    assertThat(supervisor.isRunning("shop.other")).isTrue();
  }

  @Test
  void wordOfAnEarlierAttemptCountsForNeitherHalf() {
    begin();
    Ended first = committer.end(failure(Sort.ALTERED), false);
    supervisor.ended(first);
    supervisor.review();
    begin();

    assertThat(supervisor.ended(first)).isFalse();
    assertThat(supervisor.isRunning(FEED)).isTrue();
    assertThat(committer.accepts(first.attempt())).isFalse();
  }

  @Test
  void wordFromBeforeARestartDoesNotRenumberTheRunningAttempt() {
    begin();
    Ended stale = new Ended(new TableAttempt(FEED, TABLE, 5), failure(Sort.PASSING), 1);

    assertThat(supervisor.ended(stale)).isFalse();
    end(Sort.LASTING);
  }

  @Test
  void anAttemptThatTheCommitterEndedBeforeItBeganIsSkipped() {
    assertThat(supervisor.ended(committer.end(failure(Sort.LASTING), false))).isFalse();
    begin();

    assertThat(supervisor.attempt(FEED).number()).isOne();
  }

  @Test
  void anEarlierJobsProblemIsClearedOnceAnIdleAttemptHasLasted() {
    begin();
    end(Sort.LASTING);
    restartJob(false);
    begin();

    committer.lasted(false);
    assertThat(Problem.read(mirrors.lake, TABLE)).isPresent();
    mirrors.pass(Duration.ofSeconds(4));
    committer.lasted(false);
    assertThat(Problem.read(mirrors.lake, TABLE)).isEmpty();
    assertThat(committer.isOnProbation()).isFalse();
  }

  @Test
  void aSecondFeedForOneTableIsOfferedAnother() {
    begin();

    assertThatThrownBy(() -> supervisor.begin("south.orders"))
        .hasMessageStartingWith("shop.orders and south.orders would both go to silver.orders.");
    assertThat(supervisor.attempt("south.orders"))
        .isEqualTo(new TableAttempt("south.orders", "silver.south_orders", 0));
  }

  @Test
  void aTableThatMirrorsAnotherFeedIsNotMixedWithThisOne() {
    begin();
    mirrors.commit(TABLE, "south.orders", Mirrors.offset(7));

    assertThatThrownBy(() -> supervisor.start(new Echo(FEED, List.of())))
        .hasMessageContaining("mirrors south.orders, and the rows of shop.orders would be mixed");
  }

  @Test
  void aGapStopsTheStartUnlessItWasAcceptedAtThisPositionOrForTheJob() {
    Echo gap = new Echo(FEED, List.of("Some are gone."));
    mirrors.commit(TABLE, FEED, Mirrors.offset(7));
    begin();
    assertThatThrownBy(() -> supervisor.start(gap)).hasMessage("Some are gone. Do this.");

    mirrors.setProperty(TABLE, Chosen.ACCEPTED_GAP, Ledger.of(mirrors.lake.load(TABLE)).place());
    assertThat(supervisor.start(gap).splits()).contains(Mirrors.offset(7));

    mirrors.commit(TABLE, FEED, Mirrors.offset(8));
    assertThatThrownBy(() -> supervisor.start(gap)).hasMessage("Some are gone. Do this.");

    restartJob(true);
    begin();
    assertThat(supervisor.start(gap).splits()).contains(Mirrors.offset(8));
  }

  /** Up to where the attempt's first report has reached the committer. */
  private void begin() {
    assertThat(supervisor.isDue(FEED)).isTrue();
    supervisor.begin(FEED);
    assertThat(committer.accepts(supervisor.attempt(FEED))).isTrue();
    committer.opened();
  }

  private void end(Sort sort) {
    assertThat(supervisor.ended(committer.end(failure(sort), false))).isTrue();
  }

  private void alter() {
    mirrors.setProperty(TABLE, Committed.ALTERED, UUID.randomUUID().toString());
  }

  private boolean isDueAfter(Duration time) {
    mirrors.pass(time);
    supervisor.review();
    return supervisor.isDue(FEED);
  }
}
