package dev.tidemark.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PatienceTest {
  private static final Duration MOMENT = Duration.ofMillis(1);

  private final AtomicInteger tries = new AtomicInteger();

  @Test
  void withoutABoundItGoesOnUntilTheConditionHolds() {
    assertThat(Patience.every(MOMENT).until(() -> tries.incrementAndGet() == 7)).isTrue();
    assertThat(tries).hasValue(7);
  }

  @Test
  void itGivesUpAtEitherBound() {
    assertThat(Patience.every(MOMENT).atMost(4).until(() -> tries.incrementAndGet() < 0)).isFalse();
    assertThat(tries).hasValue(4);
    assertThat(Patience.every(MOMENT).within(MOMENT).until(() -> false)).isFalse();
  }

  @Test
  void withNoTimeAtAllThereIsOneTry() {
    assertThat(
            Patience.every(Duration.ofDays(1))
                .within(Duration.ZERO)
                .until(() -> tries.incrementAndGet() < 0))
        .isFalse();
    assertThat(tries).hasValue(1);
  }

  @Test
  void onlyAFailureThatMayPassIsTriedAgain() {
    assertThatThrownBy(
            () -> Patience.tries(3).despite(IllegalStateException.class::isInstance, this::fail))
        .hasMessage("try 3");
    assertThatThrownBy(() -> Patience.tries(3).despite(failure -> false, this::fail))
        .hasMessage("try 4");
    assertThatThrownBy(() -> Patience.tries(3).until(this::fail)).hasMessage("try 5");
  }

  @Test
  void anInterruptEndsTheWaitAndStaysSet() {
    Thread.currentThread().interrupt();
    try {
      assertThatThrownBy(() -> Patience.every(Duration.ofDays(1)).until(() -> false))
          .isInstanceOf(CancellationException.class);
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  private boolean fail() {
    throw new IllegalStateException("try " + tries.incrementAndGet());
  }
}
