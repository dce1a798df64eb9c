package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.edit.Compaction;
import dev.tidemark.maintenance.MaintenanceResult;
import dev.tidemark.print.Figures;
import dev.tidemark.table.Lake;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Runs maintenance on a table and its companions, and says what it did. */
@Command(
    name = "compact",
    description =
        "Merge small files, drop deleted rows and expire old snapshots now. No row changes,"
            + " and a job may be running.",
    footer = {
      "",
      "Examples:",
      "  tidemark compact",
      "  tidemark compact --table silver.orders --json"
    })
final class CompactCommand extends BaseCommand {

  @Mixin AllTables all;

  @Override
  public Integer call() {
    try (Lake lake = openLake()) {
      if (all.given) {
        return all.run(this, lake, name -> compact(lake, name, new ArrayList<>()));
      }
      List<String> lines = new ArrayList<>();
      print(compact(lake, existingTable(lake), lines).json(), String.join("\n", lines));
      return ExitCode.DONE;
    }
  }

  /** Adds a line to {@code lines} for the table and for each companion. */
  private AllTables.Line compact(Lake lake, String name, List<String> lines) {
    Map<String, MaintenanceResult> results =
        Compaction.run(lake, name, config.section("table-properties"));
    MaintenanceResult total =
        results.values().stream().reduce(MaintenanceResult.NOTHING, MaintenanceResult::plus);
    ArrayNode tables = Json.MAPPER.createArrayNode();
    results.forEach(
        (member, result) -> {
          tables.add(asJson(member, result));
          lines.add(member + ": " + asText(result) + ".");
        });
    return new AllTables.Line(
        asJson(name, total).set("tables", tables),
        name + ": " + asText(total) + ".",
        ExitCode.DONE,
        total.bytesWritten());
  }

  private static ObjectNode asJson(String table, MaintenanceResult result) {
    return Json.MAPPER
        .createObjectNode()
        .put("table", table)
        .put("equality_delete_files_removed", result.equalityDeleteFilesRemoved())
        .put("position_delete_files_removed", result.positionDeleteFilesRemoved())
        .put("position_delete_files_written", result.positionDeleteFilesWritten())
        .put("data_files_removed", result.dataFilesRemoved())
        .put("data_files_written", result.dataFilesWritten())
        .put("bytes_written", result.bytesWritten())
        .put("snapshots_expired", result.snapshotsExpired())
        .put("expired_files_deleted", result.expiredFilesDeleted())
        .put("orphan_files_deleted", result.orphanFilesDeleted());
  }

  private static String asText(MaintenanceResult result) {
    List<String> parts = new ArrayList<>();
    tell(parts, "removed", result.equalityDeleteFilesRemoved(), "equality delete file");
    tell(parts, "removed", result.positionDeleteFilesRemoved(), "position delete file");
    tell(parts, "wrote", result.positionDeleteFilesWritten(), "position delete file");
    tell(parts, "removed", result.dataFilesRemoved(), "data file");
    tell(parts, "wrote", result.dataFilesWritten(), "data file");
    tell(parts, "expired", result.snapshotsExpired(), "snapshot");
    tell(parts, "deleted", result.expiredFilesDeleted(), "expired file");
    tell(parts, "deleted", result.orphanFilesDeleted(), "orphan file");
    return parts.isEmpty() ? "nothing to do" : String.join(", ", parts);
  }

  private static void tell(List<String> parts, String verb, long count, String noun) {
    if (count > 0) {
      parts.add(verb + " " + Figures.count(count, noun));
    }
  }
}
