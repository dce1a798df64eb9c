package dev.tidemark.maintenance;

import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;

/** Another writer made a round's work unusable. Nothing was committed; a new round will do. */
final class Overtaken extends RuntimeException {
  private static final long serialVersionUID = 1L;

  Overtaken(String reason) {
    super(reason);
  }

  static Snapshot requireSnapshot(Table table, long snapshotId) {
    Snapshot snapshot = table.snapshot(snapshotId);
    if (snapshot == null) {
      throw new Overtaken("the snapshot that the round started from has expired");
    }
    return snapshot;
  }
}
