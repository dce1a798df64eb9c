package dev.tidemark.cli;

import dev.tidemark.plan.Routing;
import dev.tidemark.run.FileRun;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "apply",
    description =
        "Merge change-set files into a table, in the order given. Each lands whole or not at all.",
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
    TableSpec target =
        privacy.applyTo(
            shape.spec(name, config),
            config,
            config.topics().stream().filter(topic -> usualTableFor(topic).equals(name)).toList());
    Routing.of("", target).checkNamed();
    try (Lake lake = openLake()) {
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

  @Override
  String failedTable() {
    return Objects.requireNonNullElse(givenTable(), TableSpec.DEFAULT_NAME);
  }
}
