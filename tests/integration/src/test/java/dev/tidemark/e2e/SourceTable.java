package dev.tidemark.e2e;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Json;
import dev.tidemark.e2e.TestKafka.Message;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

/** A PostgreSQL table whose shape can change, as the topic of its events with schemas. */
final class SourceTable {
  private static final AtomicLong LSN = new AtomicLong(1_000);

  final String topic;
  private final Map<String, ObjectNode> columns = new LinkedHashMap<>();
  private List<String> key = List.of();

  SourceTable(String topic, String key, String columns) {
    this.topic = TestKafka.create(topic, 2, Map.of());
    alter(key, columns);
  }

  /** As in {@code alter("region,id", "id int32, region string eu")}, where eu is a default. */
  SourceTable alter(String newKey, String newColumns) {
    key = newKey.isEmpty() ? List.of() : List.of(newKey.split(","));
    columns.clear();
    for (String column : newColumns.split(", ", -1)) {
      String[] words = column.split(" ", -1);
      ObjectNode field =
          Json.MAPPER
              .createObjectNode()
              .put("field", words[0])
              .put("type", words[1])
              .put("optional", true);
      columns.put(words[0], words.length > 2 ? field.put("default", words[2]) : field);
    }
    return this;
  }

  /** The values are those of the row, which for a delete is the old one. */
  Message send(String op, Object... values) {
    Message event = event(op, LSN.addAndGet(10), System.currentTimeMillis() * 1_000_000, values);
    TestKafka.send(topic, event);
    return event;
  }

  Message event(String op, long lsn, long emittedNanos, Object... values) {
    ObjectNode row = Json.MAPPER.createObjectNode();
    List<String> names = List.copyOf(columns.keySet());
    IntStream.range(0, values.length).forEach(i -> row.putPOJO(names.get(i), values[i]));
    ObjectNode payload =
        Json.MAPPER
            .createObjectNode()
            .put("op", op)
            .put("ts_ns", emittedNanos)
            .putNull("before")
            .putNull("after");
    payload.set(op.equals("d") ? "before" : "after", row);
    payload
        .putObject("source")
        .put("connector", "postgresql")
        .put("version", "3.2.2")
        .put("table", StringUtils.substringAfter(topic, '.'))
        .put("lsn", lsn)
        .put("ts_ms", 1_700_000_000_000L + lsn);
    ObjectNode envelope = Json.MAPPER.createObjectNode().put("type", "struct");
    envelope
        .putArray("fields")
        .add(struct(names).put("field", "before"))
        .add(struct(names).put("field", "after"));
    return new Message(
        key.isEmpty()
            ? null
            : Json.write(Map.of("schema", struct(key), "payload", row.deepCopy().retain(key))),
        Json.write(new TreeMap<>(Map.of("schema", envelope, "payload", payload)).descendingMap()));
  }

  private ObjectNode struct(List<String> names) {
    ObjectNode struct = Json.MAPPER.createObjectNode().put("type", "struct");
    struct.putArray("fields").addAll(names.stream().map(columns::get).toList());
    return struct;
  }
}
