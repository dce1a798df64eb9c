package dev.tidemark.query;

import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.table.Companions;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * The one spelling of rows as JSON. Decimals are strings at the column's scale, bytes are hex,
 * times have six digits of fraction, and zoned timestamps are UTC with {@code Z}. A node equals the
 * one that a default Jackson parser makes of its text.
 */
public final class RowJson {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS", Locale.ROOT);
  private static final DateTimeFormatter TIMESTAMP =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS", Locale.ROOT);

  private RowJson() {}

  /** The row without bookkeeping columns. Its first fields must be those of {@code type}. */
  public static ObjectNode of(Types.StructType type, Record row) {
    ObjectNode json = NODES.objectNode();
    List<Types.NestedField> columns = type.fields();
    for (int i = 0; i < columns.size(); i++) {
      Types.NestedField column = columns.get(i);
      if (!Companions.isBookkeeping(column)) {
        json.set(column.name(), value(column.type(), row.get(i)));
      }
    }
    return json;
  }

  /** Spells one value of Iceberg's generic data model. */
  public static JsonNode value(Type type, @Nullable Object value) {
    if (value == null) {
      return NODES.nullNode();
    }
    return switch (type.typeId()) {
      case BOOLEAN -> NODES.booleanNode((Boolean) value);
      case INTEGER, LONG -> whole(((Number) value).longValue());
      case FLOAT -> fraction(Double.parseDouble(NumberOutput.toString((Float) value, true)));
      case DOUBLE -> fraction((Double) value);
      case DECIMAL -> NODES.textNode(((BigDecimal) value).toPlainString());
      case TIME -> NODES.textNode(TIME.format((LocalTime) value));
      case TIMESTAMP -> NODES.textNode(timestamp(value));
      case BINARY, FIXED -> NODES.textNode(HexFormat.of().formatHex(bytes(value)));
      case LIST -> list(type.asListType(), (List<?>) value);
      case MAP -> map(type.asMapType(), (Map<?, ?>) value);
      case STRUCT -> struct(type.asStructType(), (Record) value);
      default -> NODES.textNode(value.toString());
    };
  }

  /** A spelled value without JSON's quotes, and without an exponent for everyday numbers. */
  public static String text(JsonNode value) {
    if (value.isDouble()) {
      String shortest = NumberOutput.toString(value.doubleValue(), true);
      double size = Math.abs(value.doubleValue());
      boolean everyday = shortest.indexOf('E') >= 0 && size >= 1e-7 && size < 1e16;
      return everyday ? new BigDecimal(shortest).stripTrailingZeros().toPlainString() : shortest;
    }
    return value.isContainerNode() ? value.toString() : value.asText();
  }

  /** The content of a binary or fixed value. */
  public static byte[] bytes(Object value) {
    return value instanceof ByteBuffer buffer ? ByteBuffers.toByteArray(buffer) : (byte[]) value;
  }

  private static JsonNode whole(long value) {
    return value == (int) value ? NODES.numberNode((int) value) : NODES.numberNode(value);
  }

  private static JsonNode fraction(double value) {
    return Double.isFinite(value)
        ? NODES.numberNode(value)
        : NODES.textNode(Double.toString(value));
  }

  private static String timestamp(Object value) {
    return value instanceof OffsetDateTime zoned
        ? TIMESTAMP.format(zoned.withOffsetSameInstant(ZoneOffset.UTC)) + "Z"
        : TIMESTAMP.format((LocalDateTime) value);
  }

  private static JsonNode list(Types.ListType type, List<?> elements) {
    ArrayNode json = NODES.arrayNode(elements.size());
    elements.forEach(element -> json.add(value(type.elementType(), element)));
    return json;
  }

  private static JsonNode map(Types.MapType type, Map<?, ?> entries) {
    Map<String, JsonNode> sorted = new TreeMap<>();
    entries.forEach(
        (key, value) ->
            sorted.put(text(value(type.keyType(), key)), value(type.valueType(), value)));
    return NODES.objectNode().setAll(sorted);
  }

  private static JsonNode struct(Types.StructType type, Record fields) {
    ObjectNode json = NODES.objectNode();
    for (int i = 0; i < type.fields().size(); i++) {
      Types.NestedField field = type.fields().get(i);
      json.set(field.name(), value(field.type(), fields.get(i)));
    }
    return json;
  }
}
