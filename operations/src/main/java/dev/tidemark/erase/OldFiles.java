package dev.tidemark.erase;

import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.maintenance.MaintenanceSettings;
import dev.tidemark.maintenance.Purge;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;

/** The older snapshots and unused files of a table and its companions, for a command to remove. */
record OldFiles(Lake lake, String name, String command) {
  /** Refuses settings under which no file would be deleted. */
  void checkDeletable() {
    if (lake.mayNotDelete()) {
      throw TidemarkException.refused(
          "The catalog's s3.delete-enabled is false, so no file would be deleted. Remove that"
              + " setting for this command.");
    }
    if (members()
        .anyMatch(member -> !MaintenanceSettings.of(member.properties()).mayDeleteFiles())) {
      throw TidemarkException.refused(
          name
              + " or a companion has gc.enabled=false, so no file of it may be deleted. Set it to"
              + " true under table-properties, and run compact with that settings file.");
    }
  }

  /** The tags and branches that go with the older snapshots. */
  static List<String> tagsOf(Table table) {
    return table.refs().keySet().stream()
        .filter(ref -> !ref.equals(SnapshotRef.MAIN_BRANCH))
        .sorted()
        .toList();
  }

  /** A new fencing token keeps a job from ever committing one of the listed files. */
  void purge() {
    List<Purge> listed = members().map(Purge::new).toList();
    if (lake.find(name) != null) {
      ConcurrentCommitException.retried(
          "remove the old files of " + name,
          () -> {
            Table table = lake.load(name);
            CommandCommit fence = new CommandCommit(lake, name, table, command);
            fence.commit(table, fence.ledger(), staged -> new FileChanges());
            return table;
          });
    }
    listed.forEach(Purge::run);
  }

  private Stream<Table> members() {
    return Companions.withHistory(lake, name).stream().map(lake::find).filter(Objects::nonNull);
  }
}
