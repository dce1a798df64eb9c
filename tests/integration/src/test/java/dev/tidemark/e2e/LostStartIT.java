package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A new table whose topic no longer has its first records. */
class LostStartIT {
  @TempDir Path home;
  private final long start = System.currentTimeMillis() - 60_000;

  @Test
  void nothingIsWrittenUntilThePrintedCommandAcceptsIt() throws Exception {
    Tool tool = new Tool(home);
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, upsert("lost", 1, 1));
    TestKafka.expire(topic);
    TestKafka.send(topic, upsert("a", 1, 2));

    String message = tool.once(topic).exits(1).err();
    assertThat(message).contains("has expired", "new snapshot");
    assertThat(tool.rows()).isEmpty();

    Tool.asPrinted(StringUtils.substringAfter(message, "To mend it, run:").strip()).exits(0);
    tool.once(topic).exits(0);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("a");
  }

  /** Each record is a partition and a snapshot's marker. The first of each partition expires. */
  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "its first row is there, -1, 0, 0:false 1:false 0:first 1:true 0:last",
    "changes precede it everywhere, 1000000000, 0, 0:false 1:false 0:false 1:false 0:true 1:last",
    "its first row has expired, -1, 1, 1:false 0:first 1:true 0:last",
    "a size limit may have cut it, 1000000000, 1, 0:false 0:first 1:true 1:true 0:last",
    "it is incremental, -1, 1, 0:false 1:false 0:false 1:false 0:incremental 1:incremental"
  })
  void onlyAWholeSnapshotMakesUpForIt(String name, String bytes, int status, String records)
      throws Exception {
    String topic =
        TestKafka.create(
            "start" + UUID.randomUUID() + ".online_retail", 2, Map.of("retention.bytes", bytes));
    int lsn = 0;
    for (String record : records.split(" ")) {
      send(topic, Integer.parseInt(record.substring(0, 1)), record.substring(2), ++lsn);
    }
    RecordsToDelete first = RecordsToDelete.beforeOffset(1);
    TestKafka.ADMIN
        .deleteRecords(
            Map.of(new TopicPartition(topic, 0), first, new TopicPartition(topic, 1), first))
        .all()
        .get();

    Tool tool = new Tool(home);
    tool.once(topic, "--no-maintenance").exits(status);
    assertThat(tool.rows().isEmpty()).isEqualTo(status != 0);
    if (status == 0) {
      VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "equal");
    }
  }

  /** The changes before a snapshot are deletes, so that it lacks no row. */
  private void send(String topic, int partition, String marker, int lsn) {
    String key = "k" + lsn;
    Message event =
        marker.equals("false")
            ? Events.delete(key, lsn)
            : Events.event("r", key, "null", "{\"InvoiceNo\":\"" + key + "\",\"Quantity\":1}", 100);
    String value = event.value().replace("\"lsn\"", "\"snapshot\":\"" + marker + "\",\"lsn\"");
    TestKafka.send(
        new ProducerRecord<>(
            topic, partition, start + lsn, TestKafka.bytes(event.key()), TestKafka.bytes(value)));
  }
}
