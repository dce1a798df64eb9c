package dev.tidemark.benchmarks;

import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;

/**
 * A way to consume a topic. Each runs in a process of its own, with the same heap and JVM options.
 */
enum Contender {
  TIDEMARK("Tidemark"),
  HISTORY("Tidemark with history"),
  CLUSTER("Tidemark on a stock cluster"),
  BESIDE("The other checkout"),
  FLINK_SQL("Flink SQL into Iceberg"),
  ICEBERG_SINK("Flink SQL into IcebergSink"),
  PAIMON("Flink SQL into Paimon"),
  READ_ONLY("Reading only");

  final String title;

  Contender(String title) {
    this.title = title;
  }

  static Configuration flinkSettings(Path home) {
    return Configuration.fromMap(
        Map.of(
            "parallelism.default",
            "2",
            "execution.checkpointing.interval",
            "10 s",
            "state.checkpoints.dir",
            home.resolve("checkpoints").toUri().toString(),
            "restart-strategy.type",
            "none",
            "pipeline.object-reuse",
            "true",
            "rest.bind-address",
            "127.0.0.1",
            "jobmanager.bind-host",
            "127.0.0.1",
            "taskmanager.bind-host",
            "127.0.0.1"));
  }

  boolean isPeer() {
    return this == FLINK_SQL || this == ICEBERG_SINK || this == PAIMON;
  }

  /** For all but {@link #CLUSTER}. */
  ProcessBuilder command(Bench bench, String topic, boolean schemas, Path home, Path beside) {
    String servers = bench.kafka.servers();
    return switch (this) {
      case BESIDE -> {
        ProcessBuilder other = tidemark(bench, "4g", topic, home, "--once");
        other.command().set(0, beside.resolve("tidemark").toString());
        yield other;
      }
      case TIDEMARK, CLUSTER -> tidemark(bench, "4g", topic, home, "--once");
      case HISTORY -> tidemark(bench, "4g", topic, home, "--once", "--history");
      case FLINK_SQL, ICEBERG_SINK, PAIMON ->
          java(FlinkSqlJob.class, servers, topic, home.toString(), String.valueOf(schemas), name());
      case READ_ONLY -> java(ReadOnlyJob.class, servers, topic, home.toString());
    };
  }

  /** The job that mirrors the invoice lines of one topic. */
  static ProcessBuilder tidemark(
      Bench bench, String heap, String topic, Path home, String... more) {
    ProcessBuilder run = bench.run("-Xms" + heap + " -Xmx" + heap, home, more);
    Collections.addAll(run.command(), "--topic", topic, "--table", TableSpec.DEFAULT_NAME);
    Collections.addAll(run.command(), "--parallelism=2", "--column-type=InvoiceDate=timestamp");
    return run;
  }

  /** The launcher, as a user starts it. */
  static ProcessBuilder launcher(String javaOptions, Path home, String... arguments) {
    ProcessBuilder process = new ProcessBuilder(Benchmarks.ROOT.resolve("tidemark").toString());
    Collections.addAll(process.command(), arguments);
    Collections.addAll(process.command(), "--home", home.toString());
    process
        .environment()
        .merge("TIDEMARK_JAVA_OPTS", javaOptions, (own, added) -> own + " " + added);
    return process;
  }

  static ProcessBuilder java(Class<?> main, String... args) {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xms4g",
                "-Xmx4g",
                "-XX:+UseParallelGC",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
    command.addAll(1, launcherOptions());
    command.addAll(List.of(args));
    return new ProcessBuilder(command);
  }

  /** The launcher's options for the compiler, for loaded classes and for huge pages. */
  private static List<String> launcherOptions() {
    try {
      return Pattern.compile(
              "-XX:(Tier4\\w+=\\d+|\\w*Inline\\w+=\\d+|MetaspaceSize=\\w+|\\+UseTransparentHugePages)")
          .matcher(Files.readString(Benchmarks.ROOT.resolve("tidemark")))
          .results()
          .map(MatchResult::group)
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
