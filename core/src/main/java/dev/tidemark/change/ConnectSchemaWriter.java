package dev.tidemark.change;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.debezium.data.Envelope.FieldName;
import io.debezium.time.Date;
import io.debezium.time.MicroTime;
import io.debezium.time.MicroTimestamp;
import io.debezium.time.ZonedTimestamp;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.json.JsonConverter;

/** Kafka Connect's schemas for the events that Tidemark makes itself. */
public final class ConnectSchemaWriter {
  /** The parameter of a string column that has held only nulls. */
  public static final String UNTYPED = "tidemark.untyped";

  private static final JsonConverter CONVERTER = new JsonConverter(false);

  static {
    CONVERTER.configure(Map.of(), false);
  }

  private ConnectSchemaWriter() {}

  public static String json(Schema schema) {
    return CONVERTER.asJsonSchema(schema).toString();
  }

  public static ObjectNode key(List<NestedField> key) {
    return CONVERTER.asJsonSchema(struct(key).name("tidemark.file.Key").build());
  }

  public static ObjectNode envelope(List<NestedField> columns) {
    Schema row = struct(columns).name("tidemark.file.Value").optional().build();
    SchemaBuilder source =
        SchemaBuilder.struct()
            .name("tidemark.file.Source")
            .field("connector", Schema.OPTIONAL_STRING_SCHEMA)
            .field(FieldName.TIMESTAMP, Schema.OPTIONAL_INT64_SCHEMA)
            .field(FieldName.TIMESTAMP_US, Schema.OPTIONAL_INT64_SCHEMA)
            .field("row", Schema.OPTIONAL_INT64_SCHEMA);
    return CONVERTER.asJsonSchema(
        SchemaBuilder.struct()
            .name("tidemark.file.Envelope")
            .field(FieldName.BEFORE, row)
            .field(FieldName.AFTER, row)
            .field(FieldName.SOURCE, source.optional().build())
            .field(FieldName.OPERATION, Schema.OPTIONAL_STRING_SCHEMA)
            .field(FieldName.TIMESTAMP, Schema.OPTIONAL_INT64_SCHEMA)
            .field(FieldName.TIMESTAMP_US, Schema.OPTIONAL_INT64_SCHEMA)
            .build());
  }

  private static SchemaBuilder struct(List<NestedField> fields) {
    SchemaBuilder struct = SchemaBuilder.struct();
    fields.forEach(field -> struct.field(field.name(), of(field)));
    return struct;
  }

  private static Schema of(NestedField field) {
    Type type = field.type();
    SchemaBuilder schema =
        switch (type.typeId()) {
          case BOOLEAN -> SchemaBuilder.bool();
          case INTEGER -> SchemaBuilder.int32();
          case LONG -> SchemaBuilder.int64();
          case FLOAT -> SchemaBuilder.float32();
          case DOUBLE -> SchemaBuilder.float64();
          case BINARY, FIXED -> SchemaBuilder.bytes();
          case DATE -> Date.builder();
          case TIME -> MicroTime.builder();
          case TIMESTAMP ->
              type.equals(Types.TimestampType.withZone())
                  ? ZonedTimestamp.builder()
                  : MicroTimestamp.builder();
          case DECIMAL -> decimal((Types.DecimalType) type);
          case LIST -> SchemaBuilder.array(of(type.asListType().fields().get(0)));
          case MAP ->
              SchemaBuilder.map(
                  of(type.asMapType().fields().get(0)), of(type.asMapType().fields().get(1)));
          case STRUCT -> struct(type.asStructType().fields());
          default -> text(ColumnType.of(field).form());
        };
    return (field.isOptional() ? schema.optional() : schema).build();
  }

  private static SchemaBuilder text(ColumnType.Form form) {
    return switch (form) {
      case TIME, TIME_MILLIS -> MicroTime.builder();
      case HEX, HEX_BITS -> SchemaBuilder.bytes();
      case UNTYPED -> SchemaBuilder.string().parameter(UNTYPED, "true");
      default -> SchemaBuilder.string();
    };
  }

  private static SchemaBuilder decimal(Types.DecimalType type) {
    return Decimal.builder(type.scale())
        .parameter("connect.decimal.precision", Integer.toString(type.precision()));
  }
}
