package dev.tidemark.audit.status;

import dev.tidemark.table.FencingToken;
import java.util.Map;
import org.apache.iceberg.Snapshot;
import org.jspecify.annotations.Nullable;

/**
 * What one snapshot changed. A figure that its summary lacks is null.
 *
 * @param kind {@code write}, {@code maintenance}, or {@code foreign} for another engine's write
 * @param lagMillis from a change in the source to this commit
 */
public record Commit(
    long snapshot,
    long timeMillis,
    String kind,
    @Nullable Long events,
    @Nullable Long inserted,
    @Nullable Long updated,
    @Nullable Long deleted,
    @Nullable Long lagMillis) {

  static Commit of(Snapshot snapshot) {
    String writer = summary(snapshot).containsKey(FencingToken.KEY) ? "write" : "foreign";
    return new Commit(
        snapshot.snapshotId(),
        snapshot.timestampMillis(),
        FencingToken.isMaintenance(snapshot) ? "maintenance" : writer,
        figure(snapshot, "tidemark.events"),
        figure(snapshot, "tidemark.inserted"),
        figure(snapshot, "tidemark.updated"),
        figure(snapshot, "tidemark.deleted"),
        figure(snapshot, "tidemark.lag-ms"));
  }

  static @Nullable Long figure(@Nullable Snapshot snapshot, String key) {
    String text = snapshot == null ? null : summary(snapshot).get(key);
    return text == null ? null : Long.valueOf(text);
  }

  private static Map<String, String> summary(Snapshot snapshot) {
    return snapshot.summary() == null ? Map.of() : snapshot.summary();
  }
}
