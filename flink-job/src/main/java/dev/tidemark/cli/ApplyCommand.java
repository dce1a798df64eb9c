package dev.tidemark.cli;

import dev.tidemark.commit.Ledger;
import dev.tidemark.common.Nearest;
import dev.tidemark.feed.Routing;
import dev.tidemark.run.FileRun;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "apply",
    description =
        "Merge files of rows or events into a table, in the order given. Each lands whole or not at"
            + " all.",
    exitCodeList = {
      "1:The table has paused, or the maintenance at the end has failed.",
      "3:Records were rejected."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  tidemark apply seeds/invoices.csv seeds/update.csv",
      "  tidemark apply prices.xlsx --table silver.products --key product_id --dry-run",
      "  tidemark apply online_retail.csv.gz --key InvoiceNo,LineNo --number-lines LineNo"
    })
final class ApplyCommand extends JobCommand {
  @Mixin FileReadingOptions files;

  @Override
  public Integer call() {
    String name = Objects.requireNonNullElse(givenTable(), TableSpec.DEFAULT_NAME);
    TableSpec named = shape.spec(name, config);
    Routing.of("", named).checkNamed();
    try (Lake lake = openLake()) {
      Predicate<String> leadsHere = topic -> usualTableFor(topic).equals(name);
      TableSpec target =
          privacy.applyTo(
              named,
              config,
              config.topics().stream().filter(leadsHere).toList(),
              likelyTopics(name).filter(leadsHere).toList(),
              column -> mayAdd(column, named, lake.find(name)));
      FileRun run =
          new FileRun(
              lake, target, files.paths, files.readings(), files.again, files.guards(), console());
      FileReport report =
          new FileReport(
              target.name(),
              files.dryRun ? run.dryRun(lake, onBadRecord, console()) : inSession(lake, run::apply),
              files.dryRun);
      print(report.json(), report.text());
      return files.dryRun ? report.status() : statusFor(Map.of(target.name(), report.sum()));
    }
  }

  /** Whether the files may give the table a column of this name, or of nearly this one. */
  private boolean mayAdd(String column, TableSpec spec, @Nullable Table table) {
    if (table != null
        && (table.schema().caseInsensitiveFindField(column) != null
            || !Ledger.feedsEverRead(table).isEmpty())) {
      return false;
    }
    return files.paths.stream()
        .map(path -> files.readings().inspect(path, spec, table))
        .anyMatch(
            file ->
                file.plainRows()
                    ? file.columns().stream().anyMatch(column::equalsIgnoreCase)
                        || (table == null && Nearest.mistyped(column, file.columns()).isPresent())
                    : table == null);
  }

  /** For each pattern of the settings file, topics that it matches and that end as the table. */
  private Stream<String> likelyTopics(String table) {
    String last = StringUtils.substringAfterLast(table, '.');
    return config.patterns().keySet().stream()
        .flatMap(
            pattern -> {
              String text =
                  pattern
                      .pattern()
                      .replaceAll("\\\\[QE]", "")
                      .replaceAll("(\\.|\\[\\^\\.])[*+]", "*")
                      .replaceAll("\\[\\.]|\\\\\\.", ".");
              String start = StringUtils.substringBefore(text, "*");
              return Stream.of(last, start + last, start + "any." + last, start + "any.any." + last)
                  .filter(pattern.asMatchPredicate());
            });
  }

  @Override
  String failedTable() {
    return Objects.requireNonNullElse(givenTable(), TableSpec.DEFAULT_NAME);
  }
}
