package dev.tidemark.maintenance;

import dev.tidemark.commit.Commits;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.SnapshotUtil;

/** Brings back a table whose newest snapshots have lost files, by dropping those snapshots. */
public final class Repair {
  /**
   * What was wrong with a table.
   *
   * @param snapshotsDropped how many had lost a file
   * @param writesUndone how many changes to the rows came after the newest whole snapshot
   */
  public record Result(long snapshotsDropped, long writesUndone) {}

  private final Table table;
  private final Map<String, Boolean> wholeManifests = new HashMap<>();

  private Repair(Table table) {
    this.table = table;
  }

  /** Changes nothing in a table that has all its files, or if {@code dryRun} is set. */
  public static Result run(Table table, boolean dryRun) {
    return Commits.compute(table, staged -> new Repair(staged).repair(dryRun));
  }

  private Result repair(boolean dryRun) {
    TableMetadata before = Lake.metadata(table);
    List<Long> damaged =
        before.snapshots().stream()
            .filter(snapshot -> !isWhole(snapshot))
            .map(Snapshot::snapshotId)
            .toList();
    if (damaged.isEmpty()) {
      return new Result(0, 0);
    }
    long writesUndone = 0;
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(table)) {
      if (!damaged.contains(snapshot.snapshotId())) {
        if (!dryRun) {
          Lake.operations(table)
              .commit(
                  before,
                  TableMetadata.buildFrom(before)
                      .setBranchSnapshot(snapshot.snapshotId(), SnapshotRef.MAIN_BRANCH)
                      .removeSnapshots(damaged)
                      .build());
        }
        return new Result(damaged.size(), writesUndone);
      }
      writesUndone += FencingToken.isMaintenance(snapshot) ? 0 : 1;
    }
    throw TidemarkException.failed(
        "No snapshot of "
            + table.name()
            + " has all its files. Check that its storage is mounted, restore it from a backup, or"
            + " mirror into another table.");
  }

  private boolean isWhole(Snapshot snapshot) {
    return exists(snapshot.manifestListLocation())
        && snapshot.allManifests(table.io()).stream()
            .allMatch(
                manifest ->
                    wholeManifests.computeIfAbsent(manifest.path(), path -> isWhole(manifest)));
  }

  private boolean isWhole(ManifestFile manifest) {
    if (!exists(manifest.path())) {
      return false;
    }
    List<String> files = new ArrayList<>();
    TableFiles.forEachLiveFile(table.io(), Lake.metadata(table), manifest, files::add);
    return files.stream().allMatch(this::exists);
  }

  private boolean exists(String location) {
    return table.io().newInputFile(location).exists();
  }
}
