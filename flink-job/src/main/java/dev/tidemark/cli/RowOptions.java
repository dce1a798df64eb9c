package dev.tidemark.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.print.Figures;
import dev.tidemark.query.RowPrinter;
import dev.tidemark.query.SortedRows;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which rows to print, and how. */
final class RowOptions {
  private static final long ALIGNED_ROWS = 100;

  enum Format {
    TABLE,
    CSV,
    JSONL
  }

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      order = 20,
      description = "The output format: table, csv or jsonl (default: table).")
  Format format = Format.TABLE;

  @Option(
      names = "--where",
      paramLabel = "CONDITION",
      order = 21,
      description =
          "Print only the rows that meet this condition. It takes = != < <= > >=, IN (...) and IS"
              + " [NOT] NULL, joined by AND and OR. Repeatable.")
  List<String> where = new ArrayList<>();

  @Option(
      names = "--limit",
      paramLabel = "N",
      order = 22,
      description =
          "Print at most N rows (default: " + ALIGNED_ROWS + " in an aligned table, else all).")
  @Nullable Long limit;

  @Option(names = "--count", order = 23, description = "Print only the number of rows.")
  boolean count;

  @Option(
      names = "--keep-formulas",
      order = 26,
      description = "In CSV, put no apostrophe before text that a spreadsheet would run.")
  boolean keepFormulas;

  /** How many rows to read. Refuses options that contradict each other. */
  long limit(boolean json) {
    if (limit != null && limit < 0) {
      throw TidemarkException.refused("--limit must be 0 or more.");
    }
    if (json && format != Format.TABLE) {
      throw TidemarkException.refused("Give --json or --format, not both.");
    }
    return count
        ? 0
        : limit != null ? limit : format == Format.TABLE && !json ? ALIGNED_ROWS : Long.MAX_VALUE;
  }

  /** {@code head} has the first fields of the JSON. It closes the rows. */
  void print(BaseCommand command, ObjectNode head, SortedRows rows) {
    PrintWriter out = command.out();
    try (rows) {
      if (count) {
        command.print(head.put("count", rows.matched()), Long.toString(rows.matched()));
      } else if (command.json()) {
        RowPrinter.json(head, rows, out);
      } else if (format == Format.CSV) {
        RowPrinter.csv(rows, !keepFormulas, out);
      } else if (format == Format.JSONL) {
        RowPrinter.jsonLines(rows, out);
      } else {
        RowPrinter.table(rows, out);
        String total = Figures.count(rows.matched(), "row");
        out.println(
            rows.size() == rows.matched()
                ? total
                : "The first %s of %s. For more, use --limit or --format csv."
                    .formatted(rows.size(), total));
      }
    }
  }
}
