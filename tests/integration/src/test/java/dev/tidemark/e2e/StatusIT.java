package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.upsert;
import static dev.tidemark.e2e.VerifyTopicIT.assertVerdict;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Result;
import dev.tidemark.kafka.KafkaSettings;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StatusIT {
  @TempDir Path home;
  private final String topic = TestKafka.newTopic();

  @Test
  void tellsHealthyIdleStoppedAndLaggingApart() {
    Tool tool = new Tool(home);
    TestKafka.send(topic, upsert("A", 1, 1), upsert("B", 2, 2));
    try (Running unused = tool.start(topic, "--commit-interval", "1s")) {
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(2));
      Tool.awaitThat(
          () -> {
            TestKafka.send(topic, upsert("A", 3, 3));
            assertVerdict(status(tool, "1m").exits(0), "healthy");
          });

      Tool.awaitThat(() -> assertVerdict(status(tool, "1s"), "idle"));
      Result idle = status(tool, "1s").exits(0);
      assertThat(idle.count("rows")).isEqualTo(2);
      assertThat(idle.count("commitLagSeconds")).isPositive();
      assertThat(idle.json().get("snapshots").findValuesAsText("updated"))
          .containsSubsequence("1", "0");
    }

    // An aborted record and its marker take up offsets, but there is nothing in them to read.
    sendInTransaction(false);
    Result stopped = status(tool, "1ms").exits(0);
    assertVerdict(stopped, "stopped");
    assertThat(stopped.json().at("/kafka/lag").asInt()).isZero();
    sendInTransaction(true);
    Tool.awaitThat(
        () ->
            assertThat(status(tool, "1ms").exits(3).out())
                .contains("\"stopped\"", "1 record waiting"));

    // This writer is alive, but will not commit for a day.
    try (Running unused = tool.start(topic, "--commit-interval", "1d")) {
      Tool.awaitThat(
          () -> {
            TestKafka.send(topic, upsert("D", 4, 5));
            assertVerdict(status(tool, "1s").exits(3), "lagging");
          });
      assertThat(tool.run("status", "--bootstrap-servers", TestKafka.servers()).exits(0).out())
          .contains("silver.online_retail is healthy", topic);
    }
  }

  @Test
  void aWriterThatOnlyRejectsIsAnAlertUntilTheRejectsAreCleared() {
    Tool tool = new Tool(home);
    TestKafka.send(topic, upsert("A", 1, 1));
    try (Running job = tool.start(topic, "--commit-interval", "200ms")) {
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(1));
      TestKafka.send(topic, Collections.nCopies(30, new Message("k", "{not json")));
      Tool.awaitThat(
          () -> assertThat(tool.on(topic, "status").exits(3).count("newRejects")).isEqualTo(30));
      assertThat(tool.run("status").out()).contains("stalled", "not valid JSON");

      assertThat(
              tool.run("rejects", "--clear", "--json", "--where", "offset < 10").count("cleared"))
          .isBetween(9L, 10L);
      tool.run("rejects", "--all", "--clear").exits(0);
      assertThat(tool.on(topic, "status").exits(0).count("rejects")).isZero();
      TestKafka.send(topic, upsert("B", 1, 2), new Message("k", "{not json"));
      Tool.awaitThat(() -> assertThat(status(tool, "1m").exits(3).count("newRejects")).isOne());
      Tool.awaitThat(() -> assertVerdict(tool.on(topic, "verify").exits(0), "equal"));
      assertThat(job.hasRestarted()).isFalse();
    }
  }

  @Test
  void theTablesFactsSurviveABrokerThatIsDown() {
    Tool tool = new Tool(home);
    TestKafka.send(topic, upsert("A", 1, 1));
    tool.once(topic).exits(0);
    String impatient =
        tool.file("settings.yaml", "kafka: {default.api.timeout.ms: 200, request.timeout.ms: 200}");
    Result status =
        tool.run(
                "status",
                "--json",
                "--config",
                impatient,
                "--bootstrap-servers",
                "127.0.0.1:" + Ports.free())
            .exits(1);
    assertThat(status.count("rows")).isOne();
    assertThat(status.json().path("error").asText()).contains("Cannot reach Kafka");
  }

  private Result status(Tool tool, String maxLag) {
    return tool.on(topic, "status", "--max-lag", maxLag);
  }

  private void sendInTransaction(boolean commit) {
    KafkaSettings settings =
        new KafkaSettings(
            Map.of("bootstrap.servers", TestKafka.servers(), "transactional.id", topic));
    Message message = upsert("C", 3, 4);
    try (KafkaProducer<byte[], byte[]> producer = settings.producer()) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(
          new ProducerRecord<>(
              topic, TestKafka.bytes(message.key()), TestKafka.bytes(message.value())));
      producer.flush();
      if (commit) {
        producer.commitTransaction();
      } else {
        producer.abortTransaction();
      }
    }
  }
}
