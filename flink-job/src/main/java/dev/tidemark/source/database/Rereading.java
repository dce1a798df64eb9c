package dev.tidemark.source.database;

import dev.tidemark.index.KeyIndex;
import dev.tidemark.load.Load;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One reading of a load's {@link DoubtfulKeys}. Its snapshot stays open until the log has been read
 * up to it, because only then are all keys known that it has to settle.
 */
final class Rereading {
  private final CompletableFuture<KeyIndex> keys = new CompletableFuture<>();
  private long position = Load.NONE;
  private boolean marked;
  private @Nullable Instant ended;

  void opened(long snapshot) {
    position = snapshot;
  }

  /** {@code markEnd} makes sure that the log reaches the snapshot. */
  void step(TableLoad load, Runnable markEnd) {
    if (position == Load.NONE || keys.isDone()) {
      return;
    }
    if (load.table.place.position() >= position) {
      keys.complete(load.log.doubtful.take(position));
    } else if (!marked) {
      marked = true;
      markEnd.run();
    }
  }

  /** For the snapshot's thread, which has to close them. */
  KeyIndex awaitKeys() {
    return keys.join();
  }

  void end() {
    ended = Instant.now();
  }

  /** Null while it is under way. */
  @Nullable Instant ended() {
    return ended;
  }

  void cancel() {
    keys.cancel(false);
  }
}
