package dev.tidemark.generator;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.e2e.TestKafka.Message;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** An event in the form that Debezium's connector for PostgreSQL gives it. */
final class ConnectorEvent {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String PLACEHOLDER = "__debezium_unavailable_value";

  /**
   * Where a change stands in the log.
   *
   * @param commit the position of the transaction before it, or 0 for a snapshot
   * @param snapshot a read's place in its snapshot, as {@code source.snapshot} gives it
   */
  record Place(long commit, long lsn, long micros, @Nullable String snapshot) {}

  private final ModelTable table;
  private final String topic;
  private final ObjectNode payload = JSON.createObjectNode().putNull("before").putNull("after");
  private final ObjectNode value;
  private final @Nullable String key;

  /** {@code row} gives the Kafka key. */
  ConnectorEvent(
      ModelTable table,
      String topic,
      boolean schemas,
      String op,
      @Nullable ModelRow row,
      Place place) {
    this.table = table;
    this.topic = topic;
    payload
        .putObject("source")
        .put("version", "3.7.1.Final")
        .put("connector", "postgresql")
        .put("name", StringUtils.substringBefore(topic, '.'))
        .put("ts_ms", place.micros() / 1000)
        .put("snapshot", place.snapshot())
        .put("db", "shop")
        .put(
            "sequence",
            "[%s,\"%d\"]"
                .formatted(place.commit() == 0 ? null : "\"" + place.commit() + "\"", place.lsn()))
        .put("ts_us", place.micros())
        .put("schema", "public")
        .put("table", table.name)
        .put("lsn", place.lsn());
    payload.put("op", op).put("ts_ms", 0L).put("ts_us", 0L).put("ts_ns", 0L);
    value = schemas ? wrap(envelope(), payload) : payload;
    if (row == null || table.appendOnly) {
      key = null;
    } else {
      ObjectNode fields = image(row, table.key);
      key = (schemas ? wrap(struct("Key", table.key), fields) : fields).toString();
    }
  }

  /** Has only the key, unless the table logs whole rows. */
  ConnectorEvent before(ModelRow row) {
    ObjectNode image = image(row, table.columns());
    table.columns().stream()
        .filter(column -> !table.logsWholeRows() && !table.key.contains(column))
        .forEach(column -> image.putNull(column.name));
    payload.set("before", image);
    return this;
  }

  ConnectorEvent after(ModelRow row, List<ModelColumn> unavailable) {
    ObjectNode image = image(row, table.columns());
    unavailable.forEach(column -> image.put(column.name, PLACEHOLDER));
    payload.set("after", image);
    return this;
  }

  /** The record, and after a delete its tombstone. */
  List<Message> emit(long micros) {
    payload.put("ts_ms", micros / 1000).put("ts_us", micros).put("ts_ns", micros * 1000);
    Message record = new Message(key, value.toString());
    return payload.path("op").asText().equals("d")
        ? List.of(record, new Message(key, null))
        : List.of(record);
  }

  private static ObjectNode image(ModelRow row, List<ModelColumn> columns) {
    ObjectNode image = JSON.createObjectNode();
    for (ModelColumn column : columns) {
      String text = row.get(column);
      image.putPOJO(column.name, text == null ? null : column.type.inEvent(text));
    }
    return image;
  }

  private static ObjectNode wrap(ObjectNode schema, ObjectNode content) {
    return JSON.createObjectNode().<ObjectNode>set("schema", schema).set("payload", content);
  }

  private ObjectNode envelope() {
    ObjectNode envelope = struct("Envelope", List.of());
    ArrayNode fields = envelope.withArrayProperty("fields");
    for (String image : List.of("before", "after")) {
      fields.add(struct("Value", table.columns()).put("optional", true).put("field", image));
    }
    ObjectNode source =
        struct("Source", List.of())
            .put("name", "io.debezium.connector.postgresql.Source")
            .put("field", "source");
    describe(payload.path("source"), source.withArrayProperty("fields"));
    describe(payload, fields.add(source));
    return envelope;
  }

  /** Adds the schemas of the members that are numbers or text. */
  private static void describe(JsonNode object, ArrayNode fields) {
    for (Map.Entry<String, JsonNode> member : object.properties()) {
      if (!Set.of("before", "after", "source").contains(member.getKey())) {
        ObjectNode field =
            fields
                .addObject()
                .put("type", member.getValue().isNumber() ? "int64" : "string")
                .put("optional", true)
                .put("field", member.getKey());
        if (member.getKey().equals("snapshot")) {
          field.put("default", "false");
        }
      }
    }
  }

  private ObjectNode struct(String name, List<ModelColumn> columns) {
    ObjectNode struct = JSON.createObjectNode().put("type", "struct");
    ArrayNode fields = struct.putArray("fields");
    for (ModelColumn column : columns) {
      ObjectNode field = column.type.connectSchema().put("optional", !table.key.contains(column));
      if (column.defaultValue != null) {
        field.putPOJO("default", column.type.inEvent(column.defaultValue));
      }
      fields.add(field.put("field", column.name));
    }
    return struct.put("optional", false).put("name", topic + "." + name);
  }
}
