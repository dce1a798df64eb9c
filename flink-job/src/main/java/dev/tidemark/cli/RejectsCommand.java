package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.edit.ClearedRejects;
import dev.tidemark.print.Figures;
import dev.tidemark.print.OutputFile;
import dev.tidemark.query.RejectsPrinter;
import dev.tidemark.query.RowCount;
import dev.tidemark.query.Where;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Lists or exports the records that could not be applied. */
@Command(
    name = "rejects",
    description =
        "List the records that could not be applied, export them for mending, or clear them.",
    footer = {
      "",
      "Examples:",
      "  tidemark rejects",
      "  tidemark rejects --table silver.orders --export bad.jsonl",
      "  tidemark apply bad.jsonl --table silver.orders    # once the file is mended",
      "  tidemark rejects --table silver.orders --clear --where 'offset < 500'"
    })
final class RejectsCommand extends BaseCommand {
  private static final long LISTED = 100;

  @Option(
      names = "--export",
      paramLabel = "FILE",
      order = 20,
      description = "Write them as JSON lines, which apply and publish read.")
  @Nullable Path export;

  @Option(
      names = "--limit",
      paramLabel = "N",
      order = 21,
      description = "At most N records (default: " + LISTED + " in the list, else all).")
  @Nullable Long limit;

  @Option(
      names = "--where",
      paramLabel = "CONDITION",
      order = 22,
      description =
          "Take only those that meet this condition on topic, partition, offset, reason or"
              + " rejected_at, written as for show. Repeatable.")
  List<String> where = new ArrayList<>();

  @Option(
      names = "--clear",
      order = 23,
      description = "Delete them, since they were dealt with. A job may be running.")
  boolean clear;

  @Mixin AllTables all;

  /** A condition in the settings file is meant for {@code show}. */
  @Override
  boolean takesFromSettings(String option) {
    return !option.equals("where");
  }

  @Override
  public Integer call() {
    if (limit != null && limit < 0) {
      throw TidemarkException.refused("--limit must be 0 or more.");
    }
    if (clear && limit != null) {
      throw TidemarkException.refused("--clear takes no --limit. Choose the records with --where.");
    }
    if (all.given && export != null) {
      throw TidemarkException.refused(
          "--export writes the records of one table. Name it with --table instead of --all.");
    }
    Expression filter = Where.parse(where, Companions.REJECTS);
    long usual = export == null && !json() ? LISTED : Long.MAX_VALUE;
    long most = limit == null ? usual : limit;
    try (Lake lake = openLakeOrDemo()) {
      if (all.given) {
        return all.run(
            this, lake, name -> count(name, lake.find(Companions.rejects(name)), filter));
      }
      String name = existingTable(lake);
      // When every record was rejected, the rejects table is the only one.
      Table companion = lake.find(Companions.rejects(name));
      if (companion == null) {
        lake.load(name);
      }
      if (clear && export == null) {
        AllTables.Line cleared = count(name, companion, filter);
        print(cleared.json(), cleared.text());
        return ExitCode.DONE;
      }
      try (OutputFile file = export == null ? null : new OutputFile(export);
          RejectsPrinter rejects = new RejectsPrinter(companion, filter, most)) {
        ObjectNode result =
            Json.MAPPER.createObjectNode().put("table", name).put("count", rejects.count());
        long given = Math.min(most, rejects.count());
        if (file != null) {
          rejects.lines().forEach(file::line);
          file.finish();
          if (clear) {
            result.setAll(count(name, companion, filter).json());
          }
          print(
              result.put("exported", given).put("file", String.valueOf(export)),
              "Wrote " + records(given) + " to " + export + (clear ? ", and cleared them." : "."));
        } else if (json()) {
          rejects.json(result, out());
        } else {
          list(name, rejects, given);
        }
      }
      return ExitCode.DONE;
    }
  }

  /** Clears them too, if that was asked for. */
  private AllTables.Line count(String name, @Nullable Table companion, Expression filter) {
    long count =
        companion == null
            ? 0
            : clear
                ? ClearedRejects.clear(companion, companion.currentSnapshot(), filter)
                : RowCount.of(companion, companion.currentSnapshot(), filter);
    ObjectNode json = Json.MAPPER.createObjectNode().put("table", name).put("count", count);
    return new AllTables.Line(
        clear ? json.put("cleared", count) : json,
        name + ": " + (clear ? "cleared " : "") + records(count) + ".",
        ExitCode.DONE,
        count);
  }

  private void list(String name, RejectsPrinter rejects, long given) {
    if (rejects.count() == 0) {
      out().println(name + " has no rejected records.");
      return;
    }
    rejects.print(out());
    out()
        .println(
            (given < rejects.count() ? "The first " + given + " of " : "")
                + records(rejects.count())
                + ". To mend them, use --export FILE, and --clear once they are dealt with.");
  }

  private static String records(long count) {
    return Figures.count(count, "rejected record");
  }
}
