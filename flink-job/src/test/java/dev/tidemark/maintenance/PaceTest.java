package dev.tidemark.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class PaceTest {
  private final Pace pace = new Pace(0);

  PaceTest() {
    pace.configure(MaintenanceSettings.of(Map.of()));
    pace.started(0);
  }

  @Test
  void underLoadAPauseOfFiveRoundsFollowsEach() {
    pace.ended(60_000, false, false);
    for (long now = 60_000; now < 360_000; now += 10_000) {
      pace.committed(now);
      assertThat(pace.isDue(now + 9_999)).isFalse();
    }
    assertThat(pace.isDue(360_000)).isTrue();
  }

  @Test
  void thePauseEndsWhenCommitsStop() {
    pace.committed(50_000);
    pace.committed(60_000);
    pace.ended(60_000, false, false);
    assertThat(pace.isDue(89_999)).isFalse();
    assertThat(pace.isDue(90_000)).isTrue();
  }

  @Test
  void aTableWithNothingToDoIsVisitedHourly() {
    pace.ended(100, false, false);
    assertThat(pace.isDue(3_600_099)).isFalse();
    assertThat(pace.isDue(3_600_100)).isTrue();
  }

  @Test
  void failuresAreTriedAgainEverLater() {
    pace.ended(0, false, true);
    assertThat(pace.isDue(1000)).isTrue();
    pace.ended(0, false, true);
    assertThat(pace.isDue(1000)).isFalse();
    assertThat(pace.isDue(2000)).isTrue();
  }
}
