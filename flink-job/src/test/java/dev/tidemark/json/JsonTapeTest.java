package dev.tidemark.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.jspecify.annotations.Nullable;

/** The fast reader against Jackson. */
class JsonTapeTest {
  private static final ObjectMapper PLAIN =
      new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final byte[] EDITS = "{}[]\",:\\ \n0123456789.eE+-tfnu/\0".getBytes(UTF_8);

  private final JsonTape json = new JsonTape();

  @Property(seed = "1", tries = 3000)
  void readsWhatJacksonReads(@ForAll long seed) throws IOException {
    byte[] document = document(new Random(seed));
    assertThat(tree(json.parse(document))).isEqualTo(PLAIN.readTree(document));
  }

  @Property(seed = "2", tries = 6000)
  void acceptsADamagedDocumentOnlyIfJacksonDoes(@ForAll long seed) {
    Random random = new Random(seed);
    byte[] whole = document(random);
    byte[] document =
        random.nextInt(4) == 0 ? Arrays.copyOf(whole, 1 + random.nextInt(whole.length)) : whole;
    document[random.nextInt(document.length)] =
        random.nextBoolean() ? EDITS[random.nextInt(EDITS.length)] : (byte) random.nextInt(256);
    JsonNode expected = strictly(document);
    if (expected == null) {
      assertThat(catchThrowable(() -> json.parse(document))).isInstanceOf(BadRecordException.class);
    } else {
      assertThat(tree(json.parse(document))).isEqualTo(expected);
    }
  }

  @Property(seed = "3", tries = 5000)
  void shortDecimalsRoundAsTheJdkRoundsThem(@ForAll long seed) {
    Random random = new Random(seed);
    String text =
        BigDecimal.valueOf(random.nextLong() >> random.nextInt(64), random.nextInt(16))
            .toPlainString();
    assertThat(json.toDouble(json.parse(text.getBytes(UTF_8)))).isEqualTo(Double.parseDouble(text));
  }

  @Example
  void limitsHoldOnBothSides() {
    String deepest = "[".repeat(Limits.NESTING) + "]".repeat(Limits.NESTING);
    assertThat(json.kind(json.parse(deepest.getBytes(UTF_8)))).isEqualTo(JsonTape.ARRAY);
    assertThatThrownBy(() -> json.parse(("[" + deepest + "]").getBytes(UTF_8)))
        .hasMessageContaining("nested deeper");
    assertThatThrownBy(
            () -> json.parse(("[" + "0,".repeat(Limits.JSON_VALUES) + "0]").getBytes(UTF_8)))
        .hasMessageContaining("JSON values");
    assertThatThrownBy(() -> json.parse(new byte[Limits.RECORD_BYTES + 1]))
        .hasMessageContaining("64 MiB");
  }

  /** Jackson lets bad UTF-8 and half surrogate pairs through, so those are checked beside it. */
  private static @Nullable JsonNode strictly(byte[] document) {
    try {
      String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(document)).toString();
      try (JsonParser tokens = PLAIN.createParser(text)) {
        while (tokens.nextToken() != null) {
          UTF_8.newEncoder().encode(CharBuffer.wrap(tokens.getText()));
        }
      }
      JsonNode tree = PLAIN.readTree(text);
      return tree.isMissingNode() ? null : tree;
    } catch (IOException e) {
      return null;
    }
  }

  private JsonNode tree(int value) {
    switch (json.kind(value)) {
      case JsonTape.OBJECT -> {
        ObjectNode object = NODES.objectNode();
        for (int name = json.first(value); name < json.next(value); name = json.nextName(name)) {
          object.set(json.text(name), tree(json.valueOf(name)));
        }
        return object;
      }
      case JsonTape.ARRAY -> {
        ArrayNode array = NODES.arrayNode();
        for (int element = json.first(value);
            element < json.next(value);
            element = json.next(element)) {
          array.add(tree(element));
        }
        return array;
      }
      case JsonTape.INTEGER -> {
        BigInteger whole = new BigInteger(json.text(value));
        return whole.bitLength() < 32
            ? NODES.numberNode((int) json.toLong(value))
            : whole.bitLength() < 64
                ? NODES.numberNode(json.toLong(value))
                : NODES.numberNode(whole);
      }
      case JsonTape.FRACTION -> {
        return NODES.numberNode(json.toDouble(value));
      }
      case JsonTape.STRING -> {
        return NODES.textNode(json.text(value));
      }
      default -> {
        return json.isNull(value)
            ? NODES.nullNode()
            : NODES.booleanNode(json.kind(value) == JsonTape.TRUE);
      }
    }
  }

  private static byte[] document(Random random) {
    ObjectWriter writer =
        random.nextBoolean() ? PLAIN.writer() : PLAIN.writerWithDefaultPrettyPrinter();
    try {
      return (random.nextBoolean() ? writer.with(JsonWriteFeature.ESCAPE_NON_ASCII) : writer)
          .writeValueAsString(value(random, 3))
          .getBytes(UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static JsonNode value(Random random, int depth) {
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
