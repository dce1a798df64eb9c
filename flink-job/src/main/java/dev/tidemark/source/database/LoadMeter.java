package dev.tidemark.source.database;

import dev.tidemark.commit.LoadProgress;
import dev.tidemark.load.Load;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Works out how far a load has come, and how long the rest will take. */
final class LoadMeter {
  /** Those that a snapshot has read so far. Its own thread counts them. */
  final AtomicLong rowsOfSnapshot = new AtomicLong();

  private @Nullable String waitingFor;
  private @Nullable Instant firstSeen;
  private double firstShare;

  /** Null if it does not wait. */
  void waitFor(@Nullable String what) {
    waitingFor = what;
  }

  LoadProgress of(TableLoad load, Instant now) {
    long rows = load.chunks.read.stream().mapToLong(Load.Part::events).sum();
    double share;
    if (load.areRowsIn()) {
      share = 1;
    } else if (load.isInOneSnapshot()) {
      rows = rowsOfSnapshot.get();
      share = Math.min(1, (double) rows / Math.max(1, load.estimatedRows()));
    } else {
      share = (double) load.chunks.read.size() / (load.chunks.read.size() + load.chunks.left());
    }
    if (firstSeen == null || share <= firstShare) {
      firstSeen = now;
      firstShare = share;
    }
    double seconds = Duration.between(firstSeen, now).toMillis() / 1000.0;
    return LoadProgress.of(
        load.keeper.id(),
        (int) Math.min(99, share * 100),
        rows,
        share == 1
            ? Long.valueOf(0)
            : share > firstShare && waitingFor == null
                ? Long.valueOf((long) Math.ceil(seconds * (1 - share) / (share - firstShare)))
                : null,
        waitingFor);
  }
}
