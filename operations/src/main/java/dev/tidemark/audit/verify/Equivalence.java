package dev.tidemark.audit.verify;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.FloatNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** When two values of a column count as the same. */
enum Equivalence {
  EXACT,
  /** Text that holds a number: trailing zeros do not count. */
  NUMBER,
  /** A number of single precision, which the table may hold as a double. */
  FLOAT,
  /** Text that holds JSON: spaces, the order of fields and trailing zeros do not count. */
  JSON,
  /** Bits of varying length as bytes, which a connector pads to the longest. */
  BITS,
  /** A range, whose instants a connector prints in the time zone of its machine. */
  INSTANTS;

  /** No database has a number with a greater exponent. */
  private static final int LONGEST = 1 << 17;

  private static final Pattern INSTANT =
      Pattern.compile("\"(\\d{4}-\\d\\d-\\d\\d) ([\\d:.]+)([+-][\\d:]+)\"");

  boolean same(JsonNode a, JsonNode b) {
    return a.equals(b) || normal(a).equals(Equivalence::byValue, normal(b));
  }

  /** One spelling for all the values that are the same. */
  JsonNode normal(JsonNode value) {
    if (this == EXACT) {
      return value;
    }
    if (value.isArray() || (value.isObject() && this == FLOAT)) {
      return SqlColumn.each(value, this::normal);
    }
    if (this == FLOAT && value.isDouble()) {
      return FloatNode.valueOf(value.floatValue());
    }
    return value.isTextual() ? TextNode.valueOf(normal(value.asText())) : value;
  }

  private String normal(String text) {
    try {
      return switch (this) {
        case NUMBER -> number(text);
        case JSON ->
            Trees.EXACT
                .writer()
                .with(JsonNodeFeature.WRITE_PROPERTIES_SORTED)
                .writeValueAsString(withoutZeros(Trees.EXACT.readTree(text)));
        case BITS -> StringUtils.stripStart(text, "0");
        case INSTANTS ->
            INSTANT
                .matcher(text)
                .replaceAll(
                    time ->
                        LocalDateTime.parse(time.group(1) + "T" + time.group(2))
                            .toInstant(ZoneOffset.of(time.group(3)))
                            .toString());
        default -> text;
      };
    } catch (JsonProcessingException | NumberFormatException | DateTimeException e) {
      return text;
    }
  }

  private static String number(String text) {
    // Debezium writes NAN and POSITIVE_INFINITY where PostgreSQL writes NaN and Infinity.
    return switch (text) {
      case "NAN" -> "NaN";
      case "POSITIVE_INFINITY" -> "Infinity";
      case "NEGATIVE_INFINITY" -> "-Infinity";
      default -> withoutZeros(new BigDecimal(text));
    };
  }

  /** BigDecimal would take seconds to strip the zeros of PostgreSQL's largest numbers. */
  static String withoutZeros(BigDecimal number) {
    if (number.scale() < -LONGEST || number.scale() > LONGEST) {
      return number.toString();
    }
    String plain = number.toPlainString();
    return number.scale() > 0 ? StringUtils.stripEnd(StringUtils.stripEnd(plain, "0"), ".") : plain;
  }

  private static JsonNode withoutZeros(JsonNode json) {
    return json.isNumber()
        ? DecimalNode.valueOf(json.decimalValue().stripTrailingZeros())
        : json.isContainerNode() ? SqlColumn.each(json, Equivalence::withoutZeros) : json;
  }

  private static int byValue(JsonNode a, JsonNode b) {
    if (a.equals(b)) {
      return 0;
    }
    return a.isNumber() && b.isNumber() ? a.decimalValue().compareTo(b.decimalValue()) : 1;
  }
}
