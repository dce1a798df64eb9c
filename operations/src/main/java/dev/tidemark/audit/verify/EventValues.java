package dev.tidemark.audit.verify;

import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.Limits;
import dev.tidemark.query.RowJson;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * Reads one value of an event as the table's column should hold it. A value that the column cannot
 * hold ends in an unchecked exception of the JDK's parsers.
 */
final class EventValues {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  /** Set in a field's schema by {@link EventReader}, for an event from SQL Server. */
  static final String SQL_SERVER = "tidemark.sqlserver";

  private EventValues() {}

  static JsonNode fieldSchema(JsonNode struct, String name) {
    for (JsonNode field : struct.path("fields")) {
      if (name.equals(field.path("field").textValue())) {
        return field;
      }
    }
    return NODES.missingNode();
  }

  /** Reads by the Connect {@code schema}, or where that is missing by the column alone. */
  static JsonNode read(ColumnType column, JsonNode value, JsonNode schema) {
    if (Trees.isAbsent(value)) {
      return NODES.nullNode();
    }
    Type type = column.type();
    return switch (type.typeId()) {
      case LIST -> list(type.asListType(), value, schema);
      case MAP -> map(type.asMapType(), value, schema);
      case STRUCT -> struct(type.asStructType(), value, schema);
      default -> RowJson.value(type, scalar(column, value, schema));
    };
  }

  private static Object scalar(ColumnType column, JsonNode value, JsonNode schema) {
    return switch (column.type().typeId()) {
      case BOOLEAN -> bool(value);
      case INTEGER -> number(column, value, schema).intValueExact();
      case LONG -> number(column, value, schema).longValueExact();
      case FLOAT -> (float) floating(column, value, schema);
      case DOUBLE -> floating(column, value, schema);
      case DECIMAL -> decimal((Types.DecimalType) column.type(), number(column, value, schema));
      case DATE -> value.isNumber() ? Timestamps.day(whole(value)) : Timestamps.day(value.asText());
      case TIMESTAMP -> {
        OffsetDateTime time = instant(column, value, schema).atOffset(ZoneOffset.UTC);
        require(time.getNano() % 1_000 == 0);
        yield column.type().equals(Types.TimestampType.withZone()) ? time : time.toLocalDateTime();
      }
      case BINARY, FIXED -> bytes(column, value, schema);
      default -> string(column, value, schema);
    };
  }

  private static String string(ColumnType column, JsonNode value, JsonNode schema) {
    String name = logicalName(schema);
    if (name.endsWith("Decimal") || isVariableDecimal(value) || isUnsigned(schema)) {
      return number(column, value, schema).toPlainString();
    }
    if (column.form().isHex() || schema.path("type").asText().equals("bytes")) {
      return HexFormat.of().formatHex(bytes(column, value, schema));
    }
    boolean clock =
        column.form() == ColumnType.Form.TIME || column.form() == ColumnType.Form.TIME_MILLIS;
    if (value.isNumber() && (clock || name.endsWith("Time"))) {
      boolean millis =
          name.equals("Time") || (name.isEmpty() && column.form() == ColumnType.Form.TIME_MILLIS);
      return Timestamps.clock(
          Math.multiplyExact(
              whole(value), millis ? 1_000_000 : name.equals("NanoTime") ? 1 : 1_000));
    }
    if (clock) {
      return Timestamps.clock(Timestamps.nanosOfClock(value.asText()));
    }
    if (value.isNumber() && name.equals("Date")) {
      return Timestamps.day(whole(value)).toString();
    }
    if (column.form() == ColumnType.Form.TIMESTAMP_TEXT && name.endsWith("Timestamp")) {
      return Timestamps.text(instant(column, value, schema))
          + (name.equals("ZonedTimestamp") && !value.isNumber() ? "Z" : "");
    }
    if (value.isNumber() && name.endsWith("Timestamp")) {
      return Timestamps.text(instant(column, value, schema));
    }
    return value.isContainerNode() ? value.toString() : value.asText();
  }

  private static Instant instant(ColumnType column, JsonNode value, JsonNode schema) {
    if (!value.isNumber()) {
      return Timestamps.instant(value.asText());
    }
    long count = whole(value);
    ChronoUnit unit =
        switch (logicalName(schema)) {
          case "Date" -> ChronoUnit.DAYS;
          case "Timestamp" -> ChronoUnit.MILLIS;
          case "MicroTimestamp" -> ChronoUnit.MICROS;
          case "NanoTimestamp" -> ChronoUnit.NANOS;
          default ->
              switch (column.form()) {
                case SECONDS -> ChronoUnit.SECONDS;
                case MILLIS -> ChronoUnit.MILLIS;
                case MICROS -> ChronoUnit.MICROS;
                case NANOS -> ChronoUnit.NANOS;
                default -> Timestamps.unitOf(count);
              };
        };
    if (unit == ChronoUnit.DAYS) {
      return Timestamps.day(count).atStartOfDay().toInstant(ZoneOffset.UTC);
    }
    return Timestamps.instant(count, unit, schema.path(SQL_SERVER).asBoolean());
  }

  private static BigDecimal number(ColumnType column, JsonNode value, JsonNode schema) {
    BigDecimal number;
    if (value.isNumber() && isUnsigned(schema)) {
      number = new BigDecimal(value.bigIntegerValue().mod(BigInteger.TWO.pow(Long.SIZE)));
    } else if (value.isNumber()) {
      number = value.decimalValue();
    } else if (isVariableDecimal(value)) {
      number = unscaled(value.get("value"), value.get("scale").asInt());
    } else if (logicalName(schema).equals("Decimal")) {
      number = unscaled(value, schema.path("parameters").path("scale").asInt());
    } else if (column.type() instanceof Types.DecimalType decimal
        && schema.isMissingNode()
        && isBase64(column, value.asText())) {
      number = unscaled(value, decimal.scale());
    } else {
      number = new BigDecimal(value.asText().strip());
    }
    require(
        number.scale() <= Limits.NUMBER_CHARACTERS && number.scale() >= -Limits.NUMBER_CHARACTERS);
    return number;
  }

  private static boolean isBase64(ColumnType column, String text) {
    return column.form() == ColumnType.Form.BASE64
        || (column.form() != ColumnType.Form.DIGITS && !text.matches("[+-]?\\d+(\\.\\d*)?"));
  }

  private static double floating(ColumnType column, JsonNode value, JsonNode schema) {
    if (value.isTextual() && value.asText().matches("NaN|-?Infinity")) {
      return Double.parseDouble(value.asText());
    }
    BigDecimal number = number(column, value, schema);
    boolean single =
        column.type().typeId() == Type.TypeID.FLOAT || schema.path("type").asText().equals("float");
    double result = single ? number.floatValue() : number.doubleValue();
    require(Double.isFinite(result));
    if (schema.isMissingNode()
        && !single
        && column.form() != ColumnType.Form.ROUNDED
        && !value.isTextual()) {
      int digits = number.stripTrailingZeros().precision();
      require(
          Stream.of(
                  Double.toString(result),
                  NumberOutput.toString(result, true),
                  new BigDecimal(result)
                      .round(new MathContext(digits, RoundingMode.HALF_EVEN))
                      .toString())
              .anyMatch(printed -> new BigDecimal(printed).compareTo(number) == 0));
    }
    return result;
  }

  private static BigDecimal decimal(Types.DecimalType type, BigDecimal number) {
    BigDecimal scaled = number.setScale(type.scale());
    require(scaled.precision() <= type.precision());
    return scaled;
  }

  private static boolean bool(JsonNode value) {
    String text = value.asText().toLowerCase(Locale.ROOT);
    require(Set.of("true", "false", "1", "0").contains(text));
    return text.equals("true") || text.equals("1");
  }

  private static JsonNode list(Types.ListType type, JsonNode value, JsonNode schema) {
    require(value.isArray());
    ArrayNode list = NODES.arrayNode();
    value.forEach(
        element ->
            list.add(read(ColumnType.of(type.elementType()), element, schema.path("items"))));
    return list;
  }

  private static JsonNode map(Types.MapType type, JsonNode value, JsonNode schema) {
    require(value.isContainerNode());
    ObjectNode map = NODES.objectNode();
    ColumnType values = ColumnType.of(type.valueType());
    value
        .properties()
        .forEach(e -> map.set(e.getKey(), read(values, e.getValue(), schema.path("values"))));
    if (value.isArray()) {
      for (JsonNode pair : value) {
        JsonNode key = read(ColumnType.of(type.keyType()), pair.path(0), schema.path("keys"));
        map.set(RowJson.text(key), read(values, pair.path(1), schema.path("values")));
      }
    }
    return map;
  }

  private static JsonNode struct(Types.StructType type, JsonNode value, JsonNode schema) {
    require(value.isObject());
    ObjectNode struct = NODES.objectNode();
    for (Types.NestedField field : type.fields()) {
      struct.set(
          field.name(),
          read(ColumnType.of(field), value.path(field.name()), fieldSchema(schema, field.name())));
    }
    return struct;
  }

  private static boolean isVariableDecimal(JsonNode value) {
    return value.size() == 2 && value.path("scale").isInt() && value.path("value").isTextual();
  }

  private static BigDecimal unscaled(JsonNode base64, int scale) {
    return new BigDecimal(new BigInteger(bytes(base64)), scale);
  }

  private static boolean isUnsigned(JsonNode schema) {
    return schema.path("type").asText().equals("int64")
        && schema
            .at("/parameters/__debezium.source.column.type")
            .asText()
            .matches("(?i).*unsigned.*|serial");
  }

  /** A bit string arrives with its lowest byte first, and perhaps without its highest zeros. */
  private static byte[] bytes(ColumnType column, JsonNode value, JsonNode schema) {
    byte[] sent = bytes(value);
    if (!column.form().isBits()
        || !(schema.isMissingNode() || logicalName(schema).equals("Bits"))) {
      return sent;
    }
    long bits = schema.at("/parameters/length").asLong();
    byte[] padded =
        Arrays.copyOf(sent, (int) Math.max(sent.length, bits > 1 << 20 ? 0 : (bits + 7) / 8));
    ArrayUtils.reverse(padded);
    return padded;
  }

  private static byte[] bytes(JsonNode value) {
    require(value.isTextual());
    return Base64.getDecoder().decode(value.asText());
  }

  private static long whole(JsonNode value) {
    return value.decimalValue().longValueExact();
  }

  /** The last part of the name, which Debezium's and Connect's types of one meaning share. */
  private static String logicalName(JsonNode schema) {
    String name = schema.path("name").asText();
    return name.substring(name.lastIndexOf('.') + 1);
  }

  private static void require(boolean fits) {
    if (!fits) {
      throw new IllegalArgumentException("The value does not fit its column");
    }
  }
}
