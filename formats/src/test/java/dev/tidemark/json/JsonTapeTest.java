package dev.tidemark.json;

import static dev.tidemark.json.Documents.amidOtherBytes;
import static dev.tidemark.json.Documents.bytes;
import static dev.tidemark.json.Documents.damage;
import static dev.tidemark.json.Documents.document;
import static dev.tidemark.json.Documents.value;
import static dev.tidemark.json.Documents.withOtherScalars;
import static dev.tidemark.json.Documents.writer;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import dev.tidemark.event.MemberNames;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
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

  private final JsonTape json = new JsonTape();

  @Property(seed = "1", tries = 3000)
  void readsWhatJacksonReads(@ForAll long seed) throws IOException {
    byte[] document = document(new Random(seed));
    assertThat(tree(json, json.parse(document))).isEqualTo(PLAIN.readTree(document));
  }

  @Property(seed = "2", tries = 6000)
  void acceptsADamagedDocumentOnlyIfJacksonDoes(@ForAll long seed) {
    Random random = new Random(seed);
    byte[] document = damage(document(random), random);
    JsonNode expected = strictly(document);
    if (expected == null) {
      assertThat(catchThrowable(() -> json.parse(document))).isInstanceOf(BadRecordException.class);
    } else {
      assertThat(tree(json, json.parse(document))).isEqualTo(expected);
    }
  }

  /** One reader and a stream of near copies, so that most are read by an earlier one's outline. */
  @Property(seed = "4", tries = 400)
  void readsAStreamOfSimilarDocumentsAsJacksonDoes(@ForAll long seed) {
    Random random = new Random(seed);
    JsonTape stream = new JsonTape();
    ObjectWriter writer = writer(random);
    List<JsonNode> shapes = List.of(value(random, 3), value(random, 3));
    List<String> names = shapes.stream().flatMap(JsonTapeTest::names).distinct().toList();
    MemberNames wanted = new MemberNames(names);
    for (int i = 0; i < 40; i++) {
      byte[] document = bytes(writer, withOtherScalars(shapes.get(i % 2), random));
      boolean damaged = i > 3 && random.nextInt(3) == 0;
      document = damaged ? damage(document, random) : document;
      ByteBuffer view = amidOtherBytes(document);
      JsonNode expected = strictly(document);
      if (expected == null) {
        assertThatThrownBy(() -> stream.parse(view, 0)).isInstanceOf(BadRecordException.class);
        continue;
      }
      int root = stream.parse(view, 0);
      assertThat(tree(stream, root)).isEqualTo(expected);
      assertThat(i < 2 || i > 3 || stream.outline() != null).as("read by its outline").isTrue();
      if (expected.isContainerNode()) {
        assertThat(strictly(stream.utf8(root))).isEqualTo(expected);
      }
      if (!damaged) {
        int[] values = new int[names.size()];
        assertThat(stream.find(wanted, root, values)).isZero();
        for (int n = 0; n < values.length; n++) {
          assertThat(values[n] == JsonTape.MISSING ? null : tree(stream, values[n]))
              .isEqualTo(expected.get(names.get(n)));
        }
      }
    }
  }

  @Example
  void theRestOfADocumentIsNoDocument() {
    byte[] whole = "{\"a\":1,\"b\":2}".getBytes(UTF_8);
    json.parse(ByteBuffer.wrap(whole), 6);
    assertThat(tree(json, json.parse(ByteBuffer.wrap(whole), 6))).hasToString("{\"b\":2}");
    assertThat(json.outline()).isNotNull();
    assertThatThrownBy(() -> json.parse(",\"b\":2}".getBytes(UTF_8)))
        .isInstanceOf(BadRecordException.class);
  }

  @Example
  void aShortDocumentIsNotCompletedByTheOneBefore() {
    json.parse("[12,34]".getBytes(UTF_8));
    json.parse("[12,34]".getBytes(UTF_8));
    assertThatThrownBy(() -> json.parse("[12,3".getBytes(UTF_8))).hasMessageContaining("byte 5");
    assertThatThrownBy(() -> json.parse("[12,34]]".getBytes(UTF_8))).hasMessageContaining("byte 7");
  }

  @Example
  void outlinesPauseForAStreamWithoutAShapeAndThenComeBack() {
    for (int i = 0; i < 50; i++) {
      json.parse(("[" + "0,".repeat(i) + "0]").getBytes(UTF_8));
    }
    List<Boolean> outlined = new ArrayList<>();
    for (int i = 0; i < 3_000; i++) {
      json.parse("{}".getBytes(UTF_8));
      outlined.add(json.outline() != null);
    }
    assertThat(outlined).startsWith(false, false, false).endsWith(true);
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

  private static JsonNode tree(JsonTape json, int value) {
    switch (json.kind(value)) {
      case JsonTape.OBJECT -> {
        ObjectNode object = NODES.objectNode();
        for (int name = json.first(value); name < json.next(value); name = json.nextName(name)) {
          object.set(json.text(name), tree(json, json.valueOf(name)));
        }
        return object;
      }
      case JsonTape.ARRAY -> {
        ArrayNode array = NODES.arrayNode();
        for (int element = json.first(value);
            element < json.next(value);
            element = json.next(element)) {
          array.add(tree(json, element));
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

  private static Stream<String> names(JsonNode object) {
    return object.properties().stream().map(Map.Entry::getKey);
  }
}
