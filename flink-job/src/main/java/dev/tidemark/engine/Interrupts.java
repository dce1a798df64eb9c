package dev.tidemark.engine;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Carries Ctrl-C from the launcher to a job, or a wait for one, that can stop cleanly. */
public final class Interrupts {
  private static final Set<CompletableFuture<Void>> WAITING = ConcurrentHashMap.newKeySet();

  private Interrupts() {}

  /** Asks the running jobs to stop. Returns false if there is none, or all were asked before. */
  public static boolean request() {
    return WAITING.stream().filter(waiting -> waiting.complete(null)).count() > 0;
  }

  public static CompletableFuture<Void> watch() {
    CompletableFuture<Void> stop = new CompletableFuture<>();
    WAITING.add(stop);
    return stop;
  }

  public static void unwatch(CompletableFuture<Void> stop) {
    stop.complete(null);
    WAITING.removeIf(CompletableFuture::isDone);
  }
}
