package dev.tidemark.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.query.RowCount;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import org.apache.flink.util.Preconditions;
import org.apache.iceberg.Table;

/** The contenders take turns on the same topics, and every table they leave is checked. */
final class Throughput {
  private static final int REHEARSAL_EVENTS = 2_000;

  private final Bench bench;
  private final long events;
  private final int rounds;
  private final Path beside;
  private final Path flink;
  private final PrintWriter progress = new PrintWriter(System.err, true, UTF_8);
  private final Map<String, Map<Contender, List<Cost>>> results = new LinkedHashMap<>();

  /** What {@code --workloads} takes. Only Tidemark is run on Avro. */
  enum Events {
    MIXED("Mixed, with schemas"),
    BARE("Mixed, without schemas"),
    AVRO("Mixed, as Avro");

    private final String title;

    Events(String title) {
      this.title = title;
    }
  }

  /**
   * @param beside the checkout of {@link Contender#BESIDE}
   * @param flink the installation for {@link Contender#CLUSTER}
   */
  Throughput(Bench bench, long events, int rounds, Path beside, Path flink) {
    this.bench = bench;
    this.events = events;
    this.rounds = rounds;
    this.beside = beside;
    this.flink = flink;
  }

  /** Gives the other jobs a class archive, as {@code tidemark prepare} does for the launcher. */
  void rehearse(List<Contender> contenders) throws Exception {
    bench.fill("rehearsal", true, null, changes -> changes.mixed(REHEARSAL_EVENTS));
    for (Contender contender : contenders) {
      if (contender.isPeer() || contender == Contender.READ_ONLY) {
        ProcessBuilder command =
            contender.command(bench, "rehearsal", true, bench.freshHome("home"), beside);
        command.command().add(1, "-XX:ArchiveClassesAtExit=" + archiveOf(contender));
        Cost.of(command);
        Preconditions.checkState(
            Files.exists(archiveOf(contender)), "The JVM wrote no class archive");
      }
    }
    bench.delete("rehearsal");
  }

  private Path archiveOf(Contender contender) {
    return Bench.FOLDER.resolve(contender + ".jsa");
  }

  void run(Events workload, List<Contender> contenders) throws Exception {
    String topic = workload.name().toLowerCase(Locale.ROOT);
    boolean schemas = workload != Events.BARE && workload != Events.AVRO;

    try (AvroEvents avro = workload == Events.AVRO ? new AvroEvents() : null) {
      Contents expected = bench.fill(topic, schemas, avro, made -> made.mixed(events));
      for (int round = 0; round < rounds; round++) {
        for (Contender contender : avro == null ? contenders : List.of(Contender.TIDEMARK)) {
          Path home = bench.freshHome("home");
          ProcessBuilder command = contender.command(bench, topic, schemas, home, beside);
          if (avro != null) {
            command.command().add("--schema-registry=" + avro.url());
          }
          if (Files.exists(archiveOf(contender))) {
            command.command().add(1, "-XX:SharedArchiveFile=" + archiveOf(contender));
          }

          bench.warm(topic);
          Cost cost = measure(contender, command);
          check(contender, expected, home);
          progress.println(workload.title + ", " + contender.title + ": " + cost);
          results
              .computeIfAbsent(workload.title, unused -> new EnumMap<>(Contender.class))
              .computeIfAbsent(contender, unused -> new ArrayList<>())
              .add(cost);
        }
      }
    }
    bench.delete(topic);
  }

  private Cost measure(Contender contender, ProcessBuilder command) throws Exception {
    if (contender != Contender.CLUSTER) {
      return Cost.of(command);
    }
    try (StockCluster cluster = new StockCluster(flink, bench.freshHome("cluster"))) {
      return cluster.measure(command.command().subList(1, command.command().size()));
    }
  }

  private void check(Contender contender, Contents expected, Path home) throws Exception {
    if (contender == Contender.PAIMON) {
      expected.check(FlinkSqlJob.paimonContents(home));
    } else if (contender != Contender.READ_ONLY) {
      expected.check(home);
    }
    if (contender == Contender.HISTORY) {
      try (Lake lake = new Lake(home, Map.of())) {
        Table history = lake.load(HistoryTable.name(TableSpec.DEFAULT_NAME));
        Preconditions.checkState(
            RowCount.of(history, history.currentSnapshot()) == events,
            "The history lacks versions, or has some twice");
      }
    }
  }

  void report(PrintWriter out, Path chart) throws IOException {
    out.println(
        "| Workload | Job | Seconds | CPU seconds | Peak MiB | Times the faster peer |\n"
            + "|---|---|---|---|---|---|");
    results.forEach(
        (title, costs) -> {
          OptionalDouble peer =
              costs.entrySet().stream()
                  .filter(job -> job.getKey().isPeer())
                  .mapToDouble(job -> Cost.median(job.getValue(), Cost::seconds))
                  .min();
          costs.forEach(
              (contender, runs) ->
                  out.printf(
                      "| %s | %s | %s | %s | %s | %s |%n",
                      title,
                      contender.title,
                      Cost.spread(runs, Cost::seconds),
                      Cost.spread(runs, Cost::cpuSeconds),
                      Cost.spread(runs, Cost::peakMegabytes),
                      peer.isEmpty() || contender.isPeer()
                          ? ""
                          : String.format(
                              Locale.ROOT,
                              "%.1f",
                              peer.getAsDouble() / Cost.median(runs, Cost::seconds))));
        });
    Files.writeString(
        chart,
        Chart.svg(
            String.format(
                Locale.ROOT, "Whole-process seconds for %,d events (shorter is better)", events),
            results));
  }
}
