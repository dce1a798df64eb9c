package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.json.Document;
import io.debezium.data.Envelope.FieldName;
import java.io.IOException;
import java.util.Iterator;
import java.util.Map;

/**
 * Prints a key or a value with other rows in place of its own, and with a schema that fits them.
 */
final class Reprint {
  private static final ObjectMapper EXACT =
      JsonMapper.builder()
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .build();

  private Reprint() {}

  static byte[] row(Document sent, Image row) {
    JsonNode root = tree(sent.json());
    narrow(root.path("schema"), row.type());
    payloadOf(root).removeAll().setAll((ObjectNode) tree(row.json()));
    return root.toString().getBytes(UTF_8);
  }

  /** Members that Debezium's envelope lacks are left out, since they may repeat a row's values. */
  static byte[] envelope(Document sent, Image before, Image after) {
    JsonNode root = tree(sent.json());
    ObjectNode envelope = payloadOf(root).retain(EventParts.ENVELOPE_FIELDS);
    if (!envelope.has(FieldName.OPERATION)) {
      throw new BadRecordException("The record's columns cannot be told.");
    }
    Map<String, Image> images = Map.of(FieldName.BEFORE, before, FieldName.AFTER, after);
    images.forEach(
        (name, image) -> {
          if (envelope.has(name)) {
            envelope.set(name, tree(image.json()));
          }
        });
    for (JsonNode field : root.at("/schema/fields")) {
      Image image = images.get(field.path("field").asText());
      if (image != null) {
        narrow(field, image.type());
      }
    }
    return root.toString().getBytes(UTF_8);
  }

  /** A field's default goes with its values. */
  private static void narrow(JsonNode struct, SourceType row) {
    for (Iterator<JsonNode> fields = struct.path("fields").elements(); fields.hasNext(); ) {
      JsonNode field = fields.next();
      String name = field.path("field").asText();
      if (row.fields().stream().noneMatch(kept -> kept.name().equals(name))) {
        fields.remove();
      } else if (row.field(name).column().form() == ColumnType.Form.HASHED) {
        ((ObjectNode) field).retain("field", "optional").put("type", "string");
      }
    }
  }

  private static ObjectNode payloadOf(JsonNode root) {
    boolean wrapped = root.has("payload") && root.size() == (root.has("schema") ? 2 : 1);
    return (ObjectNode) (wrapped ? root.get("payload") : root);
  }

  private static JsonNode tree(byte[] json) {
    try {
      return EXACT.readTree(json);
    } catch (IOException e) {
      throw new BadRecordException("The record is too large to be printed anew.");
    }
  }
}
