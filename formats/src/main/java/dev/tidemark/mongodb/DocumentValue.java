package dev.tidemark.mongodb;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.SourceType.Wire;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.bson.BsonBinary;
import org.bson.BsonBinarySubType;
import org.bson.json.JsonReader;
import org.jspecify.annotations.Nullable;

/**
 * One value of a document.
 *
 * @param plain as an event without a schema would spell it
 * @param extended as it was sent, which loses nothing
 * @param children an array's elements, or a flattened document's fields by their names
 */
record DocumentValue(
    Kind kind, JsonNode plain, JsonNode extended, Map<String, DocumentValue> children) {
  static final ColumnType AS_JSON = new ColumnType(Types.StringType.get(), Form.DOCUMENT);

  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final int NANOS_PER_MILLI = 1_000_000;
  private static final Types.DecimalType DECIMAL = Types.DecimalType.of(38, 18);

  /** The names are the suffixes of the columns that take a field's further types. */
  enum Kind {
    NULL,
    BOOLEAN,
    LONG,
    DOUBLE,
    DECIMAL,
    STRING,
    OBJECTID,
    TIMESTAMP,
    BINARY,
    LIST,
    STRUCT,
    JSON
  }

  private static DocumentValue of(Kind kind, JsonNode plain, JsonNode extended) {
    return new DocumentValue(kind, plain, extended, Map.of());
  }

  /** Reads extended JSON, in the strict, relaxed or canonical form. */
  static DocumentValue ofExtended(JsonNode value) {
    if (value.isArray()) {
      return list(value, DocumentValue::ofExtended);
    }
    if (!value.isObject()) {
      return scalar(value);
    }
    if (value.isEmpty() || !value.fieldNames().next().startsWith("$")) {
      return json(value);
    }
    try (JsonReader bson = new JsonReader(value.toString())) {
      return switch (bson.readBsonType()) {
        case OBJECT_ID ->
            of(Kind.OBJECTID, NODES.textNode(bson.readObjectId().toHexString()), value);
        case INT32 -> of(Kind.LONG, NODES.numberNode(bson.readInt32()), value);
        case INT64 -> of(Kind.LONG, NODES.numberNode(bson.readInt64()), value);
        case DOUBLE -> real(bson.readDouble(), value);
        // By its text, since the library has no BigDecimal for a negative zero.
        case DECIMAL128 -> decimal(new BigDecimal(bson.readDecimal128().toString()), value);
        case DATE_TIME -> moment(Instant.ofEpochMilli(bson.readDateTime()), value);
        case BINARY -> binary(bson.readBinaryData(), value);
        default -> json(value);
      };
    } catch (RuntimeException ofNoType) {
      // The library has an exception of another class for each way in which that can show.
      return json(value);
    }
  }

  /** Reads what ExtractNewDocumentState made of a value, by its type if it has one. */
  static DocumentValue ofFlattened(JsonNode value, SourceType type) {
    if (value.isArray()) {
      SourceType elements = type.wire() == Wire.LIST ? type.child(0) : SourceType.BARE;
      return list(value, element -> ofFlattened(element, elements));
    }
    if (value.isObject()) {
      Map<String, DocumentValue> fields = new LinkedHashMap<>();
      SourceType struct = type.wire() == Wire.STRUCT ? type : SourceType.BARE;
      value.forEachEntry((name, field) -> fields.put(name, ofFlattened(field, struct.field(name))));
      return container(Kind.STRUCT, value, fields);
    }
    if (value.isIntegralNumber()
        && type.wire() == Wire.TIMESTAMP
        && type.scale() == NANOS_PER_MILLI) {
      return moment(Instant.ofEpochMilli(value.asLong()), NODES.objectNode().set("$date", value));
    }
    return switch (value.isNull() ? Wire.ANY : type.wire()) {
      case BYTES, DECIMAL ->
          of(
              Kind.BINARY,
              value,
              NODES.objectNode().put("$binary", value.asText()).put("$type", "00"));
      case DOUBLE, FLOAT -> real(value.asDouble(), value);
      default -> scalar(value);
    };
  }

  private static DocumentValue scalar(JsonNode value) {
    if (value.isNumber()) {
      return !value.isIntegralNumber()
          ? real(value.asDouble(), value)
          : value.canConvertToLong() ? of(Kind.LONG, value, value) : json(value);
    }
    return of(
        value.isTextual() ? Kind.STRING : value.isBoolean() ? Kind.BOOLEAN : Kind.NULL,
        value.isMissingNode() ? NODES.nullNode() : value,
        value);
  }

  private static DocumentValue json(JsonNode value) {
    return of(Kind.JSON, NODES.textNode(value.toString()), value);
  }

  private static DocumentValue real(double number, JsonNode sent) {
    return of(
        Kind.DOUBLE,
        Double.isFinite(number)
            ? NODES.numberNode(number)
            : NODES.textNode(Double.toString(number)),
        sent);
  }

  private static DocumentValue decimal(BigDecimal number, JsonNode sent) {
    return holds(DECIMAL, number) ? of(Kind.DECIMAL, NODES.numberNode(number), sent) : json(sent);
  }

  private static DocumentValue moment(Instant time, JsonNode sent) {
    return Math.abs(time.getEpochSecond()) < Long.MAX_VALUE / 2_000_000
        ? of(Kind.TIMESTAMP, NODES.textNode(time.toString()), sent)
        : json(sent);
  }

  private static DocumentValue binary(BsonBinary binary, JsonNode sent) {
    if (binary.getType() == BsonBinarySubType.UUID_STANDARD.getValue()) {
      return of(Kind.STRING, NODES.textNode(binary.asUuid().toString()), sent);
    }
    return binary.getType() == BsonBinarySubType.BINARY.getValue()
        ? of(
            Kind.BINARY, NODES.textNode(Base64.getEncoder().encodeToString(binary.getData())), sent)
        : json(sent);
  }

  private static DocumentValue list(JsonNode array, Function<JsonNode, DocumentValue> reader) {
    Map<String, DocumentValue> elements = new LinkedHashMap<>();
    array.forEach(
        element -> elements.put(Integer.toString(elements.size()), reader.apply(element)));
    return container(Kind.LIST, array, elements);
  }

  private static DocumentValue container(
      Kind kind, JsonNode sent, Map<String, DocumentValue> children) {
    ObjectNode fields = NODES.objectNode();
    children.forEach((name, child) -> fields.set(name, child.extended()));
    return new DocumentValue(
        kind,
        sent,
        kind == Kind.LIST ? NODES.arrayNode().addAll(fields.valueStream().toList()) : fields,
        children);
  }

  /** Whether nothing in it tells a type. */
  boolean isBlank() {
    return kind == Kind.NULL
        || ((kind == Kind.LIST || kind == Kind.STRUCT)
            && children.values().stream().allMatch(DocumentValue::isBlank));
  }

  /** The type of a new column for it. What has no exact type becomes JSON text. */
  ColumnType type() {
    ColumnType type =
        switch (kind) {
          case BOOLEAN -> ColumnType.of(Types.BooleanType.get());
          case LONG -> ColumnType.of(Types.LongType.get());
          case DOUBLE -> ColumnType.of(Types.DoubleType.get());
          case DECIMAL -> ColumnType.of(DECIMAL);
          case STRING -> ColumnType.of(Types.StringType.get());
          case OBJECTID -> new ColumnType(Types.StringType.get(), Form.OBJECT_ID);
          case TIMESTAMP -> ColumnType.of(Types.TimestampType.withZone());
          case BINARY -> ColumnType.of(Types.BinaryType.get());
          case LIST ->
              children.values().stream()
                  .filter(element -> !element.isBlank())
                  .max(Comparator.comparing(element -> element.kind == Kind.DOUBLE))
                  .filter(element -> element.type().form() != Form.DOCUMENT)
                  .map(
                      element -> ColumnType.of(Types.ListType.ofOptional(0, element.type().type())))
                  .orElse(AS_JSON);
          case STRUCT ->
              isBlank()
                  ? AS_JSON
                  : ColumnType.of(Types.StructType.of(newFields(Types.StructType.of())));
          default -> AS_JSON;
        };
    return spelledFor(type) == null ? AS_JSON : type;
  }

  /** The fields that a struct column has to gain for it. */
  List<NestedField> newFields(Types.StructType struct) {
    List<NestedField> fields = new ArrayList<>();
    children.forEach(
        (name, child) -> {
          if (child.kind != Kind.NULL && struct.field(name) == null) {
            fields.add(
                NestedField.optional(
                    fields.size(), name, child.type().type(), child.type().form().comment()));
          }
        });
    return fields;
  }

  /** How a column of this type is given the value; null if it cannot hold it exactly. */
  @Nullable JsonNode spelledFor(ColumnType column) {
    Type type = column.type();
    if (kind == Kind.NULL) {
      return plain;
    }
    if (column.form() == Form.DOCUMENT) {
      return kind == Kind.JSON || kind == Kind.LIST || kind == Kind.STRUCT
          ? NODES.textNode(extended.toString())
          : null;
    }
    boolean fits =
        switch (type.typeId()) {
          case BOOLEAN -> kind == Kind.BOOLEAN;
          case INTEGER -> kind == Kind.LONG && plain.canConvertToInt();
          case LONG -> kind == Kind.LONG;
          case DOUBLE ->
              kind == Kind.DOUBLE
                  || (kind == Kind.LONG
                      && plain.asLong() > -(1L << 53)
                      && plain.asLong() < 1L << 53);
          case DECIMAL ->
              (kind == Kind.DECIMAL || kind == Kind.LONG)
                  && holds((Types.DecimalType) type, plain.decimalValue());
          case TIMESTAMP -> kind == Kind.TIMESTAMP;
          case BINARY -> kind == Kind.BINARY;
          case STRING ->
              column.form() == Form.OBJECT_ID
                  ? kind == Kind.OBJECTID
                  : column.form() == Form.PLAIN && (kind == Kind.STRING || kind == Kind.OBJECTID);
          default -> false;
        };
    return fits
        ? plain
        : kind == Kind.LIST && type.isListType()
            ? elementsFor(type.asListType())
            : kind == Kind.STRUCT && type.isStructType() ? fieldsFor(type.asStructType()) : null;
  }

  private @Nullable JsonNode elementsFor(Types.ListType list) {
    ArrayNode elements = NODES.arrayNode();
    for (DocumentValue element : children.values()) {
      JsonNode spelled = element.spelledFor(ColumnType.of(list.elementType()));
      if (spelled == null) {
        return null;
      }
      elements.add(spelled);
    }
    return elements;
  }

  private @Nullable JsonNode fieldsFor(Types.StructType struct) {
    ObjectNode fields = NODES.objectNode();
    for (Map.Entry<String, DocumentValue> child : children.entrySet()) {
      NestedField field = struct.field(child.getKey());
      JsonNode spelled = field == null ? null : child.getValue().spelledFor(ColumnType.of(field));
      if (spelled != null) {
        fields.set(child.getKey(), spelled);
      } else if (child.getValue().kind != Kind.NULL) {
        return null;
      }
    }
    return fields;
  }

  private static boolean holds(Types.DecimalType type, BigDecimal number) {
    BigDecimal bare = number.stripTrailingZeros();
    return bare.scale() <= type.scale()
        && bare.precision() - bare.scale() <= type.precision() - type.scale();
  }
}
