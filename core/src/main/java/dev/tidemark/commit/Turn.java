package dev.tidemark.commit;

import dev.tidemark.common.Patience;
import dev.tidemark.table.SideFile;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.iceberg.Table;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has those who commit to a table take turns, so that frequent writes cannot starve maintenance. It
 * is only a courtesy, and nothing is right or wrong by it.
 *
 * <p>Within a process they share a lock. Across processes, one that keeps losing leaves a claim
 * beside the table's metadata, and the others wait until it is withdrawn or has lapsed.
 */
final class Turn implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Turn.class);
  private static final int FORMAT = 1;
  private static final Duration CLAIM = Duration.ofSeconds(10);
  private static final Map<String, ReentrantLock> LOCKS = new ConcurrentHashMap<>();

  record Claim(int format, long untilMillis) {}

  private final Table table;
  private final ReentrantLock lock;
  private final SideFile file;
  private boolean claimed;

  Turn(Table table) {
    this.table = table;
    this.lock = LOCKS.computeIfAbsent(table.location(), unused -> new ReentrantLock(true));
    this.file = SideFile.of(table, "tidemark-turn.json");
  }

  /** Returns when it is the caller's turn, or when that has taken too long. */
  void await(boolean claim) {
    if (claim) {
      claim();
    }
    Patience.every(Duration.ofMillis(25)).within(CLAIM).until(() -> claimed || !isClaimed());
    try {
      if (!lock.isHeldByCurrentThread() && !lock.tryLock(1, TimeUnit.SECONDS)) {
        LOG.debug("Committing to {} out of turn", table.name());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while waiting to commit");
    }
  }

  private void claim() {
    claimed = true;
    try {
      file.write(new Claim(FORMAT, System.currentTimeMillis() + CLAIM.toMillis()));
    } catch (RuntimeException e) {
      LOG.debug("Cannot claim a turn at {}", table.name(), e);
    }
  }

  private boolean isClaimed() {
    long left =
        file.read(Claim.class).map(Claim::untilMillis).orElse(0L) - System.currentTimeMillis();
    // One from a clock that is far ahead would hold up every commit.
    return left > 0 && left <= 2 * CLAIM.toMillis();
  }

  @Override
  public void close() {
    if (lock.isHeldByCurrentThread()) {
      lock.unlock();
    }
    if (claimed) {
      file.delete();
    }
  }
}
