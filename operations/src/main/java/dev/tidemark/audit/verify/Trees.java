package dev.tidemark.audit.verify;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Limits;
import org.apache.commons.lang3.function.Failable;

/** JSON trees: read exactly from outside, or on their way through a sort. */
final class Trees {
  /** Keeps every digit of a number. */
  static final ObjectMapper EXACT =
      JsonMapper.builder(factory(Limits.JSON_VALUES * 3L, 1_000))
          .enable(
              DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS,
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .build();

  private static final ObjectMapper SPILLED = new ObjectMapper(factory(-1, 2_000));

  private Trees() {}

  static ObjectNode object() {
    return SPILLED.createObjectNode();
  }

  static byte[] pack(Object value) {
    return Failable.get(() -> SPILLED.writeValueAsBytes(value));
  }

  static <T> T unpack(byte[] bytes, Class<T> type) {
    return Failable.get(() -> SPILLED.readValue(bytes, type));
  }

  static boolean isAbsent(JsonNode node) {
    return node.isMissingNode() || node.isNull();
  }

  private static JsonFactory factory(long tokens, int depth) {
    return JsonFactory.builder()
        .streamReadConstraints(
            StreamReadConstraints.builder()
                .maxStringLength(Integer.MAX_VALUE)
                .maxNumberLength(Limits.NUMBER_CHARACTERS)
                .maxNestingDepth(depth)
                .maxTokenCount(tokens)
                .build())
        .build();
  }
}
