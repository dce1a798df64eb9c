package dev.tidemark.common;

import dev.failsafe.Failsafe;
import dev.failsafe.FailsafeException;
import dev.failsafe.RetryPolicy;
import dev.failsafe.RetryPolicyBuilder;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Tries something again until it works. There is always a first try, and no bound but those that
 * are given. An interrupt between two tries throws {@link CancellationException}, as in {@link
 * Pause}.
 */
public final class Patience {
  private final RetryPolicyBuilder<Object> policy = RetryPolicy.builder().withMaxAttempts(-1);

  private Patience() {}

  public static Patience every(Duration pause) {
    return every(() -> pause);
  }

  /** {@code pause} is asked after each try. */
  public static Patience every(Supplier<Duration> pause) {
    Patience patience = new Patience();
    patience.policy.withDelayFn(context -> pause.get());
    return patience;
  }

  /** Without a pause between the tries. */
  public static Patience tries(int most) {
    return new Patience().atMost(most);
  }

  public Patience atMost(int tries) {
    policy.withMaxAttempts(tries);
    return this;
  }

  public Patience within(Duration time) {
    // Failsafe takes no zero.
    policy.withMaxDuration(time.isZero() ? Duration.ofNanos(1) : time);
    return this;
  }

  /** Returns whether the condition came true. */
  public boolean until(BooleanSupplier condition) {
    return untilPresent(() -> Optional.of(condition.getAsBoolean()).filter(met -> met)).isPresent();
  }

  public <T> Optional<T> untilPresent(Supplier<Optional<T>> look) {
    policy.handleIf((result, failure) -> Optional.empty().equals(result));
    return run(look);
  }

  /** Goes on after the failures that may pass. Throws any other, and the last. */
  public <T> T despite(Predicate<Throwable> mayPass, Supplier<T> work) {
    policy.handleIf((result, failure) -> failure != null && mayPass.test(failure));
    return run(work);
  }

  private <T> T run(Supplier<T> work) {
    try {
      return Failsafe.with(policy.build()).get(work::get);
    } catch (FailsafeException e) {
      Pause.stopIfInterrupted();
      throw e;
    }
  }
}
