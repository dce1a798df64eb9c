package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Counts;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.correct.ChangeSample;
import dev.tidemark.correct.Undo;
import dev.tidemark.query.AsOf;
import dev.tidemark.table.Lake;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "undo",
    description =
        "Make the rows as they were at a snapshot, a tag or a time, in a new commit. Nothing is"
            + " lost, and a job may be running.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  tidemark snapshots",
      "  tidemark undo --to before_load --dry-run",
      "  tidemark undo --to 2h --where \"Country = France\""
    })
final class UndoCommand extends BaseCommand {
  @Option(
      names = "--to",
      paramLabel = "WHEN",
      order = 11,
      description =
          "The state to go back to: a snapshot id, a tag, a time (UTC unless it has an offset) or"
              + " an age such as 10m.")
  @Nullable String to;

  @Option(
      names = "--where",
      paramLabel = "CONDITION",
      order = 12,
      description =
          "Undo only the keys whose row met this condition then or does now, written as for show."
              + " Repeatable.")
  List<String> where = new ArrayList<>();

  @Option(
      names = "--dry-run",
      order = 13,
      description = "Show the counts and a sample of the changes, and write nothing.")
  boolean dryRun;

  /** What is undone has to be typed. */
  @Override
  boolean takesFromSettings(String option) {
    return !option.equals("where") && !option.equals("to");
  }

  @Override
  public Integer call() {
    if (to == null) {
      throw TidemarkException.refused(
          "Say to when, with --to. The command snapshots lists the writes.");
    }
    try (Lake lake = openLake()) {
      String name = existingTable(lake);
      Undo.Result result =
          new Undo(lake, name, where).run(AsOf.find(lake.load(name), "--to", to), dryRun);
      ObjectNode json =
          Json.MAPPER
              .createObjectNode()
              .put("table", name)
              .put("dryRun", dryRun)
              .put("to", Long.toString(result.to()))
              .put("before", Long.toString(result.before()));
      Stream.of(Counts.Kind.INSERTED, Counts.Kind.UPDATED, Counts.Kind.DELETED)
          .forEach(kind -> json.put(kind.label(), result.counts().get(kind)));
      result.addedColumns().forEach(json.putArray("addedColumns")::add);
      if (dryRun) {
        json.set("sample", ChangeSample.json(result.schema(), result.sample()));
      }
      print(json, String.join("\n", lines(name, result)));
      return ExitCode.DONE;
    }
  }

  private List<String> lines(String name, Undo.Result result) {
    Counts counts = result.counts();
    List<String> lines =
        new ArrayList<>(
            List.of(
                counts.isEmpty()
                    ? "The rows of "
                        + name
                        + (where.isEmpty() ? "" : " that meet the condition")
                        + " are already as in snapshot "
                        + result.to()
                        + "."
                    : String.format(
                        Locale.ROOT,
                        "%s %s to snapshot %d: %,d brought back, %,d changed back, %,d deleted.",
                        dryRun ? "Would undo" : "Undid",
                        name,
                        result.to(),
                        counts.get(Counts.Kind.INSERTED),
                        counts.get(Counts.Kind.UPDATED),
                        counts.get(Counts.Kind.DELETED))));
    if (dryRun) {
      lines.addAll(ChangeSample.lines(result.schema(), result.sample()));
    }
    for (String column : result.addedColumns()) {
      lines.add(
          "The column "
              + column
              + " was added since, and stays. To remove it, run: "
              + remedies().alter(name, List.of("--drop-column", column)));
    }
    if (!counts.isEmpty() && result.mirrors()) {
      lines.add(
          "The source is not changed, so verify reports these rows until it changes them again.");
    }
    if (!counts.isEmpty() && !dryRun) {
      lines.add(
          "To take this back, run: "
              + remedies().command("undo", name, List.of("--to=" + result.before())));
    }
    return lines;
  }
}
