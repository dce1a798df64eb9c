package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.table.ColumnHash;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Writes a table's values as Debezium and Kafka Connect's JSON converter would. */
final class ConnectValues {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  private ConnectValues() {}

  static ObjectNode row(List<Types.NestedField> columns, JsonNode spelled) {
    ObjectNode row = Trees.object();
    columns.forEach(c -> row.set(c.name(), value(ColumnType.of(c), spelled.path(c.name()))));
    return row;
  }

  private static JsonNode value(ColumnType column, JsonNode spelled) {
    if (Trees.isAbsent(spelled)) {
      return NODES.nullNode();
    }
    Type type = column.type();
    String text = spelled.asText();
    return switch (type.typeId()) {
      case BOOLEAN -> require(spelled.isBoolean(), spelled);
      case INTEGER -> NODES.numberNode(Integer.parseInt(text));
      case LONG -> NODES.numberNode(Long.parseLong(text));
      case FLOAT, DOUBLE -> spelled;
      case DECIMAL -> {
        Types.DecimalType decimal = (Types.DecimalType) type;
        BigDecimal number = new BigDecimal(text).setScale(decimal.scale());
        yield require(
            number.precision() <= decimal.precision(),
            NODES.binaryNode(number.unscaledValue().toByteArray()));
      }
      case DATE -> NODES.numberNode(Math.toIntExact(LocalDate.parse(text).toEpochDay()));
      case TIMESTAMP ->
          type.equals(Types.TimestampType.withZone())
              ? require(text.endsWith("Z"), spelled)
              : NODES.numberNode(Timestamps.micros(LocalDateTime.parse(text)));
      case BINARY, FIXED -> NODES.binaryNode(HexFormat.of().parseHex(text));
      case LIST -> {
        ArrayNode list = NODES.arrayNode();
        spelled.forEach(
            element -> list.add(value(ColumnType.of(type.asListType().elementType()), element)));
        yield require(spelled.isArray(), list);
      }
      case MAP -> map(type.asMapType(), require(spelled.isObject(), spelled));
      case STRUCT -> row(type.asStructType().fields(), require(spelled.isObject(), spelled));
      default ->
          switch (column.form()) {
            case TIME, TIME_MILLIS -> NODES.numberNode(Timestamps.nanosOfClock(text) / 1_000);
            case HEX, HEX_BITS -> NODES.binaryNode(HexFormat.of().parseHex(text));
            case HASHED -> NODES.textNode(ColumnHash.MARK + text);
            default -> require(spelled.isTextual(), spelled);
          };
    };
  }

  /** The converter writes a map as an object if its keys are strings, and else as pairs. */
  private static JsonNode map(Types.MapType type, JsonNode spelled) {
    ObjectNode object = Trees.object();
    for (Map.Entry<String, JsonNode> entry : spelled.properties()) {
      object.set(entry.getKey(), value(ColumnType.of(type.valueType()), entry.getValue()));
    }
    if (type.keyType().typeId() == Type.TypeID.STRING) {
      return object;
    }
    ArrayNode pairs = NODES.arrayNode();
    for (Map.Entry<String, JsonNode> entry : object.properties()) {
      JsonNode key = value(ColumnType.of(type.keyType()), NODES.textNode(entry.getKey()));
      pairs.addArray().add(key).add(entry.getValue());
    }
    return pairs;
  }

  static JsonNode require(boolean fits, JsonNode value) {
    if (!fits) {
      throw new IllegalArgumentException("The value does not fit its column");
    }
    return value;
  }
}
