package dev.tidemark.job;

import dev.tidemark.common.TidemarkException;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.function.ThrowingRunnable;

/** Ends the job, whatever its restart strategy, on a failure that a restart would only repeat. */
final class Fatal {
  private Fatal() {}

  static <E extends Exception> void guard(ThrowingRunnable<E> work) throws E {
    try {
      work.run();
    } catch (TidemarkException e) {
      throw new SuppressRestartsException(e);
    }
  }
}
