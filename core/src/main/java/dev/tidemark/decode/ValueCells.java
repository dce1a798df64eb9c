package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.util.RawValue;
import dev.tidemark.change.Cells;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Json;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.SourceType.Quirk;
import dev.tidemark.event.SourceType.Wire;
import dev.tidemark.event.ValueTape;
import dev.tidemark.table.ColumnHash;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Writes an event's value as a cell of a given column, exactly or not at all. */
final class ValueCells {
  private ValueCells() {}

  /** Throws {@link BadRecordException}, which names the column and never the value. */
  static void write(
      ByteWriter out,
      ValueTape tape,
      int value,
      SourceType source,
      String name,
      ColumnType column) {
    try {
      write(out, tape, value, source, column);
    } catch (BadRecordException e) {
      throw new BadRecordException("In the column " + name + ", " + e.getMessage()).ofValue(name);
    } catch (ArithmeticException | IllegalArgumentException | DateTimeException e) {
      throw new BadRecordException(
              "The value of the column "
                  + name
                  + " is not valid, or not exact, as "
                  + column.type()
                  + ".")
          .ofValue(name);
    }
  }

  private static void write(
      ByteWriter out, ValueTape tape, int value, SourceType source, ColumnType column) {
    if (tape.isNull(value)) {
      out.writeByte(Cells.NULL);
      return;
    }
    if (tape.isUnfit(value)) {
      require(column.type().typeId() == Type.TypeID.STRING);
      Cells.writeBlock(out, tape.utf8(value));
      return;
    }
    require(source.allows(tape.kind(value)) && column.form() != Form.UNTYPED);
    switch (column.type().typeId()) {
      case STRING -> writeText(out, tape, value, source, column.form());
      case INTEGER -> Cells.writeWhole(out, within32Bits(whole(tape, value, source)));
      case LONG -> Cells.writeWhole(out, whole(tape, value, source));
      case DOUBLE -> Cells.writeReal(out, EventNumbers.real(tape, value, source, column));
      case FLOAT -> Cells.writeReal(out, EventNumbers.real(tape, value, source, column));
      case TIMESTAMP -> Cells.writeWhole(out, micros(tape, value, source, column.form()));
      case DATE -> Cells.writeWhole(out, within32Bits(days(tape, value, source)));
      case DECIMAL -> Cells.writeBlock(out, EventNumbers.unscaled(tape, value, source, column));
      case BOOLEAN -> out.writeByte(truth(tape, value));
      case BINARY -> Cells.writeBlock(out, bytes(tape, value, source, column.form()));
      case LIST -> Cells.writeBlock(out, list(tape, value, source, column.type().asListType()));
      case MAP -> Cells.writeBlock(out, map(tape, value, source, column.type().asMapType()));
      case STRUCT ->
          Cells.writeBlock(out, struct(tape, value, source, column.type().asStructType()));
      default ->
          throw new BadRecordException(
              "the table's type cannot be written exactly. Make it a string.");
    }
  }

  /** The text of which a hashed column holds the hash. */
  static String textToHash(ValueTape tape, int value, SourceType source, String name) {
    try {
      return tape.isUnfit(value) || ColumnHash.isMarked(tape.text(value))
          ? tape.text(value)
          : text(tape, value, source, Form.PLAIN);
    } catch (ArithmeticException | IllegalArgumentException | DateTimeException e) {
      throw new BadRecordException(
          "The value of the column " + name + " is not what its schema says.");
    }
  }

  private static long within32Bits(long value) {
    require((int) value == value);
    return value;
  }

  private static long whole(ValueTape tape, int value, SourceType source) {
    if (source.quirk() == Quirk.UNSIGNED && EventNumbers.whole(tape, value) < 0) {
      throw new BadRecordException(
          "an unsigned number is too large for a long. Mirror into a new table, with a"
              + " --column-type of decimal(20,0) for it.");
    }
    return source.wire() == Wire.DECIMAL
        ? EventNumbers.decimal(tape, value, source).longValueExact()
        : EventNumbers.whole(tape, value);
  }

  private static long days(ValueTape tape, int value, SourceType source) {
    require(source.wire() != Wire.TIMESTAMP && source.wire() != Wire.TIME);
    return tape.kind(value) == ValueTape.INTEGER
        ? Times.days(tape.toLong(value))
        : Times.days(tape.text(value));
  }

  private static long micros(ValueTape tape, int value, SourceType source, Form form) {
    if (tape.kind(value) != ValueTape.INTEGER) {
      return Times.micros(tape.text(value));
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
            ? Math.multiplyExact(Times.days(tape.toLong(value)), 86_400L)
            : tape.toLong(value),
        unitNanos,
        source.quirk());
  }

  private static int truth(ValueTape tape, int value) {
    return switch (tape.text(value).toLowerCase(Locale.ROOT)) {
      case "true", "1" -> Cells.TRUE;
      case "false", "0" -> Cells.FALSE;
      default -> throw new IllegalArgumentException("Not a boolean");
    };
  }

  private static byte[] bytes(ValueTape tape, int value, SourceType source, Form form) {
    require(tape.kind(value) == ValueTape.STRING);
    byte[] sent = tape.toBytes(value);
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
      ByteWriter out, ValueTape tape, int value, SourceType source, Form form) {
    boolean asSent =
        form == Form.PLAIN && (source.wire() == Wire.TEXT || source.wire() == Wire.ANY);
    if (asSent && tape.isPlainString(value)) {
      Cells.writeBlock(out, tape.bytes(), tape.start(value), tape.end(value));
    } else if (source.quirk() == Quirk.SHOWN) {
      Cells.writeBlock(out, Json.write(requireNonNull(shown(tape, value, source))).getBytes(UTF_8));
    } else {
      Cells.writeBlock(out, text(tape, value, source, form).getBytes(UTF_8));
    }
  }

  /** As {@code alter} spells a stored value: with dates for counts, and digits for base64. */
  private static @Nullable Object shown(ValueTape tape, int value, SourceType source) {
    if (tape.isNull(value)) {
      return null;
    }
    return switch (source.wire()) {
      case LIST -> {
        List<@Nullable Object> list = new ArrayList<>();
        for (int at = tape.first(value); at < tape.next(value); at = tape.next(at)) {
          list.add(shown(tape, at, source.child(0)));
        }
        yield list;
      }
      case STRUCT -> {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (SourceType.Field field : source.fields()) {
          fields.put(field.name(), shown(tape, tape.member(value, field.name()), field.type()));
        }
        yield fields;
      }
      case MAP, BOOLEAN, WHOLE, FLOAT, DOUBLE -> new RawValue(new String(tape.json(value), UTF_8));
      default -> text(tape, value, source, Form.TIMESTAMP_TEXT);
    };
  }

  private static String text(ValueTape tape, int value, SourceType source, Form form) {
    boolean count = tape.kind(value) == ValueTape.INTEGER;
    Wire wire = source.wire();
    if (wire == Wire.TIME || form == Form.TIME || form == Form.TIME_MILLIS) {
      long unitNanos = wire == Wire.TIME ? source.scale() : form == Form.TIME ? 1_000 : 1_000_000;
      return count
          ? Times.timeText(Math.multiplyExact(tape.toLong(value), unitNanos))
          : Times.timeText(tape.text(value));
    }
    if (wire == Wire.BYTES || (wire == Wire.ANY && form.isHex())) {
      return HexFormat.of().formatHex(bytes(tape, value, source, form));
    }
    if (wire == Wire.VARIABLE_DECIMAL
        || source.quirk() == Quirk.UNSIGNED
        || (wire == Wire.DECIMAL && !tape.isNumber(value))
        || (wire == Wire.ANY && EventNumbers.isVariableScale(tape, value))) {
      return EventNumbers.decimal(tape, value, source).toPlainString();
    }
    if (form == Form.TIMESTAMP_TEXT && !count && source.isTimestampText()) {
      return Times.timestampText(tape.text(value)) + (source.quirk() == Quirk.ZONED ? "Z" : "");
    }
    if (count && wire == Wire.DATE) {
      return LocalDate.ofEpochDay(Times.days(tape.toLong(value))).toString();
    }
    return count && wire == Wire.TIMESTAMP
        ? Times.timestampText(tape.toLong(value), source.scale(), source.quirk())
        : tape.text(value);
  }

  private static byte[] list(ValueTape tape, int list, SourceType source, Types.ListType type) {
    require(tape.kind(list) == ValueTape.ARRAY);
    ByteWriter out = new ByteWriter();
    for (int element = tape.first(list); element < tape.next(list); element = tape.next(element)) {
      writeChild(out, tape, element, source.child(0), type.fields().get(0));
    }
    return out.toBytes();
  }

  /** JsonConverter writes a map with string keys as an object, and any other as a list of pairs. */
  private static byte[] map(ValueTape tape, int map, SourceType source, Types.MapType type) {
    boolean object = tape.kind(map) == ValueTape.OBJECT;
    require(object || tape.kind(map) == ValueTape.ARRAY);
    ByteWriter out = new ByteWriter();
    for (int entry = tape.first(map);
        entry < tape.next(map);
        entry = object ? tape.nextName(entry) : tape.next(entry)) {
      require(object || (tape.kind(entry) == ValueTape.ARRAY && tape.size(entry) == 2));
      int key = object ? entry : tape.first(entry);
      writeChild(out, tape, key, source.child(0), type.fields().get(0));
      writeChild(out, tape, tape.next(key), source.child(1), type.fields().get(1));
    }
    return out.toBytes();
  }

  private static byte[] struct(
      ValueTape tape, int struct, SourceType source, Types.StructType type) {
    require(tape.kind(struct) == ValueTape.OBJECT);
    ByteWriter out = new ByteWriter();
    int found = 0;
    for (NestedField field : type.fields()) {
      int member = tape.member(struct, field.name());
      found += member == ValueTape.MISSING ? 0 : 1;
      out.writeUnsigned(field.fieldId());
      writeChild(out, tape, member, source.field(field.name()), field);
    }
    require(found == tape.size(struct));
    return out.toBytes();
  }

  private static void writeChild(
      ByteWriter out, ValueTape tape, int value, SourceType source, NestedField field) {
    require(field.isOptional() || !tape.isNull(value));
    write(out, tape, value, source, ColumnType.of(field));
  }

  private static void require(boolean fits) {
    if (!fits) {
      throw new IllegalArgumentException("The value has another shape than its column");
    }
  }
}
