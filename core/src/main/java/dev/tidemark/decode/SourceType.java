package dev.tidemark.decode;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.decode.json.JsonTape;
import java.util.List;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * How a value is written in an event, and the column that holds it exactly.
 *
 * @param scale a decimal's scale, the nanoseconds in one unit of a time or timestamp, or the bytes
 *     of a bit string
 * @param fields a struct's fields, a list's element, or a map's key and value
 */
record SourceType(Wire wire, ColumnType column, int scale, List<Field> fields, Quirk quirk) {
  /** An event without a schema says nothing about its values. */
  static final SourceType BARE =
      new SourceType(Wire.ANY, new ColumnType(Types.StringType.get(), Form.UNTYPED), 0, List.of());

  enum Wire {
    ANY,
    BOOLEAN,
    WHOLE,
    FLOAT,
    DOUBLE,
    TEXT,
    BYTES,
    DECIMAL,
    VARIABLE_DECIMAL,
    DATE,
    TIME,
    TIMESTAMP,
    LIST,
    MAP,
    STRUCT
  }

  /** How a value differs from what its plain type suggests. */
  enum Quirk {
    NONE,
    /** A long whose highest bit is no sign. */
    UNSIGNED,
    /** Bytes of a bit string, the lowest first. */
    BITS,
    /** SQL Server's timestamps, whose nanoseconds are a multiple of 100 unless they overflowed. */
    HUNDREDS,
    /** A timestamp that is sent as text with up to nine digits, and whose zone means nothing. */
    ISO,
    /** The same, of an instant. */
    ZONED
  }

  /**
   * Debezium fills in a column's default where the database logged no value.
   *
   * @param defaultJson the same default, as the event would spell it
   */
  record Field(
      String name,
      SourceType type,
      @Nullable String defaultValue,
      @Nullable String defaultJson,
      boolean required) {
    Field(String name, SourceType type) {
      this(name, type, null, null, false);
    }

    boolean hasDefault() {
      return defaultValue != null;
    }
  }

  SourceType(Wire wire, ColumnType column, int scale, List<Field> fields) {
    this(wire, column, scale, fields, Quirk.NONE);
  }

  SourceType with(Quirk other) {
    return new SourceType(wire, column, scale, fields, other);
  }

  static SourceType of(Wire wire, Type type) {
    return new SourceType(wire, ColumnType.of(type), 0, List.of());
  }

  boolean isTimestampText() {
    return quirk == Quirk.ISO || quirk == Quirk.ZONED;
  }

  SourceType field(String name) {
    return fields.stream()
        .filter(field -> field.name().equals(name))
        .map(Field::type)
        .findFirst()
        .orElse(BARE);
  }

  SourceType child(int index) {
    return index < fields.size() ? fields.get(index).type() : BARE;
  }

  /** Whether JSON of this kind is what the schema promised. */
  boolean allows(int kind) {
    boolean number = kind == JsonTape.INTEGER || kind == JsonTape.FRACTION;
    return switch (wire) {
      case ANY -> true;
      case BOOLEAN -> kind == JsonTape.TRUE || kind == JsonTape.FALSE;
      case WHOLE -> kind == JsonTape.INTEGER;
      case FLOAT, DOUBLE, DECIMAL -> number || kind == JsonTape.STRING;
      case TEXT, BYTES -> kind == JsonTape.STRING;
      case DATE, TIME, TIMESTAMP -> kind == JsonTape.INTEGER || kind == JsonTape.STRING;
      case LIST -> kind == JsonTape.ARRAY;
      case MAP -> kind == JsonTape.ARRAY || kind == JsonTape.OBJECT;
      case STRUCT, VARIABLE_DECIMAL -> kind == JsonTape.OBJECT;
    };
  }
}
