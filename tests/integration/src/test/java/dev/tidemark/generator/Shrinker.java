package dev.tidemark.generator;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Makes a failing list shorter and its items simpler, for as long as it still fails. */
final class Shrinker<T> {
  private final Function<T, List<T>> simpler;
  private final Function<List<T>, Optional<List<T>>> attempt;
  private final Instant deadline;
  private List<T> best;

  /**
   * @param attempt returns, if the list fails alike, those of its items that had a part in that
   */
  Shrinker(
      List<T> failing,
      Function<T, List<T>> simpler,
      Function<List<T>, Optional<List<T>>> attempt,
      Duration limit) {
    this.best = failing;
    this.simpler = simpler;
    this.attempt = attempt;
    this.deadline = Instant.now().plus(limit);
  }

  List<T> shrink() {
    List<T> before;
    do {
      before = best;
      for (int size = Math.max(1, best.size() / 3); size > 0; size /= 2) {
        removeRuns(size);
      }
      for (int i = 0; i < best.size(); i++) {
        simplify(i);
      }
    } while (!best.equals(before));
    return best;
  }

  /** From the end, since later items depend on earlier ones. */
  private void removeRuns(int size) {
    for (int end = best.size(); end > 0; end = Math.min(end - size, best.size())) {
      List<T> fewer = new ArrayList<>(best);
      fewer.subList(Math.max(0, end - size), end).clear();
      takeIfFailing(fewer);
    }
  }

  private void simplify(int index) {
    for (T item : index < best.size() ? simpler.apply(best.get(index)) : List.<T>of()) {
      List<T> changed = new ArrayList<>(best);
      changed.set(index, item);
      if (takeIfFailing(changed)) {
        simplify(index);
        return;
      }
    }
  }

  private boolean takeIfFailing(List<T> candidate) {
    Optional<List<T>> failing =
        Instant.now().isBefore(deadline) ? attempt.apply(candidate) : Optional.empty();
    best = failing.orElse(best);
    return failing.isPresent();
  }
}
