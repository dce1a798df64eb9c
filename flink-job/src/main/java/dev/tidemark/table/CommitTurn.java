package dev.tidemark.table;

import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.iceberg.Table;

/**
 * Has the sink and maintenance of one process take turns at a table, so that frequent commits
 * cannot starve a round. It is only a courtesy: whoever has waited a second goes ahead without its
 * turn.
 */
public final class CommitTurn {
  private static final Map<String, ReentrantLock> TURNS = new ConcurrentHashMap<>();

  /** A commit, with whatever it throws. */
  public interface Attempt<E extends Exception> {
    void run() throws E;
  }

  private CommitTurn() {}

  @SuppressWarnings("LockNotBeforeTry")
  public static <E extends Exception> void take(Table table, Attempt<E> commit) throws E {
    ReentrantLock turn = TURNS.computeIfAbsent(table.location(), unused -> new ReentrantLock(true));
    boolean held = false;
    try {
      held = turn.tryLock(1, TimeUnit.SECONDS);
      commit.run();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while waiting to commit");
    } finally {
      if (held) {
        turn.unlock();
      }
    }
  }
}
