package dev.tidemark.verify;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Limits;
import dev.tidemark.row.ColumnType;
import dev.tidemark.table.Companions;
import java.io.IOException;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The reference reading of a Kafka record: whole JSON trees, and no shortcuts. */
final class EventReader {
  private static final JsonNode NOTHING = MissingNode.getInstance();
  private static final String ADDED = "__";

  private final Shape shape;
  private final Map<String, Likeness> respelled = new HashMap<>();
  private boolean sawFlattened;

  /** JSON with the Connect schema that describes it, which may be missing. */
  private record Typed(JsonNode json, JsonNode schema) {
    static Typed parse(byte @Nullable [] bytes) throws IOException {
      JsonNode json = bytes == null ? NOTHING : Trees.EXACT.readTree(bytes);
      boolean wrapped =
          json.size() == 2
              && json.has("schema")
              && json.has("payload")
              && !json.get("schema").isTextual();
      return wrapped
          ? new Typed(json.get("payload"), json.get("schema"))
          : new Typed(json, NOTHING);
    }

    Typed field(String name) {
      return new Typed(json.path(name), EventValues.fieldSchema(schema, name));
    }
  }

  EventReader(Shape shape) {
    this.shape = shape;
  }

  /**
   * The text columns that were sent other JSON than strings, whose spelling is the job's choice.
   */
  Map<String, Likeness> respelled() {
    return respelled;
  }

  boolean sawFlattened() {
    return sawFlattened;
  }

  /** The record's changes; none for a heartbeat or the like; null if it cannot be read. */
  @Nullable List<Change> read(byte @Nullable [] key, byte @Nullable [] value) {
    if (value != null && value.length > Limits.RECORD_BYTES) {
      return null;
    }
    try {
      return changes(kafkaKey(key), Typed.parse(value));
    } catch (IOException | IllegalArgumentException | ArithmeticException | DateTimeException e) {
      return null;
    }
  }

  private List<Change> changes(ObjectNode kafkaKey, Typed value) {
    JsonNode json = value.json;
    if (Trees.isAbsent(json)) {
      return shape.hasKey(kafkaKey)
          ? List.of(new Change(Change.Kind.TOMBSTONE, Clocks.NONE, kafkaKey))
          : List.of();
    }
    boolean images = json.has("before") || json.has("after") || json.path("source").isObject();
    if (json.has("op") && images && !shape.hasKey(json)) {
      return envelope(kafkaKey, value);
    }
    if (!shape.hasKey(json) && isNotice(json)) {
      return List.of();
    }
    require(shape.hasKey(json) || json.has(ADDED + "deleted") || json.has(ADDED + "op"));
    sawFlattened = true;
    String op = json.path(ADDED + "op").asText("");
    boolean snapshot = !sourceField(json, "snapshot").asText("false").equals("false");
    Clocks clocks =
        Clocks.of(
            op.isEmpty() ? snapshot : op.equals("r"),
            name -> sourceField(json, name),
            name -> json.path(ADDED + name));
    if (op.equalsIgnoreCase("d") || json.path(ADDED + "deleted").asText().equals("true")) {
      return List.of(delete(kafkaKey, value, clocks));
    }
    return List.of(upsert(kafkaKey, value, clocks));
  }

  private List<Change> envelope(ObjectNode kafkaKey, Typed value) {
    String op = value.json.path("op").asText().toLowerCase(Locale.ROOT);
    Clocks clocks = Clocks.of(op.equals("r"), value.json.path("source")::path, value.json::path);
    Typed before = value.field("before");
    return switch (op) {
      case "m" -> List.of();
      case "t" -> List.of(new Change(Change.Kind.TRUNCATE, clocks, Trees.object()));
      case "d" ->
          List.of(delete(kafkaKey, before.json.isObject() ? before : value.field("after"), clocks));
      case "c", "i", "r", "u" -> {
        Change upsert = upsert(kafkaKey, value.field("after"), clocks);
        ObjectNode oldKey = key(before);
        boolean moved = shape.hasKey(oldKey) && !oldKey.equals(shape.keyOf(upsert.row()));
        yield moved
            ? List.of(new Change(Change.Kind.DELETE, clocks, oldKey), upsert)
            : List.of(upsert);
      }
      default -> throw new IllegalArgumentException("Unknown operation");
    };
  }

  private Change delete(ObjectNode kafkaKey, Typed before, Clocks clocks) {
    ObjectNode key = kafkaKey.deepCopy().setAll(key(before));
    require(shape.hasKey(key));
    return new Change(Change.Kind.DELETE, clocks, key);
  }

  private Change upsert(ObjectNode kafkaKey, Typed after, Clocks clocks) {
    require(after.json.isObject());
    ObjectNode row = Trees.object();
    Map<String, String> sent = sentNames(after.json);
    boolean mayOmit = !clocks.own() && !clocks.log().equals("mysql");
    for (Types.NestedField column : shape.schema().columns()) {
      String name = sent.get(column.name());
      if (name == null) {
        if (!clocks.own()) {
          row.putNull(column.name());
        }
      } else if (!mayOmit || !EventValues.isPlaceholder(after.json.get(name))) {
        row.set(column.name(), value(column, after.field(name)));
      }
    }
    // A value with no column to go to is a value lost.
    for (Map.Entry<String, JsonNode> field : after.json.properties()) {
      String name = field.getKey();
      boolean bookkeeping =
          name.startsWith(ADDED) || name.startsWith(Companions.BOOKKEEPING_PREFIX);
      if (!bookkeeping
          && !row.has(name)
          && !field.getValue().isNull()
          && !sent.containsValue(name)) {
        row.put(
            name,
            field.getValue().isContainerNode()
                ? field.getValue().toString()
                : field.getValue().asText());
      }
    }
    for (Map.Entry<String, JsonNode> field : kafkaKey.properties()) {
      if (!sent.containsKey(field.getKey()) || !row.has(field.getKey())) {
        row.set(field.getKey(), field.getValue());
      }
    }
    require(shape.hasKey(row));
    return new Change(Change.Kind.UPSERT, clocks, row);
  }

  /** By column, the field that holds it: the one of its name, or else of that in another case. */
  private Map<String, String> sentNames(JsonNode image) {
    Map<String, String> names = new HashMap<>();
    List<String> strangers = new ArrayList<>();
    for (Map.Entry<String, JsonNode> field : image.properties()) {
      if (shape.schema().asStruct().field(field.getKey()) == null) {
        strangers.add(field.getKey());
      } else {
        names.put(field.getKey(), field.getKey());
      }
    }
    for (String stranger : strangers) {
      shape.schema().columns().stream()
          .filter(c -> c.name().equalsIgnoreCase(stranger))
          .forEach(c -> names.putIfAbsent(c.name(), stranger));
    }
    return names;
  }

  /** The key columns that the Kafka key holds. Many keys are not JSON, and those hold none. */
  private ObjectNode kafkaKey(byte @Nullable [] bytes) {
    try {
      Typed key = Typed.parse(bytes);
      if (key.json.isValueNode() && !key.json.isNull() && shape.key().size() == 1) {
        Types.NestedField column = shape.key().get(0);
        return Trees.object().set(column.name(), value(column, key));
      }
      return key(key);
    } catch (IOException | IllegalArgumentException | ArithmeticException | DateTimeException e) {
      return Trees.object();
    }
  }

  private ObjectNode key(Typed image) {
    ObjectNode key = Trees.object();
    Map<String, String> sent = sentNames(image.json);
    for (Types.NestedField column : shape.key()) {
      String name = sent.get(column.name());
      if (name != null && image.json.hasNonNull(name)) {
        key.set(column.name(), value(column, image.field(name)));
      }
    }
    return key;
  }

  private JsonNode value(Types.NestedField column, Typed value) {
    if (column.type().equals(Types.StringType.get())
        && (value.json.isNumber() || value.json.isContainerNode())) {
      respelled.put(column.name(), Likeness.JSON);
    }
    return EventValues.read(ColumnType.of(column), value.json, value.schema);
  }

  /** ExtractNewRecordState prefixes a source field with its block only if asked to, or it must. */
  private static JsonNode sourceField(JsonNode row, String name) {
    JsonNode prefixed = row.path(ADDED + "source_" + name);
    return prefixed.isMissingNode() && !name.startsWith("ts_") ? row.path(ADDED + name) : prefixed;
  }

  /** A heartbeat, a transaction's boundary or a schema change. */
  private static boolean isNotice(JsonNode json) {
    return (json.size() == 1 && json.has("ts_ms"))
        || (json.has("status") && json.has("id"))
        || json.has("ddl")
        || json.has("tableChanges");
  }

  private static void require(boolean readable) {
    if (!readable) {
      throw new IllegalArgumentException("Not a change of this table");
    }
  }
}
