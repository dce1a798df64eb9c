package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.commit.Problem;
import dev.tidemark.fixtures.Result;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import dev.tidemark.kafka.Topics;
import dev.tidemark.launcher.EmbeddedKafka;
import dev.tidemark.table.Lake;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A broker comes back with other logs than the tables have read, under the same topic ids. */
@Tag("slow")
class LostTailIT {
  @TempDir Path folder;
  private KafkaSettings kafka;
  private long lsn;

  @Test
  void aPartitionThatHasLostItsTailAndGrownAgainPausesItsTable() throws Exception {
    Tool tool = new Tool(folder.resolve("home"));
    // A broker that gives up its partitions leads them in a new epoch after its restart.
    try (EmbeddedKafka broker =
        EmbeddedKafka.start(folder, Map.of("controlled.shutdown.enable", "true"))) {
      kafka = KafkaSettings.of(broker.bootstrapServers());
      for (String topic : List.of("live.regrown", "live.calm", "off.same", "off.idle")) {
        send(topic, "a", "lost");
      }
      compacted("off.compacted");
      send("off.compacted", "a", "lost", "also lost");
      send("longer", "a", "b", "c");
      send("shorter", "a");
      tool.run(run("off", "--once")).exits(0);

      try (Running job = tool.inBackground(run("live", "--commit-interval", "200ms"))) {
        awaitKeys(tool, "regrown", "a", "lost");
        awaitKeys(tool, "calm", "a", "lost");
        broker.close();
        // The leader's epoch tells nothing of these two, which have grown before anyone looks.
        replaceLog("live.regrown", "longer");
        replaceLog("off.same", "longer");
        replaceLog("off.compacted", "shorter");
        broker.restart();
        send("live.calm", "b");

        awaitKeys(tool, "calm", "a", "lost", "b");
        Tool.awaitThat(() -> assertThat(problem(tool, "regrown")).isPresent());
        assertThat(problem(tool, "regrown").orElseThrow().message()).contains("lost records");
        assertThat(keys(tool, "regrown")).containsOnly("a", "lost");
        tool.run("alter", "--table", "silver.regrown", "--accept-gap").exits(0);
        awaitKeys(tool, "regrown", "a", "lost", "b", "c");
        job.awaitRunning();
      }

      // Only the epoch tells of this one, since no record has the offset that was read last.
      sendInTransactions("off.compacted", "b", "c");
      send("off.idle", "c");
      expireBefore(2, "off.idle");
      Result stopped = tool.run(run("off", "--once", "--json")).exits(1);

      assertThat(stopped.json().path("paused").findValuesAsText("table"))
          .containsOnly("silver.same", "silver.compacted");
      assertThat(keys(tool, "same")).containsOnly("a", "lost");
      assertThat(keys(tool, "idle")).containsOnly("a", "lost", "c");
      for (JsonNode paused : stopped.json().path("paused")) {
        Tool.asPrinted(paused.path("remedy").asText()).exits(0);
      }
      tool.run(run("off", "--once")).exits(0);
      assertThat(keys(tool, "same")).containsOnly("a", "lost", "b", "c");
      assertThat(tool.run(run("off", "--once", "--json")).exits(0).count("events")).isZero();
    }
  }

  private String[] run(String prefix, String... more) {
    return ArrayUtils.addAll(
        new String[] {
          "run", "--bootstrap-servers", kafka.servers(), "--topic-pattern", prefix + "[.].*"
        },
        more);
  }

  private void send(String topic, String... keys) {
    try (Topics topics = new Topics(kafka);
        Sender sender = new Sender(kafka)) {
      topics.create(topic, 1);
      for (String key : keys) {
        sender.send(record(topic, key));
      }
      sender.flush();
    }
  }

  private void compacted(String topic) throws Exception {
    try (Admin admin = kafka.admin()) {
      NewTopic wanted =
          new NewTopic(topic, 1, (short) 1).configs(Map.of("cleanup.policy", "compact"));
      admin.createTopics(List.of(wanted)).all().get();
    }
  }

  /** A transaction's marker leaves an offset without a record, as a compaction does. */
  private void sendInTransactions(String topic, String... keys) {
    try (KafkaProducer<byte[], byte[]> producer =
        new KafkaSettings(Map.of("bootstrap.servers", kafka.servers(), "transactional.id", topic))
            .producer()) {
      producer.initTransactions();
      for (String key : keys) {
        producer.beginTransaction();
        producer.send(record(topic, key));
        producer.commitTransaction();
      }
    }
  }

  private ProducerRecord<byte[], byte[]> record(String topic, String key) {
    TestKafka.Message event = upsert(key, 1, ++lsn);
    return new ProducerRecord<>(
        topic, TestKafka.bytes(event.key()), TestKafka.bytes(event.value()));
  }

  private void replaceLog(String topic, String by) throws IOException {
    File log = folder.resolve("data/" + topic + "-0").toFile();
    File id = new File(log, "partition.metadata");
    byte[] own = FileUtils.readFileToByteArray(id);
    FileUtils.cleanDirectory(log);
    FileUtils.copyDirectory(folder.resolve("data/" + by + "-0").toFile(), log);
    FileUtils.writeByteArrayToFile(id, own);
  }

  private void expireBefore(long offset, String topic) throws Exception {
    try (Admin admin = kafka.admin()) {
      admin
          .deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(offset)))
          .all()
          .get();
    }
  }

  private static Optional<Problem> problem(Tool tool, String table) {
    try (Lake lake = new Lake(tool.home(), Map.of())) {
      return Problem.read(lake, "silver." + table);
    }
  }

  private static Set<String> keys(Tool tool, String table) {
    return Events.quantities(tool.rows("silver." + table)).keySet();
  }

  private static void awaitKeys(Tool tool, String table, String... keys) {
    Tool.awaitThat(() -> assertThat(keys(tool, table)).containsOnly(keys));
  }
}
