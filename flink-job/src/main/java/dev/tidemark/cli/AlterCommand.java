package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.alter.Alter;
import dev.tidemark.alter.Alteration;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.Doubt;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Json;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.edit.OldFiles;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Chosen.AppendOnly;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.print.Figures;
import dev.tidemark.table.Lake;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "alter",
    description =
        "Rename, retype or drop a column, or change the key or the partitioning. It lands whole or"
            + " not at all, and a job may be running. A paused table goes on by itself afterwards.",
    exitCodeList = {
      "3:Values became null under --null-misfits, or the catalog keeps old files with the clear"
          + " values of a private column."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  tidemark alter --table silver.orders --rename-column note=comment --dry-run",
      "  tidemark alter --table silver.orders --retype-column quantity=string",
      "  tidemark alter --table silver.orders --key region,id --partition-by 'day(placed_at)'"
    })
final class AlterCommand extends BaseCommand {
  @Option(
      names = {"--rename-column", "--rename"},
      paramLabel = "OLD=NEW",
      order = 11,
      description =
          "Rename a column and keep its values. If the job has already added NEW, the two become"
              + " one. Repeatable.")
  Map<String, String> renames = new LinkedHashMap<>();

  @Option(
      names = {"--retype-column", "--retype"},
      paramLabel = "NAME=TYPE",
      order = 12,
      description =
          "Convert a column's stored values and those of later events, or add the column. A value"
              + " that does not fit refuses the change. Repeatable.")
  Map<String, String> retypes = new LinkedHashMap<>();

  @Option(
      names = "--null-misfits",
      order = 13,
      description = "Store null for a value that its new type cannot hold, instead of refusing.")
  boolean nullMisfits;

  @Option(
      names = {"--drop-column", "--drop"},
      paramLabel = "NAME",
      order = 14,
      description = "Remove a column, and leave it out of later events. Repeatable.")
  List<String> drops = new ArrayList<>();

  @Option(
      names = "--exclude-column",
      paramLabel = "NAME",
      order = 15,
      description =
          "Drop a column, and remove its values from the rejects and from every file. All older"
              + " snapshots and tags go. Repeatable.")
  List<String> excludes = new ArrayList<>();

  @Option(
      names = "--hash-column",
      paramLabel = "NAME",
      order = 16,
      description =
          "Replace a column's stored and later values by keyed hashes. All older snapshots and tags"
              + " go. Repeatable.")
  List<String> hashes = new ArrayList<>();

  @Option(
      names = "--optional-column",
      paramLabel = "NAME",
      order = 16,
      description =
          "Go on although the source does not have this excluded or hashed column. Repeatable.")
  List<String> optional = new ArrayList<>();

  @Option(
      names = "--key",
      paramLabel = "A,B",
      split = ",",
      order = 17,
      description = "Change the key, if no two rows would share the new one.")
  List<String> key = new ArrayList<>();

  @Option(
      names = "--fill",
      paramLabel = "NAME=VALUE",
      order = 18,
      description = "Give this value to the rows that have null in the column. Repeatable.")
  Map<String, String> fills = new LinkedHashMap<>();

  @Option(
      names = "--fill-older",
      paramLabel = "NAME[=VALUE]",
      order = 18,
      mapFallbackValue = Option.NULL_VALUE,
      description =
          "After a pause for a new column, give this value, or else the column's default, to the"
              + " rows from before the column, also to those that arrive late. Repeatable.")
  Map<String, @Nullable String> olderFills = new LinkedHashMap<>();

  @Option(
      names = "--partition-by",
      paramLabel = "TERM",
      order = 19,
      description =
          "Partition the rows that are written from now on, or stop that with none. Repeatable.")
  @Nullable List<String> partitionBy;

  @Option(
      names = "--accept-gap",
      order = 20,
      description = "Go on although changes after the table's position have expired or were lost.")
  boolean acceptGap;

  @Option(
      names = "--accept",
      paramLabel = "ANSWER",
      order = 20,
      description = "Answer what has paused the table, as its message says. Repeatable.")
  List<String> accepted = new ArrayList<>();

  @Option(
      names = "--ask",
      paramLabel = "ANSWER",
      order = 20,
      description = "Take back an answer of --accept, so that the table pauses again. Repeatable.")
  List<String> asked = new ArrayList<>();

  @Option(
      names = "--on-bad-record",
      paramLabel = "POLICY",
      order = 21,
      converter = JobCommand.Policy.class,
      description = "This table's own policy from now on: reject, always-reject or stop.")
  @Nullable OnBadRecord onBadRecord;

  @Option(
      names = "--append-only",
      order = 22,
      description =
          "Keep every insert of a table that has paused before its first write, for lack of a key.")
  boolean appendOnly;

  @Option(
      names = "--topic",
      paramLabel = "TOPIC",
      order = 23,
      description = "Give this table to a topic whose usual table belongs to another topic.")
  @Nullable String topic;

  @Option(
      names = "--dry-run",
      order = 24,
      description = "Check every row, say what would be done, and write nothing.")
  boolean dryRun;

  /** The job's settings describe the table as it was, so a change has to be typed. */
  @Override
  boolean takesFromSettings(String option) {
    return option.equals("home") || option.equals("table") || option.equals("json");
  }

  @Override
  public Integer call() {
    Alteration wanted = alteration();
    if (!wanted.changesColumns() && key.isEmpty() && wanted.rules().isEmpty()) {
      throw TidemarkException.refused("Say what to change. See 'tidemark alter --help'.");
    }
    try (Lake lake = openLake()) {
      String name = existingTable(lake);
      Alter.Result result = new Alter(lake, name, wanted).run(dryRun);
      ObjectNode json = Json.MAPPER.createObjectNode().put("table", name).put("dryRun", dryRun);
      print(
          json.setAll(Json.MAPPER.<ObjectNode>valueToTree(result)),
          String.join("\n", lines(name, result)));
      return result.nulled().isEmpty()
              && (result.purged() == null || result.purged().deletesFiles())
          ? ExitCode.DONE
          : ExitCode.NEEDS_A_LOOK;
    }
  }

  private List<String> lines(String name, Alter.Result result) {
    List<String> lines = new ArrayList<>();
    lines.add(
        (dryRun ? "Would alter " : "Altered ")
            + name
            + (result.steps().isEmpty() ? "." : ": " + String.join("; ", result.steps()) + "."));
    if (result.rowsRewritten() > 0) {
      lines.add(
          Figures.count(result.rowsRewritten(), "row")
              + (dryRun ? " would be" : "")
              + " written again.");
    }
    result
        .nulled()
        .forEach(
            (column, count) ->
                lines.add(
                    Figures.count(count, "value")
                        + " of "
                        + column
                        + " did not fit. Fetch them with verify --jdbc-url --fixes."));
    if (!retypes.isEmpty()) {
      lines.add("If the source converted its values in another way, verify --jdbc-url shows that.");
    }
    Optional.ofNullable(result.purged()).map(AlterCommand::line).ifPresent(lines::add);
    return lines;
  }

  private static String line(OldFiles.Cost cost) {
    if (!cost.deletesFiles()) {
      return "This catalog lets no client delete old files, so earlier snapshots hold the clear"
          + " values until the service has expired them.";
    }
    return "The clear values go from the rejects and from every older file too. "
        + EraseCommand.cost(cost.snapshots(), cost.tags());
  }

  private Alteration alteration() {
    Map<String, ColumnType> types = new LinkedHashMap<>();
    retypes.forEach((column, type) -> types.put(column, ColumnType.parse(type)));
    MirrorEdit rules = new MirrorEdit();
    if (acceptGap) {
      rules.set(Chosen.ACCEPTED_GAP);
    }
    if (onBadRecord != null) {
      rules.set(Chosen.ON_BAD_RECORD, onBadRecord);
    }
    if (appendOnly) {
      rules.set(Chosen.APPEND_ONLY, AppendOnly.ALWAYS);
    }
    if (topic != null) {
      rules.set(Chosen.TOPIC, topic);
    }
    accepted.forEach(answer -> rules.set(Chosen.ACCEPTED.of(Doubt.checked(answer)), true));
    asked.forEach(answer -> rules.set(Chosen.ACCEPTED.of(Doubt.checked(answer)), false));
    optional.forEach(column -> rules.set(Chosen.OPTIONAL.of(column)));
    return new Alteration(
        renames,
        types,
        drops,
        excludes,
        hashes,
        fills,
        olderFills,
        key.stream().map(String::strip).toList(),
        List.of("none").equals(partitionBy) ? List.of() : partitionBy,
        nullMisfits,
        rules.values());
  }
}
