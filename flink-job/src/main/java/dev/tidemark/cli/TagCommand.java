package dev.tidemark.cli;

import dev.tidemark.common.ExitCode;
import dev.tidemark.edit.Tags;
import dev.tidemark.query.RowPrinter;
import dev.tidemark.table.Lake;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "tag",
    description =
        "Name a snapshot. It then never expires, and show, changes and undo take the name.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  tidemark tag before_load",
      "  tidemark tag month_end --as-of 2025-03-31T23:59Z",
      "  tidemark tag before_load --delete"
    })
final class TagCommand extends BaseCommand {
  @Parameters(paramLabel = "NAME", description = "The tag.")
  String tag = "";

  @Option(
      names = "--as-of",
      paramLabel = "WHEN",
      order = 11,
      description = "A snapshot id, a tag, a time or an age (default: the current snapshot).")
  @Nullable String asOf;

  @Option(names = "--delete", order = 12, description = "Remove the tag.")
  boolean delete;

  /** There, {@code as-of} is meant for {@code show}. */
  @Override
  boolean takesFromSettings(String option) {
    return !option.equals("as-of") && !option.equals("delete");
  }

  @Override
  public Integer call() {
    try (Lake lake = openLake()) {
      String name = existingTable(lake);
      Table table = lake.load(name);
      Snapshot snapshot = delete ? Tags.remove(table, tag) : Tags.add(table, tag, asOf);
      print(
          RowPrinter.heading(name, snapshot).put("tag", tag).put("deleted", delete),
          (delete ? "Removed the tag " + tag + " from" : "The tag " + tag + " names")
              + " snapshot "
              + snapshot.snapshotId()
              + " of "
              + name
              + ".");
      return ExitCode.DONE;
    }
  }
}
