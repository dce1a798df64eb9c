package dev.tidemark.edit;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.maintenance.Purge;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.util.List;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;

/** The older snapshots and unused files of a table and its companions, which a purge removes. */
public record OldFiles(Lake lake, String name) {
  /**
   * What a purge costs.
   *
   * @param tags the tags and branches that go with the older snapshots
   * @param deletesFiles false where the catalog's service alone can delete them
   */
  public record Cost(long snapshots, List<String> tags, boolean deletesFiles) {}

  /** Refuses settings under which no file would be deleted. */
  public Cost cost() {
    Table table = lake.find(name);
    if (ownedByService()) {
      return new Cost(0, List.of(), false);
    }
    if (lake.mayNotDelete()) {
      throw TidemarkException.refused(
          "The catalog's s3.delete-enabled is false, so no file would be deleted. Remove that"
              + " setting for this command.");
    }
    if (Companions.existing(lake, name).values().stream()
        .anyMatch(member -> !Mirror.of(member).maintenance().mayDeleteFiles())) {
      throw TidemarkException.refused(
          name
              + " or a companion has gc.enabled=false, so no file of it may be deleted. Set it to"
              + " true under table-properties, and run compact with that settings file.");
    }
    return table == null
        ? new Cost(0, List.of(), true)
        : new Cost(
            Lake.metadata(table).snapshots().size(),
            table.refs().keySet().stream()
                .filter(ref -> !ref.equals(SnapshotRef.MAIN_BRANCH))
                .sorted()
                .toList(),
            true);
  }

  List<Purge> list() {
    return ownedByService()
        ? List.of()
        : Companions.existing(lake, name).values().stream().map(Purge::new).toList();
  }

  private boolean ownedByService() {
    Table table = lake.find(name);
    return (table == null ? lake.service() : CatalogService.of(table)).ownsFiles();
  }
}
