package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.query.AsOf;
import dev.tidemark.query.HistoryRows;
import dev.tidemark.query.RowCount;
import dev.tidemark.query.RowPrinter;
import dev.tidemark.query.SortedRows;
import dev.tidemark.query.UserColumns;
import dev.tidemark.query.Where;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import java.time.Instant;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Prints a table's rows. */
@Command(
    name = "show",
    description = "Print a table's rows, sorted by key, as they are or as they were.",
    footer = {
      "",
      "Examples:",
      "  tidemark show --where \"Quantity >= 10 AND Country IN (Chile, Japan)\"",
      "  tidemark show --as-of 10m --count",
      "  tidemark show --history --where \"InvoiceNo = 536365\"",
      "  tidemark show --table silver.orders --format csv > orders.csv"
    })
final class ShowCommand extends BaseCommand {
  @Mixin RowOptions rows;

  @Option(
      names = "--as-of",
      paramLabel = "WHEN",
      order = 24,
      description =
          "Read the table as it was at a snapshot id, a tag, a time (UTC unless it has an offset)"
              + " or an age such as 10m.")
  @Nullable String asOf;

  @Option(
      names = "--history",
      order = 24,
      description =
          "Print every version of each row, with the times from and to which it was valid.")
  boolean history;

  @Option(
      names = "--valid-at",
      paramLabel = "TIME",
      order = 24,
      description = "Print the rows as the source had them at this time or age, from the history.")
  @Nullable String validAt;

  @Option(names = "--bookkeeping", order = 25, description = "Print the _cdc columns too.")
  boolean bookkeeping;

  /** There, {@code history} tells the job to keep one. */
  @Override
  boolean takesFromSettings(String option) {
    return !option.equals("history");
  }

  @Override
  public Integer call() {
    long limit = rows.limit(json());
    try (Lake lake = openLakeOrDemo()) {
      String name = existingTable(lake);
      Table found = tableToRead(lake, name);
      if (history || validAt != null) {
        showHistory(name, found, HistoryTable.find(lake, name), limit);
        return ExitCode.DONE;
      }
      Snapshot snapshot = snapshot(found);
      Schema schema = UserColumns.at(found, snapshot);
      Expression filter = Where.parse(rows.where, schema);
      if (rows.count) {
        long count = RowCount.of(found, snapshot, filter);
        print(RowPrinter.heading(name, snapshot).put("count", count), Long.toString(count));
      } else {
        rows.print(
            this,
            RowPrinter.heading(name, snapshot),
            SortedRows.read(
                found,
                snapshot,
                bookkeeping ? schema.columns() : UserColumns.ofSource(schema),
                filter,
                limit));
      }
      return ExitCode.DONE;
    }
  }

  private @Nullable Snapshot snapshot(Table found) {
    if (asOf == null) {
      return found.currentSnapshot();
    }
    Snapshot snapshot = AsOf.find(found, "--as-of", asOf);
    err()
        .println(
            "As of snapshot "
                + snapshot.snapshotId()
                + ", committed "
                + Instant.ofEpochMilli(snapshot.timestampMillis())
                + ".");
    return snapshot;
  }

  private void showHistory(String name, Table table, @Nullable Table stored, long limit) {
    if (asOf != null) {
      throw TidemarkException.refused(
          "--as-of chooses a snapshot. For the history at a time of the source, give --valid-at"
              + " instead.");
    }
    if (stored == null) {
      throw TidemarkException.refused(
          name + " keeps no history. Start one by giving --history to run or apply.");
    }
    HistoryRows versions = new HistoryRows(table, stored, console()::warnOnce);
    Expression filter = Where.parse(rows.where, versions.schema());
    ObjectNode head = RowPrinter.heading(name, stored.currentSnapshot());
    if (validAt == null) {
      rows.print(this, head, versions.versions(filter, bookkeeping, limit));
      return;
    }
    Instant time =
        AsOf.time(validAt)
            .orElseThrow(
                () ->
                    TidemarkException.refused(
                        "--valid-at '"
                            + validAt
                            + "' is not a time such as 2024-03-02T09:00Z or an age such as 30d."));
    rows.print(this, head.put("validAt", time.toString()), versions.validAt(time, filter, limit));
  }
}
