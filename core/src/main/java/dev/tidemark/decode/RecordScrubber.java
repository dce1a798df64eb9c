package dev.tidemark.decode;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.decode.json.JsonTape;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.TableRules;
import io.debezium.data.Envelope.FieldName;
import io.debezium.data.Envelope.Operation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Takes the private columns out of a record that is to be stored or sent as it is. A hashed value
 * is marked, so that the record can be applied later. Of a record whose columns cannot be found for
 * sure, neither the key nor the value is kept.
 */
public final class RecordScrubber {
  public static final String NOT_KEPT =
      "Its bytes were not kept, because the private columns could not be taken out.";

  private static final ObjectMapper EXACT =
      JsonMapper.builder()
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .build();
  private static final List<String> ENVELOPE =
      List.of(
          FieldName.BEFORE,
          FieldName.AFTER,
          FieldName.SOURCE,
          FieldName.TRANSACTION,
          FieldName.OPERATION,
          FieldName.TIMESTAMP,
          FieldName.TIMESTAMP_US,
          FieldName.TIMESTAMP_NS);

  private final TableRules rules;
  private final Placeholders placeholders;
  private final Event event = new Event();
  private final Document key = new Document();
  private final @Nullable ColumnHash hash;

  public RecordScrubber(TableRules rules, @Nullable String placeholder) {
    this.rules = rules;
    this.placeholders = new Placeholders(placeholder);
    this.hash = rules.named(TableRules.HASHED).isEmpty() ? null : new ColumnHash(rules);
  }

  /** As below, where some rules have yet to find their columns, and may be mistyped. */
  @Nullable RawRecord scrub(RawRecord record, List<String> unmatched) {
    if (!unmatched.isEmpty()) {
      SentFields sent = new SentFields();
      sent.add(record);
      if (!unmatched.stream()
          .allMatch(name -> sent.names().stream().anyMatch(name::equalsIgnoreCase))) {
        return null;
      }
    }
    return scrub(record);
  }

  /** Null if nothing of it may be kept. */
  public @Nullable RawRecord scrub(RawRecord record) {
    try {
      byte[] value = record.value();
      return record.problem() != null
          ? null
          : record.with(
              key(record.key()),
              value == null || !event.parse(ByteBuffer.wrap(value)) ? null : value(value));
    } catch (BadRecordException | IOException e) {
      return null;
    }
  }

  private byte[] value(byte[] bytes) throws IOException {
    JsonNode root = EXACT.readTree(bytes);
    JsonNode payload = payloadOf(root);
    if (event.flattened) {
      require(!event.bare || names(payload).stream().anyMatch(rules::isPrivate));
      scrub(payload, root.path("schema"), event.json, event.after, event.rowType);
    } else {
      require(payload.has(FieldName.OPERATION));
      ((ObjectNode) payload).retain(ENVELOPE);
      scrub(
          payload.path(FieldName.BEFORE),
          field(root, FieldName.BEFORE),
          event.json,
          event.before,
          event.rowType);
      scrub(
          payload.path(FieldName.AFTER),
          field(root, FieldName.AFTER),
          event.json,
          event.after,
          event.rowType);
    }
    return EXACT.writeValueAsBytes(root);
  }

  /** A bare key could be any column's value. */
  private byte @Nullable [] key(byte @Nullable [] bytes) {
    try {
      if (bytes == null) {
        return null;
      }
      key.parse(ByteBuffer.wrap(bytes));
      JsonNode root = EXACT.readTree(bytes);
      require(payloadOf(root).isObject());
      replace(
          (ObjectNode) payloadOf(root), root.path("schema"), key.json, key.payload(), key.type());
      return EXACT.writeValueAsBytes(root);
    } catch (BadRecordException | IOException e) {
      return null;
    }
  }

  private void scrub(JsonNode row, JsonNode schema, JsonTape json, int object, SourceType type) {
    boolean absent = row.isNull() || row.isMissingNode();
    // Without a private column that the source is known to have, another field may be that column.
    require(
        absent
            || (row.isObject()
                && (event.operation == Operation.DELETE
                    || rules.missingPrivate(names(row)).isEmpty())));
    require(
        absent
            || event.operation != Operation.DELETE
            || rules.missingPrivate(names(row)).isEmpty()
            || type.fields().isEmpty());
    replace(absent ? EXACT.createObjectNode() : (ObjectNode) row, schema, json, object, type);
  }

  private void replace(
      ObjectNode row, JsonNode schema, JsonTape json, int object, SourceType type) {
    for (String name : names(row)) {
      int value = json.member(object, name);
      if (hash != null && rules.isHashed(name)) {
        if (!json.isNull(value) && !placeholders.matches(json, value)) {
          row.put(
              name,
              ColumnHash.MARK
                  + hash.of(ValueCells.textToHash(json, value, type.field(name), name)));
        }
      } else if (name.equals(TableRules.TRANSFORM_METADATA)
          && row.get(name) instanceof ObjectNode metadata) {
        metadata.remove("key");
      } else if (rules.isPrivate(name.strip())
          || (name.startsWith("__") && rules.privateColumns().stream().anyMatch(name::endsWith))) {
        row.remove(name);
      }
    }
    for (Iterator<JsonNode> fields = schema.path("fields").elements(); fields.hasNext(); ) {
      JsonNode field = fields.next();
      String name = field.path("field").asText();
      if (rules.isExcluded(name)) {
        fields.remove();
      } else if (rules.isHashed(name)) {
        ((ObjectNode) field).retain("field", "optional").put("type", "string");
      }
    }
  }

  private static JsonNode payloadOf(JsonNode root) {
    return root.has("payload") && root.size() == (root.has("schema") ? 2 : 1)
        ? root.get("payload")
        : root;
  }

  private static JsonNode field(JsonNode root, String name) {
    return root.at("/schema/fields")
        .valueStream()
        .filter(field -> field.path("field").asText().equals(name))
        .findFirst()
        .orElse(EXACT.missingNode());
  }

  private static List<String> names(JsonNode row) {
    return row.propertyStream().map(Map.Entry::getKey).toList();
  }

  private static void require(boolean understood) {
    if (!understood) {
      throw new BadRecordException("The record's columns cannot be told.");
    }
  }
}
