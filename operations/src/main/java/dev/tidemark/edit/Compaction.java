package dev.tidemark.edit;

import dev.tidemark.commit.HistoryCommit;
import dev.tidemark.commit.Tables;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.maintenance.MaintenanceResult;
import dev.tidemark.mirror.IndexSettings;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import java.util.Map;
import org.apache.iceberg.Table;

/**
 * Maintains a table and its companions now. It changes no row, so it needs no {@link TableEdit}.
 */
public final class Compaction {
  private Compaction() {}

  /** Sets the user's table properties first. Returns what was done to each table. */
  public static Map<String, MaintenanceResult> run(
      Lake lake, String name, Map<String, String> properties) {
    // When every record was rejected, the rejects table is the only one.
    if (lake.find(Companions.rejects(name)) == null) {
      lake.load(name);
    }
    MaintenanceSettings.of(properties);
    IndexSettings.of(properties);
    Tables.applyProperties(lake, name, properties);
    Table history = HistoryTable.find(lake, name);
    if (history != null && lake.find(name) != null) {
      // Files that wait for their commit would otherwise become orphans.
      HistoryCommit.settle(lake.load(name), history);
    }
    return Maintenance.runWithCompanions(lake, name);
  }
}
