package dev.tidemark.event;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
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
public record SourceType(Wire wire, ColumnType column, int scale, List<Field> fields, Quirk quirk) {
  /** An event without a schema says nothing about its values. */
  public static final SourceType BARE =
      new SourceType(Wire.ANY, new ColumnType(Types.StringType.get(), Form.UNTYPED), 0, List.of());

  public enum Wire {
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
  public enum Quirk {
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
    ZONED,
    /** A list, map or struct whose parts a column of text spells as a table shows them. */
    SHOWN
  }

  /**
   * Debezium fills in a column's default where the database logged no value.
   *
   * @param defaultValue its text
   * @param typedDefault the same default, as an event would hold it
   */
  public record Field(
      String name,
      SourceType type,
      @Nullable String defaultValue,
      @Nullable Image typedDefault,
      boolean required) {
    public Field(String name, SourceType type) {
      this(name, type, null, null, false);
    }

    public boolean hasDefault() {
      return defaultValue != null;
    }
  }

  public SourceType(Wire wire, ColumnType column, int scale, List<Field> fields) {
    this(wire, column, scale, fields, Quirk.NONE);
  }

  public SourceType with(Quirk other) {
    return new SourceType(wire, column, scale, fields, other);
  }

  public SourceType withFields(List<Field> others) {
    return new SourceType(wire, column, scale, others, quirk);
  }

  public static SourceType of(Wire wire, Type type) {
    return new SourceType(wire, ColumnType.of(type), 0, List.of());
  }

  public boolean isTimestampText() {
    return quirk == Quirk.ISO || quirk == Quirk.ZONED;
  }

  public SourceType field(String name) {
    return fields.stream()
        .filter(field -> field.name().equals(name))
        .map(Field::type)
        .findFirst()
        .orElse(BARE);
  }

  public SourceType child(int index) {
    return index < fields.size() ? fields.get(index).type() : BARE;
  }

  /** Whether a value of this kind is what the schema promised. */
  public boolean allows(int kind) {
    boolean number = kind == ValueTape.INTEGER || kind == ValueTape.FRACTION;
    return switch (wire) {
      case ANY -> true;
      case BOOLEAN -> kind == ValueTape.TRUE || kind == ValueTape.FALSE;
      case WHOLE -> kind == ValueTape.INTEGER;
      case FLOAT, DOUBLE, DECIMAL -> number || kind == ValueTape.STRING;
      case TEXT, BYTES -> kind == ValueTape.STRING;
      case DATE, TIME, TIMESTAMP -> kind == ValueTape.INTEGER || kind == ValueTape.STRING;
      case LIST -> kind == ValueTape.ARRAY;
      case MAP -> kind == ValueTape.ARRAY || kind == ValueTape.OBJECT;
      case STRUCT, VARIABLE_DECIMAL -> kind == ValueTape.OBJECT;
    };
  }
}
