package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.json.JsonTape;
import io.debezium.relational.RelationalDatabaseConnectorConfig;
import java.util.Base64;
import java.util.HexFormat;
import java.util.UUID;

/** Recognises what Debezium sends, in each type, for a large value that an update left alone. */
final class Placeholders {
  private static final String TEXT =
      RelationalDatabaseConnectorConfig.DEFAULT_UNAVAILABLE_VALUE_PLACEHOLDER;
  private static final byte[] BYTES = TEXT.getBytes(UTF_8);
  private static final byte[] UUID_TEXT = UUID.nameUUIDFromBytes(BYTES).toString().getBytes(UTF_8);
  private static final byte[][] STRINGS = {
    BYTES,
    Base64.getEncoder().encode(BYTES),
    HexFormat.of().formatHex(BYTES).getBytes(UTF_8),
    ("{\"" + TEXT + "\":\"" + TEXT + "\"}").getBytes(UTF_8)
  };

  private Placeholders() {}

  static boolean matches(JsonTape json, int value) {
    if (json.end(value) - json.start(value) < BYTES.length) {
      return false;
    }
    int first = json.first(value);
    return switch (json.kind(value)) {
      case JsonTape.STRING -> isString(json, value);
      case JsonTape.ARRAY ->
          json.size(value) == 1
              ? isString(json, first) || json.is(first, UUID_TEXT)
              : isByteList(json, value);
      case JsonTape.OBJECT ->
          (json.size(value) == 1 && json.is(first, BYTES))
              || isString(json, json.member(value, "value"));
      default -> false;
    };
  }

  private static boolean isString(JsonTape json, int value) {
    for (byte[] placeholder : STRINGS) {
      if (json.is(value, placeholder)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isByteList(JsonTape json, int list) {
    int element = json.first(list);
    for (byte expected : BYTES) {
      if (element == json.next(list)
          || !json.isNumber(element)
          || json.toDouble(element) != expected) {
        return false;
      }
      element = json.next(element);
    }
    return element == json.next(list);
  }
}
