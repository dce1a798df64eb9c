package dev.tidemark.job.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.mirror.MaintenanceSettings;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RoundSchedulerTest {
  private final RoundScheduler scheduler = new RoundScheduler(0);

  RoundSchedulerTest() {
    scheduler.configure(MaintenanceSettings.of(Map.of()));
    scheduler.started(0);
  }

  @Test
  void underLoadAPauseOfFiveRoundsFollowsEach() {
    scheduler.ended(60_000, false, false);
    for (long now = 60_000; now < 360_000; now += 10_000) {
      scheduler.committed(now);
      assertThat(scheduler.isDue(now + 9_999)).isFalse();
    }
    assertThat(scheduler.isDue(360_000)).isTrue();
  }

  @Test
  void thePauseEndsWhenCommitsStop() {
    scheduler.committed(50_000);
    scheduler.committed(60_000);
    scheduler.ended(60_000, false, false);
    assertThat(scheduler.isDue(89_999)).isFalse();
    assertThat(scheduler.isDue(90_000)).isTrue();
  }

  @Test
  void aTableWithNothingToDoIsVisitedHourly() {
    scheduler.ended(100, false, false);
    assertThat(scheduler.isDue(3_600_099)).isFalse();
    assertThat(scheduler.isDue(3_600_100)).isTrue();
  }

  @Test
  void failuresAreTriedAgainEverLater() {
    scheduler.ended(0, false, true);
    assertThat(scheduler.isDue(1000)).isTrue();
    scheduler.ended(0, false, true);
    assertThat(scheduler.isDue(1000)).isFalse();
    assertThat(scheduler.isDue(2000)).isTrue();
  }
}
