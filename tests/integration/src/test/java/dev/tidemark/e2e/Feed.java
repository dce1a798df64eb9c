package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A database that keeps changing, with a connector that repeats and delays some of its events. */
public final class Feed implements AutoCloseable {
  private static final int KEYS = 200;
  private static final int BURST = 10;

  private final Random random;
  private final String topic;
  private final Sender sender;
  private final Map<String, Long> quantities = new TreeMap<>();
  private final Map<String, String> notes = new TreeMap<>();
  private final List<TestKafka.Message> late = new ArrayList<>();
  private final Map<String, List<String>> versions = new TreeMap<>();
  private long lsn;
  private int columns;

  public Feed(KafkaSettings kafka, String topic, long seed) {
    this.sender = new Sender(kafka);
    this.topic = topic;
    this.random = new Random(seed);
  }

  public synchronized void burst() {
    for (int i = 0; i < BURST; i++) {
      String key = "k" + random.nextInt(KEYS);
      lsn++;
      TestKafka.Message event;
      if (random.nextInt(5) == 0) {
        quantities.remove(key);
        notes.remove(key);
        event = Events.delete(key, lsn);
      } else {
        quantities.put(key, lsn);
        notes.put(key, "note" + columns + "=" + lsn);
        event =
            Events.event(
                "u",
                key,
                "null",
                "{\"InvoiceNo\":\""
                    + key
                    + "\",\"Quantity\":"
                    + lsn
                    + ",\"Part\":"
                    + (lsn % 3 == 0 ? null : lsn % 2)
                    + ",\"note"
                    + columns
                    + "\":"
                    + lsn
                    + "}",
                lsn);
      }
      versions
          .computeIfAbsent(key, unused -> new ArrayList<>())
          .add(HistoryModel.timeOf(lsn) + " " + quantities.get(key));
      int luck = random.nextInt(10);
      if (luck > 0) {
        send(event);
      }
      if (luck < 2) {
        late.add(event);
      }
    }
    while (late.size() > 100) {
      send(late.remove(random.nextInt(late.size())));
    }
  }

  /** From now on, rows have their note in a column that the table has never seen. */
  public synchronized void addColumn() {
    columns++;
    burst();
  }

  /** Sends what was held back, and returns how many records were sent in all. */
  public synchronized long finish() {
    late.forEach(this::send);
    late.clear();
    return sender.flush();
  }

  public synchronized void check(List<JsonNode> rows) {
    assertThat(Events.quantities(rows)).isEqualTo(quantities);
    for (JsonNode row : rows) {
      assertThat(
              row.properties().stream()
                  .filter(
                      column -> column.getKey().startsWith("note") && !column.getValue().isNull())
                  .map(column -> column.getKey() + "=" + column.getValue()))
          .containsExactly(notes.get(row.get("InvoiceNo").asText()));
    }
  }

  public synchronized void checkHistory(Tool tool) {
    assertThat(
            HistoryModel.read(
                tool,
                row ->
                    Instant.parse(row.get("_cdc_valid_from").asText()) + " " + row.get("Quantity")))
        .isEqualTo(versions);
  }

  private void send(TestKafka.Message event) {
    sender.send(
        new ProducerRecord<>(topic, TestKafka.bytes(event.key()), TestKafka.bytes(event.value())));
  }

  @Override
  public void close() {
    sender.close();
  }
}
