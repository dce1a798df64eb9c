package dev.tidemark.e2e;

import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.cli.Cli;
import dev.tidemark.common.Json;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.engine.EmbeddedEngine;
import dev.tidemark.engine.Engine;
import dev.tidemark.engine.Outcome;
import dev.tidemark.engine.RunOptions;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.print.Console;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.jspecify.annotations.Nullable;

/** Runs commands as a user types them, in this process and on one shared Flink cluster. */
public final class Tool {
  public static final Duration PATIENCE =
      Duration.ofSeconds(Long.getLong("tidemark.patience", 120));

  public static final EmbeddedEngine FLINK =
      new EmbeddedEngine(
          new RunOptions(
              8, null, true, OnBadRecord.REJECT, null, Map.of("parallelism.default", "2")),
          new Console(new PrintWriter(Writer.nullWriter())));

  private final Path home;

  public Tool(Path home) {
    this.home = home;
  }

  public Path home() {
    return home;
  }

  /** Adds {@code --home}. */
  public Result run(String... args) {
    return exactly(
        Stream.concat(Stream.of(args), Stream.of("--home", home.toString()))
            .toArray(String[]::new));
  }

  /** Runs a command that Tidemark has printed, split into words by a real shell. */
  public static Result asPrinted(String command) throws Exception {
    return exactly(Remedy.words(command).toArray(String[]::new));
  }

  private static Result exactly(String... args) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status = new Cli(new PrintWriter(out), new PrintWriter(err), new SharedFlink()).run(args);
    return new Result(status, out.toString(), err.toString());
  }

  /** Adds the shared broker, the topic and {@code --json} as well. */
  public Result on(String topic, String command, String... more) {
    return run(
        Stream.concat(
                Stream.of(
                    command,
                    "--bootstrap-servers",
                    TestKafka.servers(),
                    "--topic",
                    topic,
                    "--json"),
                Stream.of(more))
            .toArray(String[]::new));
  }

  public Result once(String topic, String... more) {
    return on(
        topic, "run", Stream.concat(Stream.of("--once"), Stream.of(more)).toArray(String[]::new));
  }

  /** Starts {@code run} and returns once its tasks are running. Only one may run at a time. */
  public Running start(String topic, String... more) {
    return new Running(() -> on(topic, "run", more));
  }

  /** Starts any command that runs until it is stopped. */
  public Running inBackground(String... args) {
    return new Running(() -> run(args));
  }

  /** The command in a process of its own, which can be killed. */
  public Program process(String heap, String... args) throws IOException {
    return new Program(
            "tidemark",
            Program.JAVA,
            "-Xmx" + heap,
            List.of(Program.QUICK_START.split(" ")),
            "-XX:+UseSerialGC",
            // The JVM ignores the archive unless ./tidemark prepare has written it for these very
            // jars.
            "-XX:SharedArchiveFile=" + Workspace.ROOT.resolve("launcher/target/tidemark.jsa"),
            "-Xlog:cds*=off",
            "-Djava.io.tmpdir=" + Files.createDirectories(home.resolve("tmp")))
        .args(
            "--add-opens=java.base/java.util=ALL-UNNAMED",
            "--add-opens=java.base/java.nio=ALL-UNNAMED")
        .args(
            "-jar",
            Workspace.ROOT.resolve("launcher/target/tidemark.jar"),
            List.of(args),
            "--home",
            home);
  }

  public <T> T withTable(String name, Function<Table, T> reader) {
    try (Lake lake = new Lake(home, Map.of())) {
      return reader.apply(lake.load(name));
    }
  }

  /** Does to {@code silver.online_retail} what another engine might. */
  public void change(Consumer<Table> change) {
    withTable(
        TableSpec.DEFAULT_NAME,
        table -> {
          change.accept(table);
          return table;
        });
  }

  /** Creates {@code silver.online_retail} as another engine would. */
  public void create(Schema schema, Map<String, String> properties) {
    try (Lake lake = new Lake(home, Map.of())) {
      lake.create(TableSpec.DEFAULT_NAME, schema, PartitionSpec.unpartitioned(), properties);
    }
  }

  /** Writes a file into the home folder, and returns its path. */
  public String file(String name, String content) {
    try {
      return Files.writeString(Files.createDirectories(home).resolve(name), content).toString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The rows of {@code silver.online_retail}; none if it does not exist. */
  public List<JsonNode> rows() {
    return rows(TableSpec.DEFAULT_NAME);
  }

  public List<JsonNode> rows(String name) {
    try (Lake lake = new Lake(home, Map.of())) {
      Table table = lake.find(name);
      return table == null ? List.of() : rows(table, table.currentSnapshot());
    }
  }

  /** Read by Iceberg's own reader, not by the product's. */
  public static List<JsonNode> rows(Table table, @Nullable Snapshot snapshot) {
    List<JsonNode> rows = new ArrayList<>();
    if (snapshot != null) {
      Schema schema = table.schema();
      try (CloseableIterable<Record> records =
          (snapshot.equals(table.currentSnapshot())
                  ? IcebergGenerics.read(table)
                  : IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId()))
              .project(schema)
              .build()) {
        records.forEach(
            record ->
                rows.add(
                    Json.read(RowJson.of(schema.asStruct(), record).toString(), JsonNode.class)));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return rows;
  }

  public static void awaitThat(org.awaitility.core.ThrowingRunnable assertion) {
    await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .atMost(PATIENCE)
        .untilAsserted(assertion);
  }

  private static final class SharedFlink implements Cli.Host, Engine {
    @Override
    public Engine engine(RunOptions options, Console console) {
      return this;
    }

    @Override
    public Map<String, String> settings() {
      return FLINK.settings();
    }

    @Override
    public Outcome run(
        JobPlan plan, Configuration settings, Consumer<StreamExecutionEnvironment> pipeline) {
      return FLINK.run(plan, settings, pipeline);
    }

    @Override
    public void close() {}
  }
}
