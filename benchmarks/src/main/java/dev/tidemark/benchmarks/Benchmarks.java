package dev.tidemark.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.kafka.Sender;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands behind {@code benchmarks/run}. */
@Command(name = "benchmarks/run")
public final class Benchmarks {
  static final Path ROOT = Path.of(System.getProperty("tidemark.root", ".")).toAbsolutePath();

  private final PrintWriter out = new PrintWriter(System.out, true, UTF_8);

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new Benchmarks()).setCaseInsensitiveEnumValuesAllowed(true).execute(args));
  }

  @Command
  void throughput(
      @Parameters(paramLabel = "CSV") Path csv,
      @Option(names = "--events", defaultValue = "4000000") long events,
      @Option(names = "--rounds", defaultValue = "3") int rounds,
      @Option(names = "--workloads", defaultValue = "mixed,bare,avro", split = ",")
          List<Throughput.Events> workloads,
      @Option(names = "--jobs", defaultValue = "tidemark,flink_sql,paimon,read_only", split = ",")
          List<Contender> jobs,
      @Option(
              names = "--beside",
              defaultValue = ".",
              description = "The checkout of the job 'beside'.")
          Path beside,
      @Option(
              names = "--flink",
              defaultValue = ".",
              description = "The Flink installation for the job 'cluster'.")
          Path flink)
      throws Exception {
    try (Bench bench = new Bench(csv)) {
      Throughput throughput =
          new Throughput(bench, events, rounds, beside.toAbsolutePath(), flink.toAbsolutePath());
      throughput.rehearse(jobs);
      for (Throughput.Events workload : workloads) {
        throughput.run(workload, jobs);
      }
      throughput.report(out, ROOT.resolve("benchmarks/target/throughput.svg"));
    }
  }

  @Command
  void scale(
      @Parameters(paramLabel = "CSV") Path csv,
      @Option(names = "--keys", defaultValue = "30000000") long keys,
      @Option(names = "--changes", defaultValue = "2000000") long changes)
      throws Exception {
    try (Bench bench = new Bench(csv)) {
      new Scale(bench, out).run(keys, changes);
    }
  }

  @Command
  void tables(
      @Parameters(paramLabel = "CSV") Path csv,
      @Option(names = "--tables", defaultValue = "200") int tables,
      @Option(names = "--heap", defaultValue = "1g") String heap,
      @Option(names = "--busy-events", defaultValue = "2000000") long events)
      throws Exception {
    try (Bench bench = new Bench(csv);
        Sender sender = new Sender(bench.kafka)) {
      new ManyTables(bench, heap, sender).run(tables, events, out);
    }
  }

  @Command
  void latency(
      @Parameters(paramLabel = "CSV") Path csv,
      @Option(names = "--rate", required = true) int rate,
      @Option(names = "--seconds", defaultValue = "600") int seconds,
      @Option(names = "--commit-seconds", defaultValue = "10") int interval)
      throws Exception {
    try (Bench bench = new Bench(csv)) {
      new Latency(bench).run(rate, seconds, interval, out);
    }
  }

  @Command
  void maintenance(
      @Parameters(paramLabel = "CSV") Path csv,
      @Option(names = "--minutes", defaultValue = "10") int minutes,
      @Option(names = "--rate", defaultValue = "500") int rate)
      throws Exception {
    try (Bench bench = new Bench(csv)) {
      new MaintenanceScenario(bench, out).run(minutes, rate);
    }
  }

  @Command
  void database(
      @Parameters(
              paramLabel = "JDBC_URL",
              description = "A scratch database that asks for no password.")
          String url,
      @Option(names = "--user", defaultValue = "postgres") String user,
      @Option(names = "--beside", required = true, description = "The other checkout.") Path beside,
      @Option(names = "--changes", defaultValue = "2000000") int changes,
      @Option(names = "--rounds", defaultValue = "3") int rounds)
      throws Exception {
    new DatabaseSpeed(new DatabaseLogin(url, user, null), beside.toAbsolutePath())
        .run(changes, rounds, out);
  }

  @Command
  void load(
      @Parameters(
              paramLabel = "JDBC_URL",
              description = "A scratch database that asks for no password.")
          String url,
      @Parameters(paramLabel = "CSV") Path csv,
      @Option(names = "--user", defaultValue = "postgres") String user,
      @Option(names = "--rows", defaultValue = "10000000", split = ",") List<Long> sizes,
      @Option(names = "--heap", defaultValue = "2g") String heap,
      @Option(names = "--rounds", defaultValue = "3") int rounds)
      throws Exception {
    new LoadSpeed(new DatabaseLogin(url, user, null), heap, rounds, out).run(csv, sizes);
  }
}
