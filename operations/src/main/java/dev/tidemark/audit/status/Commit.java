package dev.tidemark.audit.status;

import dev.tidemark.common.Counts.Kind;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.FencingToken;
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
    Mirror summary = Mirror.of(snapshot);
    String writer = FencingToken.isWrite(snapshot) ? "write" : "foreign";
    return new Commit(
        snapshot.snapshotId(),
        snapshot.timestampMillis(),
        FencingToken.isMaintenance(snapshot) ? "maintenance" : writer,
        summary.find(Summary.count(Kind.EVENTS)),
        summary.find(Summary.count(Kind.INSERTED)),
        summary.find(Summary.count(Kind.UPDATED)),
        summary.find(Summary.count(Kind.DELETED)),
        summary.find(Summary.LAG_MILLIS));
  }
}
