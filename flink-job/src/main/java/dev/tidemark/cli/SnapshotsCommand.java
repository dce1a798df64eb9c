package dev.tidemark.cli;

import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.query.SnapshotList;
import dev.tidemark.table.Lake;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "snapshots",
    description =
        "List a table's writes, the newest first, each with its time, counts, origin and tags.",
    footerHeading = "%nExample:%n",
    footer = "  tidemark snapshots --table silver.orders --limit 10")
final class SnapshotsCommand extends BaseCommand {

  @Option(
      names = "--maintenance",
      order = 11,
      description = "List the snapshots that changed no row too.")
  boolean maintenance;

  @Option(
      names = "--limit",
      paramLabel = "N",
      order = 12,
      description = "List at most N snapshots (default: no limit).")
  long limit = Long.MAX_VALUE;

  @Override
  public Integer call() {
    if (limit < 0) {
      throw TidemarkException.refused("--limit must be 0 or more.");
    }
    try (Lake lake = openLakeOrDemo()) {
      String name = existingTable(lake);
      SnapshotList list = SnapshotList.of(tableToRead(lake, name), maintenance, limit);
      print(
          Json.MAPPER.createObjectNode().put("table", name).putPOJO("snapshots", list.snapshots()),
          list.text());
      return ExitCode.DONE;
    }
  }
}
