package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.commit.Ledger;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.erase.Erase;
import dev.tidemark.print.Figures;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "erase",
    description =
        "Remove the values of some keys from the table, its history, its rejects and every file"
            + " that held them. All older snapshots and tags go too. A job may be running.",
    exitCodeList = {"3:Nothing that the table stores meets the condition."},
    footerHeading = "%nExamples:%n",
    footer = {
      "  tidemark erase --table silver.customers --where 'id = 17850' --dry-run",
      "  tidemark erase --table silver.online_retail --where 'CustomerID = 17850'"
    })
final class EraseCommand extends BaseCommand {
  @Option(
      names = "--where",
      paramLabel = "CONDITION",
      order = 11,
      description =
          "Erase each key of which any stored version meets this condition, written as for show."
              + " Repeatable.")
  List<String> where = new ArrayList<>();

  @Option(names = "--dry-run", order = 12, description = "Say what would go, and write nothing.")
  boolean dryRun;

  /** What is erased has to be typed. */
  @Override
  boolean takesFromSettings(String option) {
    return !option.equals("where");
  }

  @Override
  public Integer call() {
    if (where.isEmpty()) {
      throw TidemarkException.refused("Name the keys with --where, as in --where 'id = 17850'.");
    }
    try (Lake lake = openLake()) {
      String name = existingTable(lake);
      boolean hasTopic = !Ledger.of(lake.find(name)).topics().isEmpty();
      Erase.Result result = new Erase(lake, name, where).run(dryRun);
      ObjectNode json = Json.MAPPER.createObjectNode().put("table", name).put("dryRun", dryRun);
      print(
          json.setAll(Json.MAPPER.<ObjectNode>valueToTree(result)),
          result.foundNothing()
              ? "Nothing that "
                  + name
                  + " stores meets the condition, so nothing was changed. A hashed column is"
                  + " matched by its hash."
              : String.join("\n", lines(name, result, hasTopic)));
      return result.foundNothing() ? ExitCode.NEEDS_A_LOOK : ExitCode.DONE;
    }
  }

  static String cost(long snapshots, List<String> tags) {
    return "That costs time travel to "
        + Figures.count(snapshots, "older snapshot")
        + (tags.isEmpty() ? "." : ", and the tags and branches " + String.join(", ", tags) + ".");
  }

  private List<String> lines(String name, Erase.Result result, boolean hasTopic) {
    return List.of(
        "%s%s from %s: %s, %s in the history, and the bytes of %s."
            .formatted(
                dryRun ? "Would erase " : "Erased ",
                Figures.count(result.keys(), "key"),
                name,
                Figures.count(result.rows(), "row"),
                Figures.count(result.versions(), "version"),
                Figures.count(result.rejects(), "reject")),
        (result.unsearchable()
                ? "Snapshots from before an alter cannot be searched, so they go in any case. "
                : "")
            + cost(result.snapshots(), result.tags()),
        ("Each key itself stays in %s and in any history, and %s has digests by which the row is"
                + " known again. So neither older events nor a new snapshot bring it back. A newer"
                + " change does.")
            .formatted(Companions.deleted(name), Companions.erased(name)),
        "Out of reach are the source database, "
            + (hasTopic ? "the topic, " : "")
            + "other tables, exported files, backups, and old versions of objects in a bucket.");
  }
}
