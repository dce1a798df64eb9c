package dev.tidemark.avro;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Json;
import dev.tidemark.common.Limits;
import io.debezium.time.MicroTime;
import io.debezium.time.MicroTimestamp;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.apache.kafka.connect.data.Date;
import org.apache.kafka.connect.data.Decimal;
import org.jspecify.annotations.Nullable;

/** The Kafka Connect schema that an Avro schema was made from, as JsonConverter writes it. */
public final class ConnectTypes {
  private ConnectTypes() {}

  static ObjectNode of(Schema schema, int depth) {
    if (depth > Limits.NESTING) {
      throw new BadRecordException(
          "The record's Avro schema contains itself, or is nested deeper than "
              + Limits.NESTING
              + " levels.");
    }
    Schema type = valueOf(schema);
    ObjectNode json = Json.MAPPER.createObjectNode().put("optional", schema.isNullable());
    switch (type.getType()) {
      case RECORD -> {
        ArrayNode fields =
            json.put("type", "struct").put("name", type.getFullName()).putArray("fields");
        for (Schema.Field field : type.getFields()) {
          ObjectNode member = of(field.schema(), depth + 1).put("field", field.name());
          byte[] encoded = FieldDefault.encoded(field);
          if (encoded != null) {
            member.putRawValue(
                "default", new RawValue(AvroReader.jsonOf(valueOf(field.schema()), encoded)));
          }
          fields.add(member);
        }
      }
      case ARRAY -> {
        if (isMap(type)) {
          json.put("type", "map")
              .set("keys", of(type.getElementType().getFields().get(0).schema(), depth + 1));
          json.set("values", of(type.getElementType().getFields().get(1).schema(), depth + 1));
        } else {
          json.put("type", "array").set("items", of(type.getElementType(), depth + 1));
        }
      }
      case MAP -> {
        json.put("type", "map").putObject("keys").put("type", "string");
        json.set("values", of(type.getValueType(), depth + 1));
      }
      case INT -> json.put("type", "int32");
      case LONG -> json.put("type", "int64");
      case FIXED, BYTES -> json.put("type", "bytes");
      case ENUM, STRING, NULL -> json.put("type", "string");
      default -> json.put("type", type.getType().getName());
    }
    Optional.ofNullable(type.getProp("connect.name"))
        .or(() -> Optional.ofNullable(logicalName(type)))
        .ifPresent(name -> json.put("name", name));
    if (type.getObjectProp("connect.parameters") != null) {
      json.set("parameters", Json.MAPPER.valueToTree(type.getObjectProp("connect.parameters")));
    } else if ("decimal".equals(type.getProp("logicalType"))) {
      json.putObject("parameters")
          .put(Decimal.SCALE_FIELD, Objects.toString(type.getObjectProp("scale"), "0"))
          .put("connect.decimal.precision", Objects.toString(type.getObjectProp("precision"), ""));
    }
    return json;
  }

  /** The one branch of a union that is not null. */
  static Schema valueOf(Schema schema) {
    if (!schema.isUnion()) {
      return schema;
    }
    List<Schema> values =
        schema.getTypes().stream().filter(branch -> branch.getType() != Schema.Type.NULL).toList();
    if (values.size() != 1) {
      throw new BadRecordException(
          "The record's Avro schema has a union of several types, which no column can hold and"
              + " Debezium does not write.");
    }
    return values.get(0);
  }

  /** Avro's maps have strings as keys, so the converters write any other as an array of entries. */
  public static boolean isMap(Schema array) {
    Schema entry = array.getElementType();
    return entry.getType() == Schema.Type.RECORD
        && entry.getFields().size() == 2
        && (entry.getName().equals("MapEntry")
            || "MapEntry".equals(entry.getProp("connect.internal.type")));
  }

  private static @Nullable String logicalName(Schema type) {
    return switch (Objects.requireNonNullElse(type.getProp("logicalType"), "")) {
      case "decimal" -> Decimal.LOGICAL_NAME;
      case "date" -> Date.LOGICAL_NAME;
      case "time-millis" -> org.apache.kafka.connect.data.Time.LOGICAL_NAME;
      case "time-micros" -> MicroTime.SCHEMA_NAME;
      case "timestamp-millis", "local-timestamp-millis" ->
          org.apache.kafka.connect.data.Timestamp.LOGICAL_NAME;
      case "timestamp-micros", "local-timestamp-micros" -> MicroTimestamp.SCHEMA_NAME;
      default -> null;
    };
  }
}
