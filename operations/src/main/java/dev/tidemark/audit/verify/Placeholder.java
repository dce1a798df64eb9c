package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.table.TableSpec;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** What stands for a large value that the source left unchanged and did not send. */
final class Placeholder {
  static final Placeholder USUAL = new Placeholder("__debezium_unavailable_value");

  private final byte[] bytes;
  private final String uuid;
  private final List<String> texts;

  Placeholder(String setting) {
    bytes = TableSpec.placeholderBytes(setting);
    uuid = UUID.nameUUIDFromBytes(bytes).toString();
    String text = new String(bytes, UTF_8);
    texts =
        List.of(
            setting,
            text,
            Base64.getEncoder().encodeToString(bytes),
            Base64.getUrlEncoder().encodeToString(bytes),
            HexFormat.of().formatHex(bytes),
            Trees.object().put(text, text).toString());
  }

  boolean is(JsonNode value) {
    if (value.isArray() && value.size() == bytes.length && value.path(0).isInt()) {
      return IntStream.range(0, value.size())
          .allMatch(i -> value.get(i).isInt() && value.get(i).asInt() == bytes[i]);
    }
    if (value.path(0).asText().equals(uuid) || value.path("value").isTextual()) {
      return value.isArray() ? value.size() == 1 : is(value.get("value"));
    }
    JsonNode only = value.isContainerNode() && value.size() == 1 ? value.iterator().next() : value;
    return only.isTextual() && texts.contains(only.asText());
  }
}
