package dev.tidemark.cli;

import dev.tidemark.audit.status.Health;
import dev.tidemark.audit.status.Status;
import dev.tidemark.audit.status.StatusReader;
import dev.tidemark.audit.status.StatusReport;
import dev.tidemark.commit.Problem;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Says whether a table is being kept up to date. */
@Command(
    name = "status",
    description =
        "Say whether a table is healthy, idle, loading, lagging, stalled, stopped or paused, and"
            + " why.",
    exitCodeList = {
      "3:The table is paused or stalled, its job was killed or has failed, or --max-lag is"
          + " exceeded."
    },
    footer = {
      "",
      "Examples:",
      "  tidemark status",
      "  tidemark status --all",
      "  tidemark status --bootstrap-servers localhost:9092 --max-lag 5m --json"
    })
final class StatusCommand extends BaseCommand {
  @Mixin KafkaOptions kafka;
  @Mixin DatabaseOptions database;

  @Option(
      names = "--max-lag",
      paramLabel = "TIME",
      order = 20,
      description =
          "Also exit with 3 if a change has waited longer than this, or if there are new rejects or"
              + " errors.")
  @Nullable Duration maxLag;

  @Mixin AllTables all;

  @Override
  @SuppressWarnings("EnumOrdinal")
  public Integer call() {
    try (Lake lake = openLakeOrDemo();
        StatusReader reader =
            new StatusReader(
                lake,
                kafka.isGiven(config) ? kafka.settings(config) : null,
                database.isGiven() && !kafka.isGiven(config) ? database.login() : null,
                maxLag)) {
      if (all.given) {
        return all.run(
            this,
            lake,
            name -> {
              Status status = reader.read(name, lake.find(name), List.of());
              return new AllTables.Line(
                  StatusReport.json(status, remedies()),
                  StatusReport.line(status, remedies()),
                  status.exitStatus(maxLag != null),
                  (status.health().alert() ? Health.Verdict.values().length : 0)
                      + status.health().verdict().ordinal());
            });
      }
      String name = MirroredTable.nameOf(this, lake, kafka);
      boolean onlyRejects =
          lake.find(name) == null
              && lake.find(Companions.rejects(name)) != null
              && (Problem.read(lake, name).isPresent() || !lake.wasDropped(name));
      Status status =
          onlyRejects
              ? reader.read(name, null, List.of())
              : reader.read(
                  name, lake.load(name), MirroredTable.choose(this, lake, kafka).topics());
      print(StatusReport.json(status, remedies()), StatusReport.text(status, remedies()));
      Optional.ofNullable(status.troubles().lagError())
          .ifPresent(error -> err().println("tidemark: " + error.getMessage()));
      return status.exitStatus(maxLag != null);
    }
  }
}
