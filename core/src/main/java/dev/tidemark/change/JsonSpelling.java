package dev.tidemark.change;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Json;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;

/** MySQL's snapshots and its log spell the same JSON value with other spaces and other digits. */
public final class JsonSpelling {
  private static final Pattern TIME = Pattern.compile("[\\d :-]+:\\d\\d\\.\\d{1,6}");

  private JsonSpelling() {}

  /** The same bytes for every spelling of an object or an array. Any other text stays as it is. */
  public static byte[] comparable(byte[] text) {
    if (text.length < 2 || (text[0] != '{' && text[0] != '[')) {
      return text;
    }
    ByteWriter out = new ByteWriter();
    try (JsonParser json = Json.MAPPER.createParser(text)) {
      for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
        String value = token.isNumeric() ? number(json) : withoutTrailingZeros(json.getText());
        out.writeByte(token == JsonToken.VALUE_STRING ? 1 : 0);
        out.writeBlock(value.getBytes(StandardCharsets.UTF_8));
      }
    } catch (IOException | NumberFormatException noJson) {
      return text;
    }
    return out.toBytes();
  }

  /** MySQL holds a number as a double unless it is a whole one of 64 bits. */
  private static String number(JsonParser json) throws IOException {
    return json.currentToken() == JsonToken.VALUE_NUMBER_INT
            && json.getBigIntegerValue().bitLength() <= Long.SIZE
        ? json.getText()
        : new BigDecimal(Double.parseDouble(json.getText())).toPlainString();
  }

  private static String withoutTrailingZeros(String text) {
    return TIME.matcher(text).matches() ? text.replaceFirst("\\.?0*$", "") : text;
  }
}
