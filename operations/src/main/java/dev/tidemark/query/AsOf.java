package dev.tidemark.query;

import dev.tidemark.common.Durations;
import dev.tidemark.common.IsoTimes;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.Lake;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.HistoryEntry;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;

/** Finds the snapshot that {@code --as-of} means: an id, a tag, a time or an age. */
public final class AsOf {
  private static final Comparator<Snapshot> BY_TIME =
      Comparator.comparingLong(Snapshot::timestampMillis)
          .thenComparingLong(Snapshot::sequenceNumber);

  private AsOf() {}

  /** {@code option} is the one that {@code text} was given to. */
  public static Snapshot find(Table table, String option, String text) {
    Snapshot tagged = table.snapshot(text);
    if (tagged != null) {
      return tagged;
    }
    if (text.matches("-?\\d+")) {
      for (Snapshot snapshot : table.snapshots()) {
        if (Long.toString(snapshot.snapshotId()).equals(text)) {
          return snapshot;
        }
      }
      throw TidemarkException.refused(
          "The table has no snapshot %s; it may have expired. The command snapshots lists them. An age needs a unit, as in 10m."
              .formatted(text));
    }
    Optional<Instant> time = time(text);
    if (time.isEmpty()) {
      throw TidemarkException.refused(
          "%s '%s' is not a tag of this table, a snapshot id, a time such as 2024-03-02T09:00Z or an age such as 10m, 2h or 1d."
              .formatted(option, text));
    }
    return at(table, time.get());
  }

  /** Empty if the text is neither a time nor an age. */
  public static Optional<Instant> time(String text) {
    try {
      return Optional.of(
          text.indexOf('-') > 0
              ? IsoTimes.parse(text).toInstant()
              : Instant.now().minus(Durations.parse(text.replaceFirst(" ago$", ""))));
    } catch (DateTimeException | IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private static Snapshot at(Table table, Instant time) {
    // The log knows of rollbacks, but expiry cuts it short of the tagged snapshots.
    Snapshot found = null;
    for (HistoryEntry entry : table.history()) {
      if (!Instant.ofEpochMilli(entry.timestampMillis()).isAfter(time)) {
        found = table.snapshot(entry.snapshotId());
      }
    }
    if (found != null) {
      return found;
    }
    List<Snapshot> all = Lake.metadata(table).snapshots();
    return all.stream()
        .filter(snapshot -> !Instant.ofEpochMilli(snapshot.timestampMillis()).isAfter(time))
        .max(BY_TIME)
        .orElseThrow(() -> tooEarly(all, time));
  }

  private static TidemarkException tooEarly(List<Snapshot> all, Instant time) {
    return TidemarkException.refused(
        "The table has no snapshot as old as %s. %s"
            .formatted(
                time,
                all.stream()
                    .min(BY_TIME)
                    .map(s -> "Its oldest is of " + Instant.ofEpochMilli(s.timestampMillis()) + ".")
                    .orElse("Nothing was committed to it yet.")));
  }
}
