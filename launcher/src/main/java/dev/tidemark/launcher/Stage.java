package dev.tidemark.launcher;

import dev.tidemark.commit.Commits;
import dev.tidemark.commit.Lease;
import dev.tidemark.common.Counts;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.Patience;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.correct.FileInput;
import dev.tidemark.engine.EmbeddedEngine;
import dev.tidemark.engine.Outcome;
import dev.tidemark.engine.RunOptions;
import dev.tidemark.event.Printed;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import dev.tidemark.kafka.Topics;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.print.Console;
import dev.tidemark.run.Publisher;
import dev.tidemark.run.Replay;
import dev.tidemark.run.Session;
import dev.tidemark.run.TopicRun;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** The demo's broker, Flink and table, and the steps that its stories are made of. */
final class Stage implements AutoCloseable {
  static final String TOPIC = "retail.public.online_retail";

  private static final int PARTITIONS = 3;
  private static final RunOptions OPTIONS =
      new RunOptions(2, Duration.ofSeconds(5), true, OnBadRecord.REJECT, null, Map.of());

  final PrintWriter out;

  /** For the broker's data and other files that do not outlast the demo. */
  final Path scratch;

  private final Path folder;

  private final TableSpec spec;
  private final Console console;
  private final EmbeddedEngine flink;
  private final EmbeddedKafka broker;
  private final KafkaSettings kafka;
  private final Lake lake;

  Stage(Path folder, TableSpec spec, PrintWriter out, Console console) throws IOException {
    this.folder = folder;
    this.spec =
        new TableSpec(
            spec.name(),
            List.of(),
            false,
            Map.of(),
            List.of(),
            spec.with(MirrorEdit.of(Committed.DEMO, "")).properties());
    this.out = out;
    this.console = console;
    lake = new Lake(folder, Map.of());
    lake.checkWritable();
    dropLastDemo();
    scratch = folder.resolve("demo-scratch");
    FileUtils.deleteDirectory(scratch.toFile());
    console.say("Starting a Kafka broker and Flink...");
    flink = new EmbeddedEngine(OPTIONS, console);
    broker = EmbeddedKafka.start(scratch.resolve("kafka"), Map.of());
    kafka = KafkaSettings.of(broker.bootstrapServers());
  }

  /** Only a table that a demo made, and that nobody has written since, is ever dropped. */
  private void dropLastDemo() {
    Table table = lake.find(spec.name());
    if (table == null) {
      return;
    }
    String leftAt = Mirror.of(table).find(Committed.DEMO);
    if (leftAt == null || !(leftAt.isEmpty() || leftAt.equals(FencingToken.of(table)))) {
      throw TidemarkException.refused(
          spec.name()
              + " in "
              + folder
              + " holds rows that the demo did not write. Choose another --home.");
    }
    Companions.withHistory(lake, spec.name())
        .forEach(name -> lake.catalog().dropTable(TableIdentifier.parse(name), true));
  }

  Table table() {
    return lake.load(spec.name());
  }

  Table history() {
    return lake.load(HistoryTable.name(spec.name()));
  }

  long publish(ChangeFile file, Map<String, String> producer) {
    Map<String, String> settings = new HashMap<>(kafka.settings());
    settings.putAll(producer);
    Publisher.Published published =
        Publisher.publish(new KafkaSettings(settings), TOPIC, PARTITIONS, List.of(file), console);
    expect("unreadable records", List.of(), published.unreadable());
    return published.events();
  }

  /** Sends a file's rows as changes that the database made at {@code madeAt}. */
  void send(ChangeFile file, Instant madeAt) {
    try (Topics topics = new Topics(kafka);
        Sender sender = new Sender(kafka)) {
      topics.create(TOPIC, PARTITIONS);
      new FileInput(file, madeAt)
          .forEach(
              record -> {
                Printed json = record.event().print();
                sender.send(new ProducerRecord<>(TOPIC, json.key(), json.value()));
                return true;
              });
      sender.flush();
    }
  }

  Counts catchUp() {
    try (Session session = new Session(lake, OPTIONS, console, flink)) {
      Outcome outcome = TopicRun.of(kafka, TOPIC, spec).run(session, JobPlan.Mode.ONCE);
      expect("end of the job", Outcome.Ending.FINISHED, outcome.ending());
      return outcome.sum();
    }
  }

  Replay replay() {
    try (Session session = new Session(lake, OPTIONS, console, flink)) {
      return Replay.run(session, TopicRun.of(kafka, TOPIC, spec)::run, spec);
    }
  }

  /**
   * Starts the job as a process of its own, and kills it once it is running but has not committed.
   */
  void crash() throws IOException {
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    Process job =
        new ProcessBuilder(
                java.toString(),
                "-XX:TieredStopAtLevel=1",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                Launcher.class.getName(),
                "run",
                "--bootstrap-servers",
                broker.bootstrapServers(),
                "--topic",
                TOPIC,
                "--table",
                spec.name(),
                "--home",
                folder.toString(),
                "--commit-interval",
                "24h")
            .redirectErrorStream(true)
            .redirectOutput(scratch.resolve("crashed-job.txt").toFile())
            .start();
    try {
      Table table = table();
      Patience.every(Duration.ofMillis(50))
          .within(Duration.ofMinutes(2))
          .until(() -> Lease.read(table).isPresent() || !job.isAlive());
      expect("job to crash being alive", true, job.isAlive() && Lease.read(table).isPresent());
    } finally {
      job.destroyForcibly().onExit().join();
    }
  }

  /** Quantity by invoice, and for {@code null} at the current snapshot. */
  void forEachRow(@Nullable Snapshot snapshot, BiConsumer<String, Long> invoiceAndQuantity) {
    Table table = table();
    Schema columns = table.schema().caseInsensitiveSelect(TableSpec.DEFAULT_KEY, "Quantity");
    int invoice =
        columns.columns().indexOf(columns.caseInsensitiveFindField(TableSpec.DEFAULT_KEY));
    LiveRows.forEach(
        table,
        snapshot == null ? table.currentSnapshot() : snapshot,
        columns,
        (file, position, row) ->
            invoiceAndQuantity.accept(
                row.get(invoice).toString(),
                row.get(1 - invoice) instanceof Number quantity ? quantity.longValue() : 0L));
  }

  static void expect(String what, Object expected, Object found) {
    if (!expected.equals(found)) {
      throw TidemarkException.failed(
          "The demo went wrong in the "
              + what
              + ": expected "
              + expected
              + ", but found "
              + found
              + ".");
    }
  }

  @Override
  public void close() {
    CompletableFuture<Void> stopping = CompletableFuture.runAsync(broker::close);
    flink.close();
    Table table = lake.find(spec.name());
    if (table != null) {
      Commits.apply(
          table, staged -> MirrorEdit.of(Committed.DEMO, FencingToken.of(staged)).applyTo(staged));
    }
    lake.close();
    stopping.join();
    FileUtils.deleteDirectoryQuietly(scratch.toFile());
  }
}
