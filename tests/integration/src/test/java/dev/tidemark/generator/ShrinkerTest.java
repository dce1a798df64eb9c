package dev.tidemark.generator;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ShrinkerTest {
  private static final List<Integer> FAILING = IntStream.range(0, 24).boxed().toList();

  @Test
  void leavesOnlyWhatTheFailureNeedsAndMakesThatSimple() {
    assertThat(shrink(Duration.ofDays(1))).containsExactly(3, 10);
  }

  @Test
  void triesNothingWhenItsTimeIsUp() {
    assertThat(shrink(Duration.ZERO)).isEqualTo(FAILING);
  }

  /** A list fails if it has 3 and a number from 10. */
  private static List<Integer> shrink(Duration limit) {
    return new Shrinker<>(
            FAILING,
            number -> number == 0 ? List.of() : List.of(number - 1),
            list ->
                Optional.of(list)
                    .filter(all -> all.contains(3) && all.stream().anyMatch(each -> each >= 10)),
            limit)
        .shrink();
  }
}
