package dev.tidemark.mongodb;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.TypedTape;
import dev.tidemark.event.ValueTape;
import java.math.BigInteger;

/** A document's values are placed in columns as trees, and an event holds them on a tape. */
final class DocumentTrees {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  private DocumentTrees() {}

  static JsonNode of(ValueTape tape, int value) {
    return switch (tape.kind(value)) {
      case ValueTape.NULL -> value == ValueTape.MISSING ? NODES.missingNode() : NODES.nullNode();
      case ValueTape.INTEGER -> NODES.numberNode(new BigInteger(tape.text(value)));
      case ValueTape.FRACTION -> NODES.numberNode(tape.toDouble(value));
      case ValueTape.STRING -> NODES.textNode(tape.text(value));
      case ValueTape.ARRAY -> {
        ArrayNode array = NODES.arrayNode();
        for (int at = tape.first(value); at < tape.next(value); at = tape.next(at)) {
          array.add(of(tape, at));
        }
        yield array;
      }
      case ValueTape.OBJECT -> {
        ObjectNode object = NODES.objectNode();
        for (int at = tape.first(value); at < tape.next(value); at = tape.nextName(at)) {
          object.set(tape.text(at), of(tape, tape.valueOf(at)));
        }
        yield object;
      }
      default -> NODES.booleanNode(tape.kind(value) == ValueTape.TRUE);
    };
  }

  static Image write(TypedTape tape, JsonNode tree) {
    Image written = new Image(tape, tape.position(), SourceType.BARE);
    switch (tree.getNodeType()) {
      case BOOLEAN -> tape.writeBoolean(tree.asBoolean());
      case NUMBER -> tape.writeNumber(tree.asText());
      case STRING -> tape.writeString(tree.asText());
      case ARRAY -> {
        int array = tape.beginArray();
        tree.forEach(element -> write(tape, element));
        tape.close(array);
      }
      case OBJECT -> {
        int object = tape.beginObject();
        tree.forEachEntry((name, member) -> write(tape.name(name), member));
        tape.close(object);
      }
      default -> tape.writeNull();
    }
    return written;
  }
}
