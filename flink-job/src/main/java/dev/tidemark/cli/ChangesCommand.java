package dev.tidemark.cli;

import dev.tidemark.common.ExitCode;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.query.AsOf;
import dev.tidemark.query.RowChanges;
import dev.tidemark.query.RowPrinter;
import dev.tidemark.query.SortedRows;
import dev.tidemark.query.UserColumns;
import dev.tidemark.query.Where;
import dev.tidemark.table.Lake;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "changes",
    description =
        "Print the rows that were inserted, updated and deleted between two snapshots, tags or"
            + " times, and the point to go on from.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  tidemark changes --from 1h",
      "  tidemark changes --from start --json",
      "  tidemark changes --from 4218734409 --to month_end --format csv"
    })
final class ChangesCommand extends BaseCommand {
  private static final String START = "start";

  @Mixin RowOptions rows;

  @Option(
      names = "--from",
      paramLabel = "WHEN",
      order = 18,
      description =
          "Where the changes start: a snapshot id, a tag, a time, an age, or start for the empty"
              + " table.")
  @Nullable String from;

  @Option(
      names = "--to",
      paramLabel = "WHEN",
      order = 19,
      description =
          "Where they end: a snapshot id, a tag, a time or an age (default: the current snapshot).")
  @Nullable String to;

  private boolean comparing;

  @Override
  public Integer call() {
    long limit = rows.limit(json());
    if (from == null) {
      throw TidemarkException.refused(
          "Say since when, with --from: a snapshot id, a tag, a time, an age, or start.");
    }
    try (Lake lake = openLakeOrDemo()) {
      String name = existingTable(lake);
      Table table = tableToRead(lake, name);

      Snapshot last = to == null ? table.currentSnapshot() : AsOf.find(table, "--to", to);
      Schema schema = UserColumns.at(table, last);
      Expression filter = Where.parse(rows.where, schema);
      comparing = true;
      Snapshot first =
          from.equals(START) && table.snapshot(START) == null
              ? null
              : AsOf.find(table, "--from", from);
      SortedRows changes = RowChanges.read(table, first, last, schema, filter, limit);
      // To go on after a list that was cut short would skip the rest.
      String next =
          !rows.count && changes.size() < changes.matched()
              ? null
              : last == null ? START : Long.toString(last.snapshotId());
      rows.print(
          this,
          RowPrinter.heading(name, last)
              .put("from", first == null ? START : Long.toString(first.snapshotId()))
              .put("next", next),
          changes);
      if (next != null) {
        err().println("To go on from here, give --from=" + next);
      }
      return ExitCode.DONE;
    }
  }

  @Override
  String adviceOn(String message) {
    return comparing ? " To begin again with all rows, give --from start." : "";
  }
}
