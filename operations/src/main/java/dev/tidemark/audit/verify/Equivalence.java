package dev.tidemark.audit.verify;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.math.BigDecimal;

/** When two values of a column count as the same. */
enum Equivalence {
  EXACT,
  /** Text that holds a number: trailing zeros do not count. */
  NUMBER,
  /** A number of single precision, which the table may hold as a double. */
  FLOAT,
  /** Text that holds JSON: spaces, the order of fields and trailing zeros do not count. */
  JSON;

  boolean same(JsonNode a, JsonNode b) {
    if (this == JSON && a.isTextual() && b.isTextual() && !a.equals(b)) {
      try {
        return Trees.EXACT
            .readTree(a.asText())
            .equals(Equivalence::byValue, Trees.EXACT.readTree(b.asText()));
      } catch (JsonProcessingException e) {
        return false;
      }
    }
    if (this == FLOAT && a.isNumber() && b.isNumber()) {
      return a.floatValue() == b.floatValue();
    }
    if (a.isArray() && b.isArray() && a.size() == b.size()) {
      for (int i = 0; i < a.size(); i++) {
        if (!same(a.get(i), b.get(i))) {
          return false;
        }
      }
      return true;
    }
    return normal(a).equals(Equivalence::byValue, normal(b));
  }

  /** One spelling for all the values of a key column that are the same. */
  JsonNode normal(JsonNode value) {
    if (this != NUMBER || !value.isTextual()) {
      return value;
    }
    try {
      return TextNode.valueOf(new BigDecimal(value.asText()).stripTrailingZeros().toString());
    } catch (NumberFormatException e) {
      // Debezium writes NAN and POSITIVE_INFINITY where PostgreSQL writes NaN and Infinity.
      return TextNode.valueOf(
          value
              .asText()
              .replace("NAN", "NaN")
              .replace("POSITIVE_", "")
              .replace("NEGATIVE_", "-")
              .replace("INFINITY", "Infinity"));
    }
  }

  private static int byValue(JsonNode a, JsonNode b) {
    if (a.equals(b)) {
      return 0;
    }
    return a.isNumber() && b.isNumber() ? a.decimalValue().compareTo(b.decimalValue()) : 1;
  }
}
