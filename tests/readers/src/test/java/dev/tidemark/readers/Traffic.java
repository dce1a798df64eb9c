package dev.tidemark.readers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Random changes sent to a topic, and the rows that any set of its offsets stands for. */
final class Traffic implements AutoCloseable {
  private static final int KEYS = 10_000;
  private static final int PARTITIONS = 3;
  private static final String EVENT =
      """
      {"before":%s,"after":%s,"op":"%s","ts_ms":%4$d,\
      "source":{"connector":"postgresql","lsn":%4$d,"ts_ms":%4$d}}\
      """;

  /** A null text is a delete. */
  private record Change(long id, int partition, long offset, String text) {}

  private final KafkaProducer<String, String> producer;
  private final String topic;
  private final Random random = new Random(7);
  private final List<Change> changes = new ArrayList<>();
  private final long[] ends = new long[PARTITIONS];

  Traffic(KafkaProducer<String, String> producer, String topic) {
    this.producer = producer;
    this.topic = topic;
  }

  synchronized void send(int count) {
    for (int i = 0; i < count; i++) {
      int id = random.nextInt(KEYS);
      int clock = changes.size() + 1;
      String text = random.nextInt(5) == 0 ? null : "v" + clock;
      String key = "{\"id\":" + id + "}";
      String value =
          text == null
              ? EVENT.formatted(key, null, "d", clock)
              : EVENT.formatted(
                  null,
                  "{\"id\":%d,\"text\":\"%s\",\"part\":%d}".formatted(id, text, clock % 3),
                  "u",
                  clock);
      int partition = id % PARTITIONS;
      changes.add(new Change(id, partition, ends[partition]++, text));
      producer.send(new ProducerRecord<>(topic, partition, key, value));
    }
    producer.flush();
  }

  /** By partition, {@code offsets} has the first one not applied. Null stands for all. */
  synchronized Map<Long, String> rowsAt(JsonNode offsets) {
    Map<Long, String> rows = new HashMap<>();
    for (Change change : changes) {
      if (offsets == null || change.offset() < offsets.path("" + change.partition()).asLong()) {
        rows.compute(change.id(), (id, old) -> change.text());
      }
    }
    return rows;
  }

  /** The rows that a snapshot must hold, by the offsets of the last write up to it. */
  Map<Long, String> rowsAt(Table table, long snapshotId) throws IOException {
    Snapshot write = table.snapshot(snapshotId);
    while (!write.summary().containsKey("tidemark.ledger")) {
      write = table.snapshot(write.parentId());
    }
    return rowsAt(
        new ObjectMapper()
            .readTree(write.summary().get("tidemark.ledger"))
            .path("topics")
            .path(topic)
            .path("offsets"));
  }

  @Override
  public void close() {
    producer.close();
  }
}
