package dev.tidemark.launcher;

import dev.tidemark.cli.BaseCommand;
import dev.tidemark.cli.RepeatedKeys;
import dev.tidemark.common.ExitCode;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.files.RowRules;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.print.Console;
import dev.tidemark.run.FileReadings;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    description =
        "Show changes, a crash, a replay, time travel and a history on an embedded Kafka broker,"
            + " with nothing else installed. Each run replaces the last one's table, in"
            + " .tidemark/demo unless --home is given.",
    footerHeading = "%nExamples:%n",
    footer = {"  tidemark demo", "  tidemark demo --data online_retail.csv.gz"})
final class DemoCommand extends BaseCommand {

  @Option(
      names = "--data",
      paramLabel = "CSV",
      order = 1,
      description = "Stream this Online Retail file instead, one row for each invoice line.")
  @Nullable Path data;

  @Option(
      names = "--key",
      paramLabel = "A,B",
      split = ",",
      order = 2,
      description = "The key for --data (default: InvoiceNo and the line's number, LineNo).")
  List<String> key = new ArrayList<>();

  @Option(
      names = "--number-lines",
      paramLabel = "COLUMN",
      order = 3,
      description = "Add this column, which numbers the lines that share the rest of the key.")
  @Nullable String numberLines;

  @Option(
      names = "--repeated-keys",
      paramLabel = "refuse|last",
      order = 4,
      description = "What to do when lines repeat a key (default: refuse).")
  RepeatedKeys repeatedKeys = RepeatedKeys.REFUSE;

  @Option(
      names = "--date-order",
      paramLabel = "dmy|mdy",
      order = 5,
      description = "The order of day and month, for dates that read either way.")
  @Nullable String dateOrder;

  @Override
  public Integer call() throws IOException {
    boolean last = repeatedKeys == RepeatedKeys.LAST;
    String numbered = numberLines == null && key.isEmpty() && !last ? "LineNo" : numberLines;
    TableSpec spec =
        TableSpec.named(Objects.requireNonNullElse(givenTable(), TableSpec.DEFAULT_NAME));
    ChangeFile file =
        data == null
            ? null
            : new FileReadings(numbered, last, null, dateOrder, null, null, RowRules.NONE, true)
                .inspect(data, spec.withKey(key), null);
    Path folder = home().equals(DEFAULT_HOME) ? DEMO_HOME : home();
    PrintWriter story = json() ? err() : out();
    Map<String, Object> result;
    try (Stage stage =
        new Stage(
            folder,
            file == null ? spec.with(MirrorEdit.of(Chosen.HISTORY, true)) : spec,
            story,
            new Console(err()))) {
      result = file == null ? new Story(stage).tell() : new RealData(stage).stream(file);
    }

    print(
        result,
        "\nEvery figure was read back from the table. Look at it with: ./tidemark show --home "
            + folder);
    return ExitCode.DONE;
  }
}
