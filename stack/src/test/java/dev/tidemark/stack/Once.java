package dev.tidemark.stack;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** A value that is made on first use. A failure or a skip is repeated, not tried again. */
final class Once<T> {
  private final FutureTask<T> task;

  Once(Callable<T> maker) {
    this.task = new FutureTask<>(maker);
  }

  T get() throws Exception {
    task.run();
    try {
      return task.get();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
  }
}
