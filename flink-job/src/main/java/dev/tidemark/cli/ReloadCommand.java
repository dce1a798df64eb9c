package dev.tidemark.cli;

import dev.tidemark.audit.status.Loading;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.LogPosition;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.engine.Outcome;
import dev.tidemark.feed.Routing;
import dev.tidemark.print.Figures;
import dev.tidemark.run.DatabaseRun;
import dev.tidemark.run.Reload;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "reload",
    description =
        "Read one table again from its database, and write the rows that differ. A running job does"
            + " it beside its other tables. Without one, this command does, and needs the login.",
    exitCodeList = {
      "1:The table has paused, or the job or this command was stopped. The request stands.",
      "3:Records were rejected."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  tidemark reload --config tidemark.yaml --table silver.orders",
      "  tidemark reload --jdbc-url jdbc:postgresql://localhost/shop --jdbc-user me --source-table"
          + " public.orders"
    })
final class ReloadCommand extends JobCommand {
  @Mixin DatabaseOptions database;
  @Mixin SourceTableOptions sourceTables;
  @Mixin LoadOptions loads;

  @Option(
      names = "--no-wait",
      order = 9,
      description = "Only ask for it. The running job does it, or else the next run.")
  boolean noWait;

  private @Nullable String reloaded;

  @Override
  public Integer call() {
    Integer connections = loads.connections();
    try (Lake lake = openLake()) {
      String name = choose(lake);
      reloaded = name;
      Table found = lake.load(name);
      Optional<QualifiedName> source = sourceOf(found);
      Optional<Loading> loading = Loading.of(found, Instant.now());
      if (source.isEmpty() && loading.isEmpty()) {
        throw notFromDatabase(name, found);
      }
      Reload reload = new Reload(lake, name, console(), InstantSource.system());
      if (noWait) {
        reload.ask();
        print(
            Map.of("table", name, "requested", true),
            "Asked for a reload of " + name + ". The running job does it, or else the next run.");
        return ExitCode.DONE;
      }
      if (reload.hasJob()) {
        return report(name, reload.throughJob());
      }
      if (source.isEmpty()) {
        // Only the job's own options lead to the slot that keeps the log for that load.
        throw TidemarkException.refused(
            name
                + " has no rows to read again, since its first load is unfinished. Start run"
                + " again.");
      }
      if (!database.isGiven()) {
        throw TidemarkException.refused(
            "No job is running for "
                + name
                + ", so reload has to read the database itself. Give --config, or --jdbc-url and"
                + " the login; or leave it to the next run with --no-wait.");
      }
      DatabaseLogin login = database.login();
      Routing routing = routingOf(login, name, source.get());
      DatabaseRun run =
          new DatabaseRun(
              login,
              config.section("debezium"),
              routing,
              sourceTables.slot,
              false,
              false,
              connections);
      return ended(name, inSession(lake, session -> reload.alone(session, run)));
    }
  }

  @Override
  @Nullable String failedTable() {
    return reloaded;
  }

  /** By {@code --table}; else the mirror of the one source table; else the only table. */
  private String choose(Lake lake) {
    List<String> named = selection();
    if (named.isEmpty() || isSeveral(named)) {
      if (givenTable() == null && !named.isEmpty() && lake.tableNames().size() > 1) {
        throw TidemarkException.refused(
            "reload takes one table. Name it with --table or a single --source-table. To read all"
                + " tables again, give --resnapshot to run.");
      }
      return existingTable(lake);
    }
    QualifiedName source = QualifiedName.parse(named.get(0));
    String usual = tableFor(source.schema().isEmpty() ? source.table() : source.feed());
    Optional<QualifiedName> itsSource = sourceOf(lake.find(usual));
    if (itsSource.filter(read -> means(source, read)).isPresent()) {
      return usual;
    }
    if (givenTable() != null) {
      if (itsSource.isPresent()) {
        throw TidemarkException.refused(
            "%s mirrors %s, and not %s. Give the options or the settings file of its own job."
                .formatted(usual, itsSource.get(), source));
      }
      return usual;
    }
    List<String> mirrors =
        lake.tableNames().stream()
            .filter(
                name -> sourceOf(lake.find(name)).filter(read -> means(source, read)).isPresent())
            .toList();
    if (mirrors.size() == 1) {
      return mirrors.get(0);
    }
    if (mirrors.isEmpty() && itsSource.isEmpty() && lake.find(usual) != null) {
      return usual;
    }
    throw TidemarkException.refused(
        mirrors.isEmpty()
            ? "No table in %s mirrors %s. Check the name, whose case counts, or load it with run."
                .formatted(lake, source)
            : "Several tables mirror %s. Choose one with --table: %s."
                .formatted(source, String.join(", ", mirrors)));
  }

  /** The source tables that the options choose, or else the entries of the settings file. */
  private List<String> selection() {
    return sourceTables.tables.isEmpty() ? selectionInSettings() : sourceTables.tables;
  }

  private List<String> selectionInSettings() {
    return config
        .options()
        .getOrDefault(
            "source-table",
            config.tables().stream()
                .flatMap(entry -> entry.getOrDefault("source-table", List.of()).stream())
                .toList());
  }

  private static boolean isSeveral(List<String> selection) {
    return selection.size() > 1 || selection.stream().anyMatch(name -> name.contains("*"));
  }

  private static boolean means(QualifiedName given, QualifiedName read) {
    return given.orIn(read.schema()).equals(read);
  }

  private static Optional<QualifiedName> sourceOf(@Nullable Table table) {
    return LogPosition.of(table).map(position -> QualifiedName.parse(position.sourceTable()));
  }

  private static TidemarkException notFromDatabase(String name, Table table) {
    return TidemarkException.refused(
        "reload is for a table that is read from the database itself, and "
            + name
            + (Ledger.of(table).topics().isEmpty()
                ? " is not. To replace its rows by a file's, use apply --complete."
                : " is read from Kafka. Have Debezium take a new snapshot of the source table."));
  }

  /**
   * This table alone, but as its job would have it. Options such as {@code --append-only} and
   * {@code --exclude-column} mean something else among several tables than for a single one.
   */
  private Routing routingOf(DatabaseLogin login, String name, QualifiedName source) {
    List<String> ofJob =
        isSeveral(sourceTables.tables) ? sourceTables.tables : selectionInSettings();
    SourceTableOptions chosen = new SourceTableOptions();
    chosen.tables = isSeveral(ofJob) ? ofJob : List.of(source.toString());
    table = isSeveral(ofJob) ? null : name;
    Routing job = databaseRouting(login, chosen, List.of());
    TableSpec spec = job.table(source.feed());
    return new Routing(
        Map.of(source.feed(), spec.withName(name, spec.naming())),
        List.of(),
        List.of(),
        List.of(),
        job.privacy());
  }

  private int ended(String name, Outcome outcome) {
    if (outcome.ending() == Outcome.Ending.DETACHED) {
      return submitted(outcome);
    }
    if (outcome.ending() == Outcome.Ending.STOPPED) {
      throw TidemarkException.failed(
          "Stopped before the end. The same command, or the next run, goes on from here.");
    }
    if (!outcome.paused().isEmpty()) {
      throw TidemarkException.failed(name + " is paused. " + outcome.paused().get(0).message())
          .mendedBy(outcome.paused().get(0).alteration());
    }
    return report(name, outcome.sum());
  }

  private int report(String name, Counts counts) {
    print(
        result(name, counts),
        "%s is reloaded: %s inserted, %s updated, %s deleted, %s unchanged."
            .formatted(
                name,
                Figures.number(counts.get(Kind.INSERTED)),
                Figures.number(counts.get(Kind.UPDATED)),
                Figures.number(counts.get(Kind.DELETED)),
                Figures.number(counts.get(Kind.UNCHANGED))));
    return statusFor(Map.of(name, counts));
  }
}
