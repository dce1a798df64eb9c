package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.Ledger;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import dev.tidemark.merge.IndexLoader;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.merge.LoadedIndex;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types.StringType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What releases stored, opened by today's code. Each {@code stored/N.zip} is a home folder that is
 * never changed again. A release with a new format adds one, with {@code -Dtidemark.store=N}.
 */
class StoredFormatsIT {
  /** Relative, because Iceberg's metadata holds the path of every file. */
  private static final Path HOME = Path.of("target/stored");

  private static final String CATALOG =
      "catalog: {warehouse: target/stored/warehouse, io-impl: dev.tidemark.table.LocalFileIo}\n";
  private static final Path ARCHIVES = Path.of("../../fixtures/stored");
  private static final String QUEUE = "silver.queue";
  private static final String LINES = "silver.lines";
  private static final String ANSWERED = "silver.answered";
  private static final long HOUR = 3_600_000;
  private static final String PLACEHOLDER = "__debezium_unavailable_value";

  private final Tool tool = new Tool(HOME);

  @BeforeEach
  void clear() throws IOException {
    FileUtils.deleteDirectory(HOME.toFile());
  }

  static List<String> releases() throws Exception {
    String wanted = System.getProperty("tidemark.store");
    if (wanted != null) {
      new StoredFormatsIT().store(wanted);
    }
    try (Stream<Path> archives = Files.list(ARCHIVES)) {
      return archives.map(zip -> zip.getFileName().toString().replace(".zip", "")).toList();
    }
  }

  @ParameterizedTest
  @MethodSource("releases")
  void opensWholeAndGoesOn(String release) throws Exception {
    FileUtils.expandDirectory(flink(ARCHIVES.resolve(release + ".zip")), flink(HOME.getParent()));
    String topic = topic(release);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L, "c", 1L));
    assertThat(tool.rows(Companions.rejects(TableSpec.DEFAULT_NAME))).hasSize(1);
    Ledger ledger = tool.withTable(TableSpec.DEFAULT_NAME, Ledger::of);
    assertThat(ledger.topics().get(topic).offsets()).isEqualTo(Map.of(0, 7L));
    assertThat(apply().json().at("/files/0/appliedBefore").asBoolean()).isTrue();
    assertThat(tool.rows(LINES)).hasSize(2);

    TestKafka.create(topic, 1, Map.of());
    assertThat(tool.once(topic, "--config", settings("")).exits(1).err()).contains("recreated");
    TestKafka.send(
        topic,
        upsert("a", 9, 10),
        upsert("b", 9, 11),
        upsert("truncated", 9, 1),
        noted("c", "lent later", 14),
        upsert("d", 1, 30));
    String savepoint = "flink: {execution.savepoint.path: '" + savepoint().toUri() + "'}";
    Result run = tool.once(topic, "--accept-gap", "--config", settings(savepoint)).exits(0);
    assertThat(run.count("skipped")).isEqualTo(3);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L, "c", 1L, "d", 1L));
    assertThat(tool.rows()).extracting(row -> row.path("Note").asText()).contains("lent later");
    if (Integer.parseInt(release) >= 3) {
      assertThat(revise("A,2,20\r\n").json().at("/files/0/appliedBefore").asBoolean()).isTrue();
      assertThat(revise("A,9,15\nB,9,5\nC,3,30\n").count("skipped")).isEqualTo(2);
      assertThat(Events.quantities(tool.rows("silver.revised")))
          .isEqualTo(Map.of("A", 2L, "C", 3L));
      assertThat(onRevised("show", "--history").json().findValuesAsText("Quantity"))
          .containsExactly("1", "9", "2", "1", "3");
    }
    if (Integer.parseInt(release) >= 4) {
      assertQueueGoesOn();
    }
    if (Integer.parseInt(release) >= 5) {
      assertAnswersHold();
    }
  }

  /** Up to format 4, forms stood only in comments, and every known file in the properties. */
  @Tag("slow")
  @ParameterizedTest
  @ValueSource(ints = {1, 4, 5})
  void formsAndKnownFilesMoveWithTheFirstWrite(int release) throws Exception {
    FileUtils.expandDirectory(flink(ARCHIVES.resolve(release + ".zip")), flink(HOME.getParent()));
    if (release < 5) {
      changeLines(
          table ->
              table
                  .updateSchema()
                  .addColumn(
                      "Opens", StringType.get(), "tidemark: time of day, sent in milliseconds")
                  .commit());
      addManyKnownFiles();
    }
    String before = tool.withTable(LINES, table -> Lake.metadata(table).metadataFileLocation());
    assertThat(applyOpens("a", 1, "--dry-run").out()).contains("01:00:00.000000");
    assertThat(tool.<String>withTable(LINES, table -> Lake.metadata(table).metadataFileLocation()))
        .isEqualTo(before);

    applyOpens("a", 1);
    changeLines(table -> table.updateSchema().updateColumnDoc("Opens", "Local time").commit());
    applyOpens("b", 2);

    assertThat(tool.<Map<String, String>>withTable(LINES, Table::properties)).hasSizeLessThan(30);
    assertThat(apply().json().at("/files/0/appliedBefore").asBoolean()).isTrue();
    assertThat(tool.rows(LINES))
        .extracting(row -> row.get("Quantity") + " " + row.get("Opens").asText())
        .containsExactlyInAnyOrder("7 01:00:00.000000", "7 02:00:00.000000");
  }

  /** Without a schema, only the column's form says what the number means. */
  private Result applyOpens(String invoice, int hour, String... more) throws IOException {
    String event =
        "{'op':'u','after':{'InvoiceNo':'%s','Quantity':7,'Opens':%d},'source':{'ts_ms':%d}}"
            .formatted(invoice, hour * HOUR, System.currentTimeMillis());
    return onLines(
        ArrayUtils.addAll(
            new String[] {"apply", tool.file("opens.jsonl", event.replace('\'', '"'))}, more));
  }

  private Result onLines(String... command) throws IOException {
    return tool.run(
            ArrayUtils.addAll(command, "--table", LINES, "--config", settings(""), "--json"))
        .exits(0);
  }

  private void addManyKnownFiles() {
    changeLines(
        table -> {
          UpdateProperties files = table.updateProperties();
          IntStream.range(0, 200)
              .forEach(i -> files.set("tidemark.rows.%032x".formatted(i), "2026-01-01T00:00:00Z"));
          files.commit();
        });
  }

  /** As another engine, or an earlier release, does. */
  private static void changeLines(Consumer<Table> change) {
    try (Lake lake = openLake()) {
      change.accept(lake.catalog().loadTable(TableIdentifier.parse(LINES)));
    }
  }

  private static Lake openLake() {
    return new Lake(
        HOME,
        Map.of("warehouse", "target/stored/warehouse", "io-impl", LocalFileIo.class.getName()));
  }

  private void assertAnswersHold() throws IOException {
    // A late row from before the column, and a late row that the stored snapshot has not read.
    applyAnswered(answered("c", 15, "false", "{'id':3}"), answered("u", 25, "false", "{'id':4}"))
        .exits(0);
    assertThat(tool.rows(ANSWERED))
        .extracting(row -> row.get("id") + " " + row.get("way").asText())
        .containsExactlyInAnyOrder("1 shop", "2 web", "4 shop");
    // The erased row has a mark under each key that the table has had.
    assertThat(tool.rows("silver.revised__erased")).hasSize(2);
    assertThat(
            tool.run(
                    "apply",
                    tool.file("unversioned.csv", "InvoiceNo,Quantity\nA,5\n"),
                    "--table",
                    "silver.revised",
                    "--config",
                    settings(""))
                .exits(2)
                .err())
        .contains("Revision");
  }

  /** A table with the marks of a snapshot, and a value for the rows from before a column. */
  private Result applyAnswered(String... events) throws IOException {
    return tool.run(
        "apply",
        tool.file("answered.jsonl", String.join("\n", events)),
        "--table",
        ANSWERED,
        "--key",
        "id",
        "--config",
        settings(events[0].contains("last") ? "accept: [whole-snapshot, column-default]" : ""));
  }

  private static String answered(String op, long lsn, String snapshot, String row) {
    return ("{'schema':{'type':'struct','fields':[{'field':'after','type':'struct','fields':["
            + "{'field':'id','type':'int32'}%s]}]},'payload':{'op':'%s','after':%s,'ts_ms':%d,"
            + "'source':{'table':'t','snapshot':'%s','lsn':%d,'ts_ms':%d}}}")
        .formatted(
            row.contains("way") ? ",{'field':'way','type':'string','default':'shop'}" : "",
            op,
            row,
            lsn,
            snapshot,
            lsn,
            lsn)
        .replace('\'', '"');
  }

  private void assertQueueGoesOn() throws IOException {
    try (Lake lake = openLake()) {
      LoadedIndex loaded =
          IndexLoader.load(
              new KeyShard(0, 2, JobPlan.shardsFor(2), HOME),
              lake.load(QUEUE),
              lake.load(Companions.deleted(QUEUE)));
      loaded.index().close();
      assertThat(loaded.live()).isPositive();
      assertThat(loaded.rowsRead()).isZero();
    }
    assertThat(
            enqueue(Stream.of(upsert("gone", 1, 1), delete("q1", 9 * HOUR)))
                .exits(3)
                .count("deleted"))
        .isEqualTo(1);
    assertThat(Events.quantities(tool.rows(QUEUE))).hasSize(9).doesNotContainKeys("gone", "q1");
  }

  /** A table with a horizon, saved indexes and records of compactions. */
  private Result enqueue(Stream<Message> events) throws IOException {
    return tool.run(
        "apply",
        tool.file("queue.jsonl", events.map(Message::value).collect(Collectors.joining("\n"))),
        "--table",
        QUEUE,
        "--deleted-key-retention",
        "1h",
        "--json",
        "--config",
        settings(
            "table-properties: {tidemark.index.min-rows: 1, tidemark.maintenance.min-input-files:"
                + " 2}"));
  }

  private void store(String release) throws Exception {
    clear();
    String topic = TestKafka.create(topic(release), 1, Map.of());
    TestKafka.send(
        topic,
        Stream.of(
                Events.event("t", "", "null", "null", 5),
                upsert("b", 1, 11),
                noted("c", "lent", 12),
                upsert("a", 2, 20),
                delete("b", 21),
                noted("c", PLACEHOLDER, 22),
                new Message("k", "{not json"))
            .map(
                event ->
                    new Message(
                        event.key(),
                        requireNonNull(event.value())
                            .replace(
                                "\"lsn\"",
                                "\"version\":\"3\",\"table\":\"online_retail\",\"lsn\"")))
            .toList());
    try (Running job = tool.start(topic, "--commit-interval", "100ms", "--config", settings(""))) {
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(2));
      // A savepoint holds the path that it was made at.
      Path folder = Files.createTempDirectory("savepoints");
      Tool.FLINK
          .cluster()
          .stopWithSavepoint(
              job.jobId().orElseThrow(),
              folder.toUri().toString(),
              false,
              SavepointFormatType.CANONICAL)
          .get();
      job.ended();
      FileUtils.copy(flink(folder), flink(HOME.resolve("savepoints")), false);
      FileUtils.deleteDirectory(folder.toFile());
    }
    Files.writeString(HOME.resolve("lines.csv"), "InvoiceNo,Quantity\na,1\nb,2\n");
    apply();
    onLines("alter", "--retype-column", "Opens=time-ms");
    changeLines(table -> table.updateSchema().updateColumnDoc("Opens", "When it opens").commit());
    addManyKnownFiles();
    apply();
    assertThat(tool.rows(Companions.knownFiles(LINES))).hasSize(202);
    revise("A,1,10\nB,1,10\nC,1,10\n");
    onRevised("alter", "--key", "InvoiceNo,Revision");
    onRevised("alter", "--key", "InvoiceNo");
    revise("A,2,20\n");
    onRevised("erase", "--where", "InvoiceNo = B");
    for (long run = 1; run <= 2; run++) {
      long time = 2 * HOUR + 100 * run;
      enqueue(
              Stream.concat(
                  run == 1 ? Stream.of(upsert("gone", 1, 1), delete("gone", 2)) : Stream.of(),
                  IntStream.range(0, 10).mapToObj(i -> upsert("q" + i, 1, time + i))))
          .exits(0);
    }
    assertThat(tool.rows(Companions.deleted(QUEUE))).isEmpty();
    applyAnswered(
            answered("r", 20, "last", "{'id':1}"),
            answered("c", 30, "false", "{'id':2,'way':'web'}"))
        .exits(0);
    TestKafka.ADMIN.deleteTopics(List.of(topic)).all().get();
    Files.createDirectories(ARCHIVES);
    FileUtils.compressDirectory(flink(HOME), flink(ARCHIVES.resolve(release + ".zip")));
  }

  private Result apply() throws IOException {
    return onLines("apply", HOME.resolve("lines.csv").toString());
  }

  /** A table with a history, a version column, former keys and an erased key. */
  private Result revise(String rows) throws IOException {
    return onRevised(
        "apply",
        tool.file("revised.csv", "InvoiceNo,Quantity,Revision\n" + rows),
        "--history",
        "--version-column",
        "Revision");
  }

  private Result onRevised(String... command) throws IOException {
    return tool.run(
            ArrayUtils.addAll(
                command, "--table", "silver.revised", "--config", settings(""), "--json"))
        .exits(0);
  }

  private static Message noted(String invoice, String note, long lsn) {
    String row = "{\"InvoiceNo\":\"" + invoice + "\",\"Quantity\":1,\"Note\":\"" + note + "\"}";
    return Events.event("u", invoice, "null", row, lsn);
  }

  private static String topic(String release) {
    return "stored" + release + ".online_retail";
  }

  private static String settings(String more) throws IOException {
    return Files.writeString(Files.createDirectories(HOME).resolve("settings.yaml"), CATALOG + more)
        .toString();
  }

  private static Path savepoint() throws IOException {
    try (Stream<Path> savepoints = Files.list(HOME.resolve("savepoints"))) {
      return savepoints.findFirst().orElseThrow();
    }
  }

  private static org.apache.flink.core.fs.Path flink(Path path) {
    return new org.apache.flink.core.fs.Path(path.toAbsolutePath().toString());
  }
}
