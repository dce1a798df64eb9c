package dev.tidemark.common;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.LockSupport;

/** A wait that an interrupt ends, and how long work notices one. */
public final class Pause {
  private Pause() {}

  public static void of(Duration time) {
    LockSupport.parkNanos(time.toNanos());
    stopIfInterrupted();
  }

  public static void stopIfInterrupted() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("Interrupted");
    }
  }
}
