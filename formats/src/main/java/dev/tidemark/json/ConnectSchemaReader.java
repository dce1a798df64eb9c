package dev.tidemark.json;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.change.ConnectSchemaWriter;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.SourceType.Quirk;
import dev.tidemark.event.SourceType.Wire;
import io.debezium.data.Bits;
import io.debezium.data.VariableScaleDecimal;
import io.debezium.time.IsoDate;
import io.debezium.time.IsoTime;
import io.debezium.time.IsoTimestamp;
import io.debezium.time.MicroTime;
import io.debezium.time.MicroTimestamp;
import io.debezium.time.NanoTime;
import io.debezium.time.NanoTimestamp;
import io.debezium.time.ZonedTimestamp;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.kafka.connect.data.Decimal;
import org.jspecify.annotations.Nullable;

/**
 * Reads the schema that Kafka's JsonConverter writes. docs/reference/events.md lists the mapping.
 */
public final class ConnectSchemaReader {
  private static final int MILLI = 1_000_000;
  private static final int MICRO = 1_000;
  private static final int WIDEST_DECIMAL = 38;

  /** The sources whose timestamps can be finer than Iceberg's microseconds. */
  private static final Pattern FINE_CLOCKS =
      Pattern.compile("io\\.debezium\\.connector\\.(sqlserver|oracle|db2)\\.(Source|Data)");

  private static final Pattern FLATTENED_SQL_SERVER =
      Pattern.compile("\"__(source_)?(commit|change)_lsn\"");

  /** No bit string is padded beyond this. An unbounded one declares the largest int. */
  private static final int LONGEST_BITS = 1 << 20;

  private final JsonTape json;
  private final boolean fineClocks;
  private final boolean sqlServer;
  private final boolean envelope;

  private ConnectSchemaReader(JsonTape json, int schema) {
    this.json = json;
    Matcher source = FINE_CLOCKS.matcher(json.text(schema));
    this.fineClocks = source.find();
    this.sqlServer =
        fineClocks
            ? source.group(1).equals("sqlserver")
            : FLATTENED_SQL_SERVER.matcher(json.text(schema)).find();
    int fields = json.member(schema, "fields");
    boolean hasAfter = false;
    for (int field = json.first(fields);
        json.kind(fields) == JsonTape.ARRAY && field < json.next(fields);
        field = json.next(field)) {
      hasAfter |= text(field, "field").equals("after") && text(field, "type").equals("struct");
    }
    this.envelope = hasAfter;
  }

  public static SourceType read(byte[] schema) {
    // The fields' defaults stay on this tape.
    JsonTape json = new JsonTape();
    return new ConnectSchemaReader(json, json.parse(schema)).type(JsonTape.ROOT);
  }

  private SourceType type(int schema) {
    SourceType logical = logical(text(schema, "name"), json.member(schema, "parameters"));
    if (logical != null) {
      return logical;
    }
    if (text(json.member(schema, "parameters"), ConnectSchemaWriter.UNTYPED).equals("true")) {
      return SourceType.BARE;
    }
    return switch (text(schema, "type")) {
      case "boolean" -> SourceType.of(Wire.BOOLEAN, Types.BooleanType.get());
      case "int8", "int16", "int32" -> SourceType.of(Wire.WHOLE, Types.IntegerType.get());
      case "int64" ->
          SourceType.of(Wire.WHOLE, Types.LongType.get())
              .with(isUnsigned(schema) ? Quirk.UNSIGNED : Quirk.NONE);
      case "float", "float32" -> SourceType.of(Wire.FLOAT, Types.FloatType.get());
      case "double", "float64" -> SourceType.of(Wire.DOUBLE, Types.DoubleType.get());
      case "string" ->
          new SourceType(
              Wire.TEXT,
              new ColumnType(Types.StringType.get(), isMasked(schema) ? Form.MASKED : Form.PLAIN),
              0,
              List.of());
      case "bytes" -> SourceType.of(Wire.BYTES, Types.BinaryType.get());
      case "array" -> list(type(json.member(schema, "items")));
      case "map" -> map(type(json.member(schema, "keys")), type(json.member(schema, "values")));
      case "struct" -> struct(json.member(schema, "fields"));
      default ->
          throw new BadRecordException("The record's schema names no type that Kafka Connect has.");
    };
  }

  /** The connector names the database's type only under {@code column.propagate.source.type}. */
  private boolean isUnsigned(int schema) {
    String type =
        text(json.member(schema, "parameters"), "__debezium.source.column.type")
            .toUpperCase(Locale.ROOT);
    return type.contains("UNSIGNED") || type.equals("SERIAL");
  }

  /** The connector's {@code column.mask} and {@code column.truncate} settings leave these marks. */
  private boolean isMasked(int schema) {
    int parameters = json.member(schema, "parameters");
    return text(parameters, "masked").equals("true")
        || !text(parameters, "truncateLength").isEmpty();
  }

  private SourceType bits(int parameters) {
    String declared = text(parameters, Bits.LENGTH_FIELD);
    int length = declared.matches("\\d{1,9}") ? Integer.parseInt(declared) : 0;
    return new SourceType(
        Wire.BYTES,
        new ColumnType(Types.BinaryType.get(), Form.BITS),
        length > LONGEST_BITS ? 0 : (length + 7) / 8,
        List.of(),
        Quirk.BITS);
  }

  private @Nullable SourceType logical(String name, int parameters) {
    return switch (name) {
      case Bits.LOGICAL_NAME -> bits(parameters);
      case Decimal.LOGICAL_NAME -> decimal(parameters);
      case VariableScaleDecimal.LOGICAL_NAME ->
          SourceType.of(Wire.VARIABLE_DECIMAL, Types.StringType.get());
      case io.debezium.time.Date.SCHEMA_NAME,
          org.apache.kafka.connect.data.Date.LOGICAL_NAME,
          IsoDate.SCHEMA_NAME ->
          SourceType.of(Wire.DATE, Types.DateType.get());
      case io.debezium.time.Time.SCHEMA_NAME, org.apache.kafka.connect.data.Time.LOGICAL_NAME ->
          time(MILLI);
      case MicroTime.SCHEMA_NAME, IsoTime.SCHEMA_NAME -> time(MICRO);
      case NanoTime.SCHEMA_NAME -> time(1);
      case io.debezium.time.Timestamp.SCHEMA_NAME,
          org.apache.kafka.connect.data.Timestamp.LOGICAL_NAME ->
          timestamp(Types.TimestampType.withoutZone(), MILLI);
      case MicroTimestamp.SCHEMA_NAME -> timestamp(Types.TimestampType.withoutZone(), MICRO);
      case IsoTimestamp.SCHEMA_NAME ->
          new SourceType(
              Wire.TIMESTAMP,
              fineClocks || sqlServer
                  ? ColumnType.TIMESTAMP_TEXT
                  : ColumnType.of(Types.TimestampType.withoutZone()),
              MICRO,
              List.of(),
              Quirk.ISO);
      // A flattened event does not say which database it is from, so it may have finer digits.
      case NanoTimestamp.SCHEMA_NAME ->
          timestamp(
                  fineClocks || !envelope
                      ? Types.StringType.get()
                      : Types.TimestampType.withoutZone(),
                  1)
              .with(sqlServer ? Quirk.HUNDREDS : Quirk.NONE);
      case ZonedTimestamp.SCHEMA_NAME ->
          timestamp(fineClocks ? Types.StringType.get() : Types.TimestampType.withZone(), MICRO)
              .with(Quirk.ZONED);
      default -> null;
    };
  }

  private SourceType decimal(int parameters) {
    try {
      int scale = Integer.parseInt(text(parameters, Decimal.SCALE_FIELD));
      String declared = text(parameters, "connect.decimal.precision");
      int precision =
          Math.max(scale, declared.isEmpty() ? WIDEST_DECIMAL : Integer.parseInt(declared));
      boolean fits = scale >= 0 && precision > 0 && precision <= WIDEST_DECIMAL;
      return new SourceType(
          Wire.DECIMAL,
          ColumnType.of(fits ? Types.DecimalType.of(precision, scale) : Types.StringType.get()),
          scale,
          List.of());
    } catch (NumberFormatException e) {
      throw new BadRecordException(
          "The record's schema has a decimal without a valid scale and precision.");
    }
  }

  private static SourceType time(int unitNanos) {
    return new SourceType(
        Wire.TIME,
        new ColumnType(Types.StringType.get(), unitNanos == MILLI ? Form.TIME_MILLIS : Form.TIME),
        unitNanos,
        List.of());
  }

  private static SourceType timestamp(Type type, int unitNanos) {
    return new SourceType(Wire.TIMESTAMP, ColumnType.of(type), unitNanos, List.of());
  }

  private static SourceType list(SourceType element) {
    return new SourceType(
        Wire.LIST,
        ColumnType.of(Types.ListType.ofOptional(0, element.column().type())),
        0,
        List.of(new SourceType.Field("element", element)));
  }

  private static SourceType map(SourceType key, SourceType value) {
    return new SourceType(
        Wire.MAP,
        ColumnType.of(Types.MapType.ofOptional(0, 1, key.column().type(), value.column().type())),
        0,
        List.of(new SourceType.Field("key", key), new SourceType.Field("value", value)));
  }

  private SourceType struct(int list) {
    if (json.kind(list) != JsonTape.ARRAY || json.size(list) > Limits.COLUMNS) {
      throw new BadRecordException(
          "The record's schema has a struct without a list of at most "
              + Limits.COLUMNS
              + " fields.");
    }
    List<SourceType.Field> fields = new ArrayList<>();
    List<NestedField> columns = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (int field = json.first(list); field < json.next(list); field = json.next(field)) {
      String name = text(field, "field");
      if (name.isBlank() || !names.add(name)) {
        throw new BadRecordException(
            "The record's schema has a field whose name is missing or repeated.");
      }
      SourceType type = type(field);
      int given = json.member(field, "default");
      fields.add(
          new SourceType.Field(
              name,
              type,
              json.isNull(given) ? null : json.text(given),
              json.isNull(given) ? null : new Image(json, given, type),
              json.kind(json.member(field, "optional")) == JsonTape.FALSE));
      columns.add(
          NestedField.optional(
              columns.size(),
              name,
              type.column().type(),
              type.column().form() == Form.UNTYPED ? null : type.column().form().comment()));
    }
    // Parquet cannot hold a struct without fields.
    return new SourceType(
        Wire.STRUCT,
        ColumnType.of(columns.isEmpty() ? Types.StringType.get() : Types.StructType.of(columns)),
        0,
        fields);
  }

  private String text(int object, String name) {
    int value = json.member(object, name);
    return json.isNull(value) ? "" : json.text(value);
  }
}
