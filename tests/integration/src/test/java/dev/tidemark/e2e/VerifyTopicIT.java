package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import dev.tidemark.kafka.Records;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VerifyTopicIT {
  @TempDir Path folder;
  private Tool tool;

  @BeforeEach
  void open() {
    tool = new Tool(folder.resolve("home"));
  }

  /** Each named key with what is wrong with it. */
  static List<String> examples(Result verify) {
    List<String> examples = new ArrayList<>();
    verify
        .json()
        .get("examples")
        .forEach(
            e ->
                examples.add(
                    e.get("kind").asText() + " " + e.get("key").elements().next().asText()));
    return examples;
  }

  static void assertVerdict(Result result, String verdict) {
    assertThat(result.json().path("verdict").asText()).as(result.out()).isEqualTo(verdict);
  }

  @Test
  void allNamesTheChosenTopicsThatHaveRecordsAndNoTable() {
    Shop shop = new Shop(folder);
    shop.table("people", "id", "id int32").send("c", 1);
    shop.once("--no-maintenance").exits(0);
    SourceTable orders = shop.table("orders", "id", "id int32");
    String settings = shop.tool.file("shop.yaml", "topic-pattern: " + shop.prefix + "[.].*\n");
    shop.withKafka("verify", "--all", "--config", settings).exits(0);

    orders.send("c", 1);
    assertThat(shop.withKafka("verify", "--all", "--config", settings).exits(3).out())
        .contains(orders.topic, "incomplete");
  }

  @Test
  void agreesWithTheJobOnTypesColumnsPlaceholdersAndTruncates() {
    List<Case> cases =
        List.of("pg-types", "pg-add-column", "pg-toast-key-change", "pg-truncate", "pg-unwrapped")
            .stream()
            .map(Case::new)
            .toList();
    cases.forEach(
        each -> TestKafka.send(TestKafka.create("verified." + each, 3, Map.of()), each.events()));
    tool.run(
            "run",
            "--once",
            "--bootstrap-servers",
            TestKafka.servers(),
            "--topic-pattern",
            "verified[.].*")
        .exits(0);

    for (Case each : cases) {
      Result result = tool.on("verified." + each, "verify").exits(0);
      assertVerdict(result, "equal");
      assertThat(result.count("tableRows")).isEqualTo(each.expected().size());
    }
  }

  @Test
  void findsPlantedDifferencesAndMendsThem() throws Exception {
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, upsert("A", 1, 1), upsert("B", 2, 2), upsert("C", 3, 3));
    tool.once(topic).exits(0);
    Path planted =
        Files.writeString(
            folder.resolve("planted.csv"), "op,InvoiceNo,Quantity\nU,A,7\nD,B,\nI,D,4\n");
    tool.run("apply", planted.toString()).exits(0);
    String fixes = folder.resolve("fixes.jsonl").toString();

    assertThat(examples(tool.on(topic, "verify", "--fixes", fixes).exits(3)))
        .containsExactly("different A", "missing B", "extra D");

    tool.on(topic, "publish", fixes).exits(0);
    tool.once(topic).exits(0);
    assertVerdict(tool.on(topic, "verify").exits(0), "equal");
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("A", 1L, "B", 2L, "C", 3L));
  }

  @Test
  void tellsLagRejectsAndExpiryFromDifference() throws Exception {
    String topic = TestKafka.create("expiring.online_retail", 1, Map.of());
    Message copied = upsert("B", 2, 2);
    TestKafka.send(
        topic,
        upsert("A", 1, 1),
        copied,
        Events.event("what", "C", "null", "{\"InvoiceNo\":\"C\",\"Quantity\":3}", 3));
    tool.once(topic).exits(3);
    TestKafka.send(topic, upsert("B", 5, 4));
    TestKafka.send(
        Records.copy(
            new ConsumerRecord<>(
                topic, 0, 1, TestKafka.bytes(copied.key()), TestKafka.bytes(copied.value()))));

    Result lagging =
        tool.run("verify", "--json", "--bootstrap-servers", TestKafka.servers()).exits(0);
    assertVerdict(lagging, "lagging");
    assertThat(List.of(lagging.count("lagRecords"), lagging.count("rejected"))).containsOnly(1L);

    TestKafka.ADMIN
        .deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(1)))
        .all()
        .get();
    Result expired = tool.on(topic, "verify").exits(3);
    tool.run("verify", "--all", "--bootstrap-servers", TestKafka.servers()).exits(3);
    assertVerdict(expired, "incomplete");
    assertThat(expired.count("unjudged")).isOne();
    assertThat(expired.out()).contains("The start of the topic has expired");

    Path export = folder.resolve("bad.jsonl");
    tool.run("rejects", "--export", export.toString()).exits(0);
    Files.writeString(export, Files.readString(export).replace("\"what\"", "\"u\""));
    tool.run("apply", export.toString()).exits(0);
    assertThat(Events.quantities(tool.rows())).containsEntry("C", 3L);
  }
}
