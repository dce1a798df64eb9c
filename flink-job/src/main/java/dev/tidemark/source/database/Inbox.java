package dev.tidemark.source.database;

import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

/** What other threads leave for a reader's own thread to do. */
final class Inbox {
  private final Queue<Runnable> steps = new ConcurrentLinkedQueue<>();
  private volatile CompletableFuture<Void> filled = new CompletableFuture<>();

  void post(Runnable step) {
    steps.add(step);
    filled.complete(null);
  }

  void run() {
    for (Runnable step = steps.poll(); step != null; step = steps.poll()) {
      step.run();
    }
  }

  /** Completes once there is something to do. Flink may wait on an earlier call's result. */
  CompletableFuture<Void> whenFilled() {
    filled = filled.isDone() ? new CompletableFuture<>() : filled;
    if (!steps.isEmpty()) {
      filled.complete(null);
    }
    return filled;
  }
}
