package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.maintenance.Repair;
import dev.tidemark.print.Figures;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "repair",
    description =
        "Make a table readable again whose newest snapshots have lost files, by going back to the"
            + " newest whole one.",
    exitCodeList = {"3:A write is undone, so its changes have to be read or applied again."},
    footerHeading = "%nExample:%n",
    footer = "  tidemark repair --table silver.orders --dry-run")
final class RepairCommand extends BaseCommand {
  @Option(
      names = "--dry-run",
      order = 1,
      description = "Say what would be done, and write nothing.")
  boolean dryRun;

  @Override
  public Integer call() {
    try (Lake lake = openLake()) {
      String name = existingTable(lake);
      lake.load(name);
      ObjectNode json = Json.MAPPER.createObjectNode().put("table", name).put("dryRun", dryRun);
      ArrayNode tables = json.putArray("tables");
      List<String> lines = new ArrayList<>();
      long undone = 0;
      for (Map.Entry<String, Table> each : Companions.existing(lake, name).entrySet()) {
        String member = each.getKey();
        Repair.Result result = Repair.run(each.getValue(), dryRun);
        undone += result.writesUndone();
        tables
            .addObject()
            .put("table", member)
            .put("snapshotsDropped", result.snapshotsDropped())
            .put("writesUndone", result.writesUndone());
        lines.add(
            member
                + (result.snapshotsDropped() == 0
                    ? ": every snapshot has its files."
                    : (dryRun ? ": would drop " : ": dropped ")
                        + Figures.count(result.snapshotsDropped(), "damaged snapshot")
                        + ", which undoes "
                        + Figures.count(result.writesUndone(), "write")
                        + "."));
      }
      if (undone > 0) {
        lines.add(
            "The next run reads the undone changes from the source again. Files have to be applied"
                + " again.");
      }
      print(json, String.join("\n", lines));
      return undone > 0 ? ExitCode.NEEDS_A_LOOK : ExitCode.DONE;
    }
  }
}
