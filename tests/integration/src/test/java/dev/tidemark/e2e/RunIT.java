package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.launcher.EmbeddedKafka;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code run} does with the topics that users really have. */
class RunIT {
  private static final String REJECTS = Companions.rejects(TableSpec.DEFAULT_NAME);

  @TempDir Path home;

  private final String topic = TestKafka.newTopic();
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @Test
  void mistakesGetAShortMessageAndWriteNothing() throws IOException {
    TestKafka.send(topic, new Case("pg-composite-key").events());
    assertThat(tool.once(topic + "x").exits(2).err())
        .contains("no topic", "Did you mean " + topic + "?");
    assertThat(tool.once(topic, "--paralelism", "2").exits(2).err())
        .contains("Did you mean --parallelism?");
    assertThat(tool.once(topic, "--key", "InvoiceNo").exits(2).err())
        .contains("--key InvoiceNo,StockCode", "--key-is-unique");
    assertThat(tool.once(topic, "--key", "Invoice").exits(2).err()).contains("no column Invoice");
    assertThat(
            tool.once(topic, "--partition-by", "day(InvoiceDate)", "--deletes", "equality")
                .exits(2)
                .err())
        .contains("not part of the key");
    assertThat(new Tool(Files.createFile(home.resolve("file"))).once(topic).exits(2).err())
        .contains("Cannot write to");
    Path impatient =
        Files.writeString(
            home.resolve("a.yaml"),
            "kafka: {default.api.timeout.ms: 300, request.timeout.ms: 300}");
    assertThat(
            tool.run(
                    "run",
                    "--bootstrap-servers",
                    "127.0.0.1:" + EmbeddedKafka.freePort(),
                    "--topic",
                    topic,
                    "--config",
                    impatient.toString())
                .exits(1)
                .err())
        .hasLineCount(1)
        .contains("Cannot reach Kafka");
    assertThat(home.resolve("warehouse")).isEmptyDirectory();
  }

  @Test
  void badRecordsAreStoredOnceWhileGoodOnesFlow() {
    TestKafka.send(
        topic,
        upsert("a", 1, 1),
        new Message("k", "{not json"),
        Events.event("u", "b", "null", "{\"InvoiceNo\":null}", 2),
        upsert("c", 1, 3));
    assertThat(tool.once(topic, "--on-bad-record", "stop").exits(1).err())
        .contains("Stopped at " + topic + " partition");
    assertThat(tool.once(topic).exits(3).count("rejected")).isEqualTo(2);
    assertThat(tool.once(topic).exits(0).count("events")).isZero();
    assertThat(tool.on(topic, "replay").count("rejected")).isEqualTo(2);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("a", "c");
    assertThat(tool.rows(REJECTS))
        .hasSize(2)
        .extracting(row -> row.get("value").asText())
        .contains(HexFormat.of().formatHex("{not json".getBytes(UTF_8)));
  }

  @Test
  void manyNewKeysBesideAnUpdateGetNoDeletes() throws IOException {
    TestKafka.send(topic, upsert("a", 1, 1));
    tool.once(topic).exits(0);
    Path file =
        Files.writeString(
            tool.home().resolve("many.csv"),
            IntStream.range(0, 50_000)
                .mapToObj(i -> "n" + i + ",1\n")
                .collect(Collectors.joining("", "InvoiceNo,Quantity\n", "a,2\n")));
    tool.run(
            "apply",
            file.toString(),
            "--parallelism",
            "1",
            "--no-maintenance",
            "--deletes",
            "equality")
        .exits(0);
    assertThat(Events.quantities(tool.rows())).hasSize(50_001).containsEntry("a", 2L);
    assertThat(
            tool.<String>withTable(
                TableSpec.DEFAULT_NAME,
                table -> table.currentSnapshot().summary().get("total-equality-deletes")))
        .isEqualTo("1");
  }

  @Test
  void aReplayThatChangesARowSaysSo() {
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2));
    tool.once(topic).exits(0);
    TestKafka.send(topic, upsert("a", 2, 3));
    JsonNode changed = tool.on(topic, "replay").exits(3).json();
    assertThat(changed.at("/after/rows")).isEqualTo(changed.at("/before/rows"));
    assertThat(changed.at("/after/digest")).isNotEqualTo(changed.at("/before/digest"));
    JsonNode again = tool.on(topic, "replay").exits(0).json();
    assertThat(again.at("/before/digest")).isEqualTo(changed.at("/after/digest"));
    assertThat(again.get("after")).isEqualTo(again.get("before"));
  }

  @Test
  void aPartialRowThatOvertakesItsBaseRowLosesNoColumn() throws IOException {
    TestKafka.send(
        topic,
        Events.event(
            "c",
            "other",
            "null",
            "{\"InvoiceNo\":\"other\",\"Quantity\":1,\"Country\":\"Peru\"}",
            1));
    tool.once(topic).exits(0);
    tool.on(
            topic,
            "publish",
            Files.writeString(home.resolve("a.csv"), "InvoiceNo,Quantity\na,9\n").toString())
        .exits(0);
    tool.once(topic).exits(0);
    TestKafka.send(
        topic,
        Events.event(
            "c", "a", "null", "{\"InvoiceNo\":\"a\",\"Quantity\":1,\"Country\":\"Chile\"}", 2));
    tool.once(topic).exits(0);
    assertThat(tool.rows())
        .extracting(JsonNode::toString)
        .contains("{\"InvoiceNo\":\"a\",\"Quantity\":9,\"Country\":\"Chile\"}");
  }

  @Test
  void aDeleteThatCannotNameAWiderKeyIsNotLostSilently() throws Exception {
    TestKafka.send(
        topic,
        Events.event("c", "a", "null", "{\"InvoiceNo\":\"a\",\"Quantity\":5}", 1),
        Events.event("d", "a", "{\"InvoiceNo\":\"a\",\"Quantity\":0}", "null", 2));
    Remedy.follow(tool.once(topic, "--key", "InvoiceNo,Quantity"), "delete matched no row");
    tool.once(topic, "--key", "InvoiceNo,Quantity").exits(3);
    assertThat(tool.rows(REJECTS)).singleElement().asString().contains("REPLICA IDENTITY FULL");
  }

  @Test
  void eventsWithoutClocksApplyInArrivalOrder() {
    String single = TestKafka.create("clockless." + topic, 1, Map.of());
    String truncate = "{\"op\":\"t\"}";
    String insert = "{\"op\":\"I\",\"after\":{\"InvoiceNo\":\"%s\",\"Quantity\":1}}";
    TestKafka.send(
        single,
        Stream.of(truncate, insert.formatted("a"), truncate, insert.formatted("b"))
            .map(value -> new Message(null, value))
            .toList());
    tool.once(single).exits(0);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("b");
  }

  @Test
  void anAvroTopicIsRefusedByName() {
    TestKafka.send(new ProducerRecord<>(topic, new byte[] {0, 0, 0, 0, 1, 2, 4}));
    assertThat(tool.once(topic).exits(2).err()).contains("Avro", "JsonConverter");
  }

  @Test
  void anIncompatibleChangeStopsUntilTheUserChooses() {
    Message first = new Case("pg-basic").events().get(0);
    TestKafka.send(topic, first);
    tool.once(topic).exits(0);
    TestKafka.send(
        topic,
        new Message(
            first.key(),
            requireNonNull(first.value())
                .replace("\"int32\"", "\"string\"")
                .replace("\"Quantity\":2", "\"Quantity\":\"7\"")));
    assertThat(tool.once(topic).exits(1).err())
        .hasLineCount(1)
        .contains("Quantity is int", "arrives as string", "--column-type");
    assertThat(Events.quantities(tool.rows())).containsEntry("700001", 2L);
    tool.once(topic, "--column-type", "Quantity=int").exits(0);
    assertThat(Events.quantities(tool.rows())).containsEntry("700001", 7L);
  }

  @Test
  void expiredRecordsAndARecreatedTopicStopTheJob()
      throws ExecutionException, InterruptedException {
    String single = TestKafka.create("gap." + topic, 1, Map.of());
    TestKafka.send(single, upsert("a", 1, 1));
    tool.once(single).exits(0);
    TestKafka.send(single, upsert("lost", 1, 2), upsert("b", 1, 3));
    TestKafka.ADMIN
        .deleteRecords(Map.of(new TopicPartition(single, 0), RecordsToDelete.beforeOffset(2)))
        .all()
        .get();
    assertThat(tool.once(single).exits(1).err())
        .contains("Offsets 1 to 1", "expired", "--accept-gap");
    tool.once(single, "--accept-gap").exits(0);

    TestKafka.ADMIN.deleteTopics(List.of(single)).all().get();
    TestKafka.create(single, 1, Map.of());
    TestKafka.send(
        single, upsert("c", 1, 4), upsert("d", 1, 5), upsert("e", 1, 6), upsert("f", 1, 7));
    assertThat(tool.once(single).exits(1).err()).contains("recreated");
    tool.once(single, "--accept-gap").exits(0);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("a", "b", "c", "d", "e", "f");
  }

  @Test
  void onlyCommittedTransactionsAreReadAndOnceEndsAtTheirMarkers() {
    try (KafkaProducer<byte[], byte[]> producer =
        new KafkaSettings(
                Map.of("bootstrap.servers", TestKafka.servers(), "transactional.id", topic))
            .producer()) {
      producer.initTransactions();
      for (String key : List.of("kept", "aborted")) {
        producer.beginTransaction();
        producer.send(
            new ProducerRecord<>(topic, 0, null, TestKafka.bytes(upsert(key, 1, 1).value())));
        producer.flush();
        (key.equals("kept")
                ? (Runnable) producer::commitTransaction
                : (Runnable) producer::abortTransaction)
            .run();
      }
    }
    assertThat(tool.once(topic).exits(0).count("events")).isOne();
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("kept");
  }

  @Test
  void aTombstoneDeletesOnlyWhereItIsTheOnlySign() {
    String compacted =
        TestKafka.create("tombstones.compacted", 1, Map.of("cleanup.policy", "compact"));
    String flat = TestKafka.create("tombstones.flat", 1, Map.of());
    String plain = TestKafka.create("tombstones.plain", 1, Map.of());
    TestKafka.send(compacted, upsert("a", 1, 1));
    TestKafka.send(plain, upsert("a", 1, 1));
    TestKafka.send(
        flat, new Message(upsert("a", 1, 1).key(), "{\"InvoiceNo\":\"a\",\"Quantity\":1}"));
    String[] run = {
      "run",
      "--once",
      "--bootstrap-servers",
      TestKafka.servers(),
      "--topic",
      compacted,
      "--topic",
      flat,
      "--topic",
      plain
    };
    tool.run(run).exits(0);
    assertThat(tool.rows("silver.flat")).hasSize(1);
    Stream.of(compacted, flat, plain)
        .forEach(each -> TestKafka.send(each, new Message(upsert("a", 1, 1).key(), null)));
    tool.run(run).exits(0);
    assertThat(tool.rows("silver.compacted")).isEmpty();
    assertThat(tool.rows("silver.flat")).isEmpty();
    assertThat(tool.rows("silver.plain")).hasSize(1);
    assertThat(tool.on(flat, "replay").exits(0).count("dataFilesWritten")).isZero();
  }

  @Test
  void eachTableOfTheSettingsFileHasItsOwnKeyTypesAndPartitions() throws IOException {
    String other = TestKafka.newTopic();
    TestKafka.send(topic, new Case("pg-basic-schemaless").events());
    TestKafka.send(
        other,
        Stream.of("c:AP8=", "c:AQ==", "u:AP8=", "d:AQ==")
            .map(
                change ->
                    new Message(
                        null,
                        "{\"op\":\"%s\",\"before\":{\"id\":\"%2$s\"},\"after\":{\"id\":\"%2$s\",\"last\":\"%1$s\"}}"
                            .formatted((Object[]) change.split(":"))))
            .toList());
    Path settings =
        Files.writeString(
            home.resolve("tables.yaml"),
            """
            bootstrap-servers: %s
            once: yes
            table-properties: {owner: sales}
            tables:
              - topic: %s
                table: gold.invoices
                column-type: {InvoiceDate: timestamp}
                partition-by: ["bucket(4,InvoiceNo)"]
              - {topic: %s, table: gold.blobs, key: id, column-type: {id: binary}}
            """
                .formatted(TestKafka.servers(), topic, other));
    tool.run("run", "--config", settings.toString()).exits(0);
    new Case("pg-basic").check(tool.rows("gold.invoices"));
    assertThat(
            tool.<String>withTable(
                "gold.invoices",
                table ->
                    table.spec().fields().get(0).transform()
                        + " "
                        + table.properties().get("owner")))
        .isEqualTo("bucket[4] sales");
    assertThat(tool.rows("gold.blobs"))
        .extracting(JsonNode::toString)
        .containsExactly("{\"id\":\"00ff\",\"last\":\"u\"}");
  }

  @Test
  void aRunningJobCreatesAndChangesTablesWithoutARestart() {
    try (Running job =
        tool.start("later.online_retail", "--wait-for-topic", "--commit-interval", "100ms")) {
      TestKafka.create("later.online_retail", 3, Map.of());
      Case columns = new Case("pg-add-column");
      TestKafka.send("later.online_retail", columns.events().subList(0, 4));
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(4));
      TestKafka.send("later.online_retail", columns.events().subList(4, columns.events().size()));
      Tool.awaitThat(() -> columns.check(tool.rows()));
      assertThat(
              Tool.FLINK
                  .cluster()
                  .getArchivedExecutionGraph(job.jobId().orElseThrow())
                  .join()
                  .getFailureInfo())
          .isNull();
    }
    assertThat(tool.rows())
        .filteredOn(row -> row.get("InvoiceNo").asText().equals("700005"))
        .singleElement()
        .matches(row -> row.get("Country").isNull());
  }

  @Test
  void aTableMadeElsewhereIsAdoptedAndItsRequiredColumnsAreKept() {
    try (Lake lake = new Lake(home, Map.of())) {
      lake.create(
          TableSpec.DEFAULT_NAME,
          new Schema(
              NestedField.optional(1, "InvoiceNo", Types.StringType.get()),
              NestedField.required(2, "Quantity", Types.LongType.get())),
          PartitionSpec.unpartitioned(),
          Map.of());
    }
    TestKafka.send(
        topic,
        upsert("a", 5, 1),
        Events.event("u", "a", "null", "{\"InvoiceNo\":\"a\",\"Quantity\":null}", 2),
        delete("b", 3));
    tool.once(topic).exits(3);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 5L));
    assertThat(tool.rows(REJECTS)).singleElement().asString().contains("Quantity is required");
    assertThat(tool.rows(Companions.deleted(TableSpec.DEFAULT_NAME)))
        .extracting(JsonNode::toString)
        .containsExactly("{\"InvoiceNo\":\"b\"}");
  }
}
