package dev.tidemark.common;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.function.Failable;

/** JSON for reports and small stored documents. Events have a faster reader of their own. */
public final class Json {
  public static final ObjectMapper MAPPER =
      JsonMapper.builder().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES).build();

  private Json() {}

  public static String write(Object value) {
    return Failable.get(() -> MAPPER.writeValueAsString(value));
  }

  /** Reads a table's document, whose member {@code format} must not be above {@code newest}. */
  public static <T> T readStored(String text, Class<T> type, int newest) {
    JsonNode document = read(text, JsonNode.class);
    if (document.path("format").asInt() > newest) {
      throw TidemarkException.refused(
          "The table was written by a newer Tidemark. Upgrade this one.");
    }
    try {
      return MAPPER.convertValue(document, type);
    } catch (IllegalArgumentException e) {
      // Jackson wraps what a part of the document throws.
      throw ExceptionUtils.getRootCause(e) instanceof TidemarkException own ? own : e;
    }
  }

  public static <T> T read(String text, Class<T> type) {
    return Failable.get(() -> MAPPER.readValue(text, type));
  }
}
