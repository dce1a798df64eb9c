package dev.tidemark.benchmarks;

import dev.tidemark.mirror.Summary;
import dev.tidemark.table.FencingToken;
import java.util.Locale;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;

/** Adds up what the sink and maintenance wrote, from snapshot summaries, before they expire. */
final class Rewrites {
  private long seen;
  private long writes;
  private long sinkBytes;
  private long rounds;
  private long filesRewritten;
  private long rowsWritten;
  private long bytesWritten;

  Rewrites(Table table) {
    seen = table.currentSnapshot().sequenceNumber();
  }

  void catchUp(Table table) {
    for (Snapshot snapshot : table.snapshots()) {
      if (snapshot.sequenceNumber() <= seen) {
        continue;
      }
      if (FencingToken.isMaintenance(snapshot)) {
        rounds += snapshot.summary().containsKey(Summary.MAINTENANCE.name()) ? 0 : 1;
        filesRewritten += Summary.figure(snapshot, SnapshotSummary.DELETED_FILES_PROP);
        rowsWritten += Summary.figure(snapshot, SnapshotSummary.ADDED_RECORDS_PROP);
        bytesWritten += Summary.figure(snapshot, SnapshotSummary.ADDED_FILE_SIZE_PROP);
      } else {
        writes++;
        sinkBytes += Summary.figure(snapshot, SnapshotSummary.ADDED_FILE_SIZE_PROP);
      }
    }
    seen = table.currentSnapshot().sequenceNumber();
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "The sink wrote %.1f MB in %d commits. In %d rounds, maintenance rewrote %d data files,"
            + " copied %,d rows and wrote %.1f MB, position deletes included.",
        sinkBytes / 1e6,
        writes,
        rounds,
        filesRewritten,
        rowsWritten,
        bytesWritten / 1e6);
  }
}
