package dev.tidemark.cli;

import dev.tidemark.common.ExitCode;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.correct.CheckedFiles;
import dev.tidemark.decode.Privacy;
import dev.tidemark.event.Event;
import dev.tidemark.event.Printed;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.print.Console;
import dev.tidemark.print.Figures;
import dev.tidemark.run.FileRun;
import dev.tidemark.run.NumberedLines;
import dev.tidemark.run.Publisher;
import dev.tidemark.run.RuleCheck;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "publish",
    description =
        "Send files of rows or events to a topic as Debezium events. Events keep their clocks."
            + " Plain rows count as changes made now, unless the table has had them before.",
    exitCodeList = {"3:Some records could not be read, and were not sent."},
    footerHeading = "%nExample:%n",
    footer =
        "  tidemark publish seeds/invoices.csv --bootstrap-servers localhost:9092 --topic"
            + " retail.public.online_retail")
final class PublishCommand extends BaseCommand {
  private static final int PROBLEMS_SHOWN = 20;

  @Mixin KafkaOptions kafka;
  @Mixin TableOptions shape;
  @Mixin PrivateOptions privacy;
  @Mixin FileReadingOptions files;

  @Option(
      names = "--partitions",
      paramLabel = "N",
      order = 3,
      description = "Partitions of the topic, if it has to be created (default: the broker's).")
  @Nullable Integer partitions;

  @Override
  public Integer call() {
    String topic = kafka.oneTopic();
    KafkaSettings settings = kafka.settings(config);
    TableSpec target =
        privacy.applyTo(shape.spec(tableFor(topic), config, config.entry(topic)), config, topic);
    Console console = console();
    List<ChangeFile> inspected = new ArrayList<>();
    List<CheckedFiles.Checked> checked;
    Function<Event, @Nullable Printed> scrubber = Event::print;
    try (Lake lake = openLake()) {
      Table stored = lake.find(target.name());
      Mirror remembered = lake.mirror(target.name(), stored);
      Mirror mirror = remembered.orElse(target.chosen());
      if (!mirror.privateColumns().isEmpty()) {
        scrubber = new Privacy(mirror, remembered.find(Chosen.UNAVAILABLE_VALUE))::scrub;
      }
      for (Path path : files.paths) {
        inspected.add(files.readings().inspect(path, target.withRulesOf(remembered), stored));
      }
      RuleCheck.ofFiles(target, remembered, inspected);
      inspected.forEach(file -> file.notes().forEach(console::say));
      checked =
          Publisher.check(
              lake,
              settings,
              topic,
              new CheckedFiles.Request(
                  target,
                  inspected,
                  files.guards(),
                  files.again,
                  files.dryRun,
                  OnBadRecord.ALWAYS_REJECT),
              console);
      NumberedLines.check(
          target,
          stored,
          files.numberLines,
          checked.stream().filter(file -> !file.known()).map(file -> file.input().file()).toList());
      if (stored == null && files.numberLines != null) {
        console.say(
            "There is no table "
                + target.name()
                + " here to check the line numbers against. They are right only if the file holds"
                + " every row of each group.");
      }
    }
    if (files.dryRun) {
      FileReport report =
          new FileReport(
              target.name(), checked.stream().map(FileRun.Applied::tried).toList(), true);
      print(report.json(), report.text());
      return report.status();
    }
    Publisher.Published published =
        Publisher.publish(
            settings,
            topic,
            partitions,
            checked.stream().map(CheckedFiles.Checked::input).toList(),
            scrubber,
            console);
    List<String> unreadable = published.unreadable();
    unreadable.stream()
        .limit(PROBLEMS_SHOWN)
        .forEach(problem -> console.say("Not sent: " + problem));
    Map<String, Object> result = new LinkedHashMap<>();
    result.put("topic", topic);
    result.put("events", published.events());
    result.put("rejected", unreadable.size());
    print(
        result,
        "Sent "
            + Figures.count(published.events(), "event")
            + " to "
            + topic
            + "."
            + (unreadable.isEmpty()
                ? ""
                : " " + Figures.count(unreadable.size(), "record") + " could not be read."));
    return unreadable.isEmpty() ? ExitCode.DONE : ExitCode.NEEDS_A_LOOK;
  }
}
