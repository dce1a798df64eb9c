package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.LongNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.query.RowJson;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * One value of a source, in every form that an event may give it. Which form a table has depends on
 * its road and on the connector's modes.
 *
 * @param text the database's own, which a column of text may always hold
 * @param forms the usual one first, and for one type always in the same order. There is none if
 *     only the text is exact.
 */
record SqlValue(String text, List<JsonNode> forms) {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  static SqlValue of(String text, JsonNode... forms) {
    return new SqlValue(text, List.of(forms));
  }

  SqlValue or(JsonNode form) {
    return new SqlValue(text, Stream.concat(forms.stream(), Stream.of(form)).toList());
  }

  static SqlValue ofText(String text) {
    return of(text, TextNode.valueOf(text));
  }

  static SqlValue ofFlag(String text, boolean flag) {
    return of(text, BooleanNode.valueOf(flag), IntNode.valueOf(flag ? 1 : 0));
  }

  static SqlValue ofWhole(String text) {
    return of(text, NODES.numberNode(new BigInteger(text)));
  }

  /** As it is, without trailing zeros, and as the events have it with a fixed or its own scale. */
  static SqlValue ofDecimal(String text, BigDecimal number) {
    byte[] unscaled = number.unscaledValue().toByteArray();
    return of(
        text,
        TextNode.valueOf(number.toPlainString()),
        TextNode.valueOf(Equivalence.withoutZeros(number)),
        base64(unscaled),
        NODES.objectNode().put("scale", number.scale()).put("value", unscaled));
  }

  static SqlValue ofDouble(String text, double number) {
    JsonNode usual = RowJson.value(Types.DoubleType.get(), number);
    return of(
        text,
        usual,
        TextNode.valueOf(SqlColumn.asSent(usual)),
        TextNode.valueOf(Double.toString(number)));
  }

  static SqlValue ofFloat(String text, float number) {
    JsonNode usual = RowJson.value(Types.FloatType.get(), number);
    return of(
        text,
        usual,
        TextNode.valueOf(SqlColumn.asSent(usual)),
        TextNode.valueOf(Float.toString(number)),
        RowJson.value(Types.DoubleType.get(), (double) number));
  }

  static SqlValue ofBytes(String text, byte[] bytes) {
    return of(
        text,
        BinaryNode.valueOf(bytes),
        base64(bytes),
        TextNode.valueOf(Base64.getUrlEncoder().encodeToString(bytes)));
  }

  /**
   * {@code digits} are zeros and ones. Events have the lowest byte first, and PostgreSQL's lack the
   * highest bytes while those are zero.
   */
  static SqlValue ofBits(String digits, ColumnType column) {
    byte[] lowestFirst = new byte[(digits.length() + 7) / 8];
    int used = 0;
    for (int bit = 0; bit < digits.length(); bit++) {
      if (digits.charAt(digits.length() - 1 - bit) == '1') {
        lowestFirst[bit / 8] |= (byte) (1 << bit % 8);
        used = bit / 8 + 1;
      }
    }
    byte[] highestFirst = lowestFirst.clone();
    ArrayUtils.reverse(highestFirst);
    if (column.form().isBits()) {
      return of(digits, BinaryNode.valueOf(highestFirst));
    }
    List<JsonNode> forms = new ArrayList<>();
    if (digits.length() == 1) {
      forms.addAll(ofFlag(digits, used == 1).forms);
    }
    forms.add(BinaryNode.valueOf(lowestFirst));
    forms.add(BinaryNode.valueOf(Arrays.copyOf(lowestFirst, used)));
    if (column.type().typeId() == Type.TypeID.STRING && !column.form().isHex()) {
      // These are what alter makes of a stored one, and what events without schemas have.
      forms.add(BinaryNode.valueOf(highestFirst));
      forms.add(base64(lowestFirst));
      forms.add(base64(Arrays.copyOf(lowestFirst, used)));
    }
    return new SqlValue(digits, forms);
  }

  static SqlValue ofDate(String text, LocalDate day) {
    return of(
        text,
        TextNode.valueOf(day.toString()),
        LongNode.valueOf(day.toEpochDay()),
        TextNode.valueOf(day + "Z"));
  }

  static SqlValue ofTime(String text, long micros) {
    return of(
        text,
        TextNode.valueOf(Timestamps.clock(micros * 1_000)),
        LongNode.valueOf(micros),
        millis(micros));
  }

  /** {@code micros} count from midnight in UTC. */
  static SqlValue ofZonedTime(String text, long micros) {
    return new SqlValue(text, zoned(Timestamps.clock(micros * 1_000)).toList());
  }

  /** {@code micros} count from 1970. */
  static SqlValue ofTimestamp(String text, long micros, boolean withZone) {
    Instant instant =
        Instant.ofEpochSecond(
            Math.floorDiv(micros, 1_000_000), Math.floorMod(micros, 1_000_000) * 1_000L);
    String local =
        RowJson.value(
                Types.TimestampType.withoutZone(), LocalDateTime.ofInstant(instant, ZoneOffset.UTC))
            .asText();
    return new SqlValue(
        text,
        Stream.concat(
                Stream.<JsonNode>of(
                    TextNode.valueOf(withZone ? local + "Z" : local),
                    LongNode.valueOf(micros),
                    millis(micros),
                    TextNode.valueOf(instant.toString())),
                zoned(local))
            .toList());
  }

  /** Each of its forms has all elements in one form. An element is null for SQL's null. */
  static SqlValue ofList(String text, List<@Nullable SqlValue> elements) {
    int most =
        elements.stream().mapToInt(each -> each == null ? 0 : each.forms.size()).max().orElse(0);
    List<JsonNode> forms = new ArrayList<>();
    for (int form = 0; form <= most; form++) {
      ArrayNode list = NODES.arrayNode(elements.size());
      for (SqlValue each : elements) {
        list.add(
            each == null
                ? NullNode.getInstance()
                : form < each.forms.size() ? each.forms.get(form) : TextNode.valueOf(each.text));
      }
      forms.add(list);
    }
    return new SqlValue(text, forms);
  }

  static ObjectNode geometry(byte[] wkb, @Nullable Integer srid) {
    return NODES.objectNode().put("wkb", wkb).put("srid", srid);
  }

  static ObjectNode point(double x, double y, ObjectNode geometry) {
    ObjectNode point = NODES.objectNode();
    point.set("x", RowJson.value(Types.DoubleType.get(), x));
    point.set("y", RowJson.value(Types.DoubleType.get(), y));
    return point.setAll(geometry);
  }

  /** A time that has six digits of fraction, with as few as it needs and up to all six. */
  private static Stream<JsonNode> zoned(String time) {
    int needed = StringUtils.stripEnd(time, "0").length();
    return IntStream.rangeClosed(time.length() - 6, time.length())
        .mapToObj(length -> time.substring(0, Math.max(needed, length)))
        .map(cut -> TextNode.valueOf(StringUtils.stripEnd(cut, ".") + "Z"));
  }

  private static JsonNode millis(long micros) {
    return LongNode.valueOf(micros % 1_000 == 0 ? micros / 1_000 : micros);
  }

  private static JsonNode base64(byte[] bytes) {
    return TextNode.valueOf(Base64.getEncoder().encodeToString(bytes));
  }
}
