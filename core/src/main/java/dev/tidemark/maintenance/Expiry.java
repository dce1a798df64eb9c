package dev.tidemark.maintenance;

import dev.tidemark.commit.Commits;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.Lake;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Expires snapshots and deletes the files that no remaining one uses. Iceberg's incremental cleanup
 * is not used: it deletes live files when snapshots go from the middle of the history.
 */
final class Expiry {
  private static final Logger LOG = LoggerFactory.getLogger(Expiry.class);

  private Expiry() {}

  static MaintenanceResult run(Table table, long now) {
    return run(table, before -> Retention.apply(before, now));
  }

  /** {@code retention} gives the table without the snapshots that are to go. */
  static MaintenanceResult run(Table table, UnaryOperator<TableMetadata> retention) {
    List<Snapshot> expired = expire(table, retention);
    long deleted = 0;
    try {
      deleted = expired.isEmpty() ? 0 : deleteFiles(table.io(), Lake.metadata(table), expired);
    } catch (NotFoundException e) {
      LOG.info("Another expiry of {} is under way; files are left as orphans", table.name());
    }
    return MaintenanceResult.cleanup(expired.size(), deleted, 0);
  }

  /** Returns the snapshots that have gone, and deletes no file. */
  static List<Snapshot> expire(Table table, UnaryOperator<TableMetadata> retention) {
    Map<Long, Snapshot> expired = new HashMap<>();
    // An attempt that seemed to fail may have landed. Only files that nothing uses are deleted.
    Commits.apply(
        table,
        staged ->
            stage(Lake.operations(staged), retention)
                .forEach(snapshot -> expired.put(snapshot.snapshotId(), snapshot)));
    if (!expired.isEmpty()) {
      table.refresh();
    }
    return expired.values().stream()
        .filter(snapshot -> table.snapshot(snapshot.snapshotId()) == null)
        .toList();
  }

  private static List<Snapshot> stage(
      TableOperations table, UnaryOperator<TableMetadata> retention) {
    TableMetadata before = table.current();
    TableMetadata after = retention.apply(before);
    List<Snapshot> expired =
        before.snapshots().stream().filter(s -> after.snapshot(s.snapshotId()) == null).toList();
    if (!expired.isEmpty()) {
      table.commit(before, after);
    }
    return expired;
  }

  private static long deleteFiles(FileIO io, TableMetadata table, List<Snapshot> expired) {
    Map<String, ManifestFile> manifests = TableFiles.manifests(io, expired);
    manifests.keySet().removeAll(TableFiles.manifests(io, table.snapshots()).keySet());
    Set<String> candidates = new HashSet<>(manifests.keySet());
    expired.forEach(snapshot -> candidates.add(snapshot.manifestListLocation()));
    for (ManifestFile manifest : manifests.values()) {
      TableFiles.forEachLiveFile(io, table, manifest, candidates::add);
    }
    return Deletion.delete(io, TableFiles.unused(io, table, candidates));
  }
}
