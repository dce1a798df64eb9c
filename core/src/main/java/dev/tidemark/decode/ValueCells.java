package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.Cells;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.decode.SourceType.Quirk;
import dev.tidemark.decode.SourceType.Wire;
import dev.tidemark.decode.json.JsonTape;
import dev.tidemark.table.ColumnHash;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Locale;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/** Writes a JSON value as a cell of a given column, exactly or not at all. */
final class ValueCells {
  private ValueCells() {}

  /** Throws {@link BadRecordException}, which names the column and never the value. */
  static void write(
      ByteWriter out, JsonTape json, int value, SourceType source, String name, ColumnType column) {
    try {
      write(out, json, value, source, column);
    } catch (BadRecordException e) {
      throw new BadRecordException("In the column " + name + ", " + e.getMessage());
    } catch (ArithmeticException | IllegalArgumentException | DateTimeException e) {
      throw new BadRecordException(
          "The value of the column "
              + name
              + " is not valid, or not exact, as "
              + column.type()
              + ".");
    }
  }

  private static void write(
      ByteWriter out, JsonTape json, int value, SourceType source, ColumnType column) {
    if (json.isNull(value)) {
      out.writeByte(Cells.NULL);
      return;
    }
    require(source.allows(json.kind(value)) && column.form() != Form.UNTYPED);
    switch (column.type().typeId()) {
      case STRING -> writeText(out, json, value, source, column.form());
      case INTEGER -> Cells.writeWhole(out, within32Bits(whole(json, value, source)));
      case LONG -> Cells.writeWhole(out, whole(json, value, source));
      case DOUBLE -> Cells.writeReal(out, EventNumbers.real(json, value, source, column));
      case FLOAT -> Cells.writeReal(out, EventNumbers.real(json, value, source, column));
      case TIMESTAMP -> Cells.writeWhole(out, micros(json, value, source, column.form()));
      case DATE -> Cells.writeWhole(out, within32Bits(days(json, value, source)));
      case DECIMAL -> Cells.writeBlock(out, EventNumbers.unscaled(json, value, source, column));
      case BOOLEAN -> out.writeByte(truth(json, value));
      case BINARY -> Cells.writeBlock(out, bytes(json, value, source, column.form()));
      case LIST -> Cells.writeBlock(out, list(json, value, source, column.type().asListType()));
      case MAP -> Cells.writeBlock(out, map(json, value, source, column.type().asMapType()));
      case STRUCT ->
          Cells.writeBlock(out, struct(json, value, source, column.type().asStructType()));
      default ->
          throw new BadRecordException(
              "the table's type cannot be written exactly. Make it a string.");
    }
  }

  /** The text of which a hashed column holds the hash. */
  static String textToHash(JsonTape json, int value, SourceType source, String name) {
    try {
      return ColumnHash.isMarked(json.text(value))
          ? json.text(value)
          : text(json, value, source, Form.PLAIN);
    } catch (ArithmeticException | IllegalArgumentException | DateTimeException e) {
      throw new BadRecordException(
          "The value of the column " + name + " is not what its schema says.");
    }
  }

  private static long within32Bits(long value) {
    require((int) value == value);
    return value;
  }

  private static long whole(JsonTape json, int value, SourceType source) {
    if (source.quirk() == Quirk.UNSIGNED && EventNumbers.whole(json, value) < 0) {
      throw new BadRecordException(
          "an unsigned number is too large for a long. Mirror into a new table, with a"
              + " --column-type of decimal(20,0) for it.");
    }
    return source.wire() == Wire.DECIMAL
        ? EventNumbers.decimal(json, value, source).longValueExact()
        : EventNumbers.whole(json, value);
  }

  private static long days(JsonTape json, int value, SourceType source) {
    require(source.wire() != Wire.TIMESTAMP && source.wire() != Wire.TIME);
    return json.kind(value) == JsonTape.INTEGER
        ? Times.days(json.toLong(value))
        : Times.days(json.text(value));
  }

  private static long micros(JsonTape json, int value, SourceType source, Form form) {
    if (json.kind(value) != JsonTape.INTEGER) {
      return Times.micros(json.text(value));
    }
    int unitNanos =
        switch (source.wire()) {
          case TIMESTAMP -> source.scale();
          case DATE -> 1_000_000_000;
          default ->
              switch (form) {
                case SECONDS -> 1_000_000_000;
                case MILLIS -> 1_000_000;
                case MICROS -> 1_000;
                case NANOS -> 1;
                default -> 0;
              };
        };
    return Times.micros(
        source.wire() == Wire.DATE
            ? Math.multiplyExact(Times.days(json.toLong(value)), 86_400L)
            : json.toLong(value),
        unitNanos,
        source.quirk());
  }

  private static int truth(JsonTape json, int value) {
    return switch (json.text(value).toLowerCase(Locale.ROOT)) {
      case "true", "1" -> Cells.TRUE;
      case "false", "0" -> Cells.FALSE;
      default -> throw new IllegalArgumentException("Not a boolean");
    };
  }

  private static byte[] bytes(JsonTape json, int value, SourceType source, Form form) {
    require(json.kind(value) == JsonTape.STRING);
    byte[] sent = Base64.getDecoder().decode(json.utf8(value));
    if (!form.isBits() || (source.quirk() != Quirk.BITS && source.wire() != Wire.ANY)) {
      return sent;
    }
    // PostgreSQL's connector leaves out the highest bytes while they are zero.
    byte[] turned = new byte[Math.max(sent.length, source.scale())];
    for (int i = 0; i < sent.length; i++) {
      turned[turned.length - 1 - i] = sent[i];
    }
    return turned;
  }

  private static void writeText(
      ByteWriter out, JsonTape json, int value, SourceType source, Form form) {
    boolean asSent =
        form == Form.PLAIN && (source.wire() == Wire.TEXT || source.wire() == Wire.ANY);
    if (asSent && json.isPlainString(value)) {
      Cells.writeBlock(out, json.bytes(), json.start(value), json.end(value));
    } else {
      Cells.writeBlock(out, text(json, value, source, form).getBytes(UTF_8));
    }
  }

  private static String text(JsonTape json, int value, SourceType source, Form form) {
    boolean count = json.kind(value) == JsonTape.INTEGER;
    Wire wire = source.wire();
    if (wire == Wire.TIME || form == Form.TIME || form == Form.TIME_MILLIS) {
      long unitNanos = wire == Wire.TIME ? source.scale() : form == Form.TIME ? 1_000 : 1_000_000;
      return count
          ? Times.timeText(Math.multiplyExact(json.toLong(value), unitNanos))
          : Times.timeText(json.text(value));
    }
    if (wire == Wire.BYTES || (wire == Wire.ANY && form.isHex())) {
      return HexFormat.of().formatHex(bytes(json, value, source, form));
    }
    if (wire == Wire.VARIABLE_DECIMAL
        || source.quirk() == Quirk.UNSIGNED
        || (wire == Wire.DECIMAL && !json.isNumber(value))
        || (wire == Wire.ANY && EventNumbers.isVariableScale(json, value))) {
      return EventNumbers.decimal(json, value, source).toPlainString();
    }
    if (form == Form.TIMESTAMP_TEXT && !count && source.isTimestampText()) {
      return Times.timestampText(json.text(value)) + (source.quirk() == Quirk.ZONED ? "Z" : "");
    }
    if (count && wire == Wire.DATE) {
      return LocalDate.ofEpochDay(Times.days(json.toLong(value))).toString();
    }
    return count && wire == Wire.TIMESTAMP
        ? Times.timestampText(json.toLong(value), source.scale(), source.quirk())
        : json.text(value);
  }

  private static byte[] list(JsonTape json, int list, SourceType source, Types.ListType type) {
    require(json.kind(list) == JsonTape.ARRAY);
    ByteWriter out = new ByteWriter();
    for (int element = json.first(list); element < json.next(list); element = json.next(element)) {
      writeChild(out, json, element, source.child(0), type.fields().get(0));
    }
    return out.toBytes();
  }

  /** JsonConverter writes a map with string keys as an object, and any other as a list of pairs. */
  private static byte[] map(JsonTape json, int map, SourceType source, Types.MapType type) {
    boolean object = json.kind(map) == JsonTape.OBJECT;
    require(object || json.kind(map) == JsonTape.ARRAY);
    ByteWriter out = new ByteWriter();
    for (int entry = json.first(map);
        entry < json.next(map);
        entry = object ? json.nextName(entry) : json.next(entry)) {
      require(object || (json.kind(entry) == JsonTape.ARRAY && json.size(entry) == 2));
      int key = object ? entry : json.first(entry);
      writeChild(out, json, key, source.child(0), type.fields().get(0));
      writeChild(out, json, json.next(key), source.child(1), type.fields().get(1));
    }
    return out.toBytes();
  }

  private static byte[] struct(
      JsonTape json, int struct, SourceType source, Types.StructType type) {
    require(json.kind(struct) == JsonTape.OBJECT);
    ByteWriter out = new ByteWriter();
    int found = 0;
    for (NestedField field : type.fields()) {
      int member = json.member(struct, field.name());
      found += member == JsonTape.MISSING ? 0 : 1;
      out.writeUnsigned(field.fieldId());
      writeChild(out, json, member, source.field(field.name()), field);
    }
    require(found == json.size(struct));
    return out.toBytes();
  }

  private static void writeChild(
      ByteWriter out, JsonTape json, int value, SourceType source, NestedField field) {
    require(field.isOptional() || !json.isNull(value));
    write(out, json, value, source, ColumnType.of(field));
  }

  private static void require(boolean fits) {
    if (!fits) {
      throw new IllegalArgumentException("The value has another shape than its column");
    }
  }
}
