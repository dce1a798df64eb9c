package dev.tidemark.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Random JSON, whole and damaged. */
final class Documents {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final byte[] EDITS = "{}[]\",:\\ \n0123456789.eE+-tfnu/\0".getBytes(UTF_8);

  private Documents() {}

  static byte[] document(Random random) {
    return bytes(writer(random), value(random, 3));
  }

  static ObjectWriter writer(Random random) {
    ObjectWriter writer =
        random.nextBoolean() ? Json.MAPPER.writer() : Json.MAPPER.writerWithDefaultPrettyPrinter();
    return random.nextBoolean() ? writer.with(JsonWriteFeature.ESCAPE_NON_ASCII) : writer;
  }

  static byte[] bytes(ObjectWriter writer, JsonNode value) {
    try {
      return writer.writeValueAsString(value).getBytes(UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static byte[] damage(byte[] whole, Random random) {
    byte[] document =
        random.nextInt(4) == 0 ? Arrays.copyOf(whole, 1 + random.nextInt(whole.length)) : whole;
    document[random.nextInt(document.length)] =
        random.nextBoolean() ? EDITS[random.nextInt(EDITS.length)] : (byte) random.nextInt(256);
    return document;
  }

  /** As a record lies in a fetch. */
  static ByteBuffer amidOtherBytes(byte[] document) {
    return ByteBuffer.allocate(document.length + 5)
        .put("[1".getBytes(UTF_8))
        .put(document)
        .put("0\"}".getBytes(UTF_8))
        .slice(1, document.length + 1)
        .position(1);
  }

  static JsonNode withOtherScalars(JsonNode shape, Random random) {
    if (shape.isObject()) {
      ObjectNode object = NODES.objectNode();
      shape
          .properties()
          .forEach(
              member -> object.set(member.getKey(), withOtherScalars(member.getValue(), random)));
      return object;
    }
    if (shape.isArray()) {
      ArrayNode array = NODES.arrayNode();
      shape.forEach(element -> array.add(withOtherScalars(element, random)));
      return array;
    }
    return value(random, 0);
  }

  static JsonNode value(Random random, int depth) {
    int size = random.nextInt(5);
    return switch (random.nextInt(depth > 0 ? 10 : 6)) {
      case 0 -> random.nextBoolean() ? NODES.nullNode() : NODES.booleanNode(random.nextBoolean());
      case 1 -> NODES.numberNode(random.nextLong() >> random.nextInt(64));
      case 2 ->
          NODES.numberNode(
              random.nextBoolean()
                  ? random.nextGaussian() * 1e12
                  : random.nextInt(100_000) / 100.0);
      case 3, 4, 5 -> NODES.textNode(text(random));
      case 6 ->
          NODES
              .arrayNode()
              .addAll(Stream.generate(() -> value(random, depth - 1)).limit(size).toList());
      default ->
          NODES
              .objectNode()
              .setAll(
                  Stream.generate(() -> text(random))
                      .limit(size)
                      .distinct()
                      .collect(
                          Collectors.<String, String, JsonNode>toMap(
                              name -> name, name -> value(random, depth - 1))));
    };
  }

  private static String text(Random random) {
    int[] characters = "abcdefghij  #!]\"\\/\n\t\1\177é£日本🦊".codePoints().toArray();
    return random
        .ints(random.nextInt(24), 0, characters.length)
        .mapToObj(i -> Character.toString(characters[i]))
        .collect(Collectors.joining());
  }
}
