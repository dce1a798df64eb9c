package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.TypedTape;
import dev.tidemark.event.ValueTape;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.Locale;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Writes a cell as the value that {@code ConnectSchemaWriter} promises for its column. */
final class Values {
  private Values() {}

  static void write(TypedTape out, Column column, Cell cell) {
    try {
      boolean guarded = column.habit() == Column.Habit.GUARDED_FORMULAS && cell.isGuardedFormula();
      write(out, column, column.type(), guarded ? Cell.typed(cell.text().substring(1)) : cell);
    } catch (BadRecordException | ArithmeticException | IllegalArgumentException e) {
      throw new BadRecordException(
          "The value of column "
              + column.name()
              + " does not fit its type, "
              + column.typeName()
              + ".");
    }
  }

  private static void write(TypedTape out, Column column, ColumnType as, Cell cell) {
    Type type = as.type();
    boolean time =
        as.form() == ColumnType.Form.TIME
            || as.form() == ColumnType.Form.TIME_MILLIS
            || type.typeId() == Type.TypeID.TIME;
    boolean bytes =
        as.form().isHex()
            || type.typeId() == Type.TypeID.BINARY
            || type.typeId() == Type.TypeID.FIXED;
    boolean text =
        !time
            && !bytes
            && (type.typeId() == Type.TypeID.STRING || type.typeId() == Type.TypeID.UUID);
    boolean emptyBytes = bytes && cell.text().isEmpty();
    if (cell.kind() == Cell.Kind.NULL || (!text && !emptyBytes && cell.isBlank())) {
      out.writeNull();
    } else if (text) {
      string(out, cell.text());
    } else if (time) {
      out.writeLong(present(Dates.parseTime(cell.trimmed())));
    } else if (bytes) {
      byte[] value = HexFormat.of().parseHex(cell.trimmed().replaceFirst("^[0\\\\]x", ""));
      out.writeBytes(value, 0, value.length);
    } else {
      switch (type.typeId()) {
        case BOOLEAN -> out.writeBoolean(bool(cell.trimmed()));
        case INTEGER -> {
          int fitting = Math.toIntExact(whole(number(column, cell)));
          out.writeLong(fitting);
        }
        case LONG -> out.writeLong(whole(number(column, cell)));
        case FLOAT, DOUBLE -> floating(out, column, type, cell);
        case DECIMAL -> decimal(out, (Types.DecimalType) type, number(column, cell));
        case DATE -> date(out, present(moment(column, cell)));
        case TIMESTAMP -> timestamp(out, column, as, cell);
        case LIST, MAP, STRUCT -> nested(out, column, type, cell.trimmed());
        default -> throw noFit();
      }
    }
  }

  /** Gets its reason where the column is known. */
  private static BadRecordException noFit() {
    return new BadRecordException("");
  }

  private static <T> T present(@Nullable T value) {
    if (value == null) {
      throw noFit();
    }
    return value;
  }

  private static void string(TypedTape out, String text) {
    for (int i = 0; i < text.length(); i++) {
      // Half of a surrogate pair has no UTF-8 form.
      if (Character.isSurrogate(text.charAt(i))
          && Character.isBmpCodePoint(text.codePointAt(i++))) {
        throw noFit();
      }
    }
    out.writeString(text);
  }

  private static boolean bool(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true", "t", "yes", "y", "1" -> true;
      case "false", "f", "no", "n", "0" -> false;
      default -> throw noFit();
    };
  }

  private static NumberParser.Parsed number(Column column, Cell cell) {
    return present(
        NumberParser.parse(
            cell.trimmed(), column.decimalComma() && cell.kind() != Cell.Kind.NUMBER));
  }

  private static long whole(NumberParser.Parsed number) {
    return number.integer()
        ? Long.parseLong(number.json())
        : new BigDecimal(number.json()).longValueExact();
  }

  private static void floating(TypedTape out, Column column, Type type, Cell cell) {
    String special = NumberParser.notFinite(cell.trimmed());
    if (special != null) {
      out.writeString(special);
      return;
    }
    String json = number(column, cell).json();
    if (Double.isInfinite(
        type.typeId() == Type.TypeID.FLOAT ? Float.parseFloat(json) : Double.parseDouble(json))) {
      throw noFit();
    }
    out.writeNumber(json);
  }

  private static void decimal(TypedTape out, Types.DecimalType type, NumberParser.Parsed number) {
    BigDecimal exact =
        new BigDecimal(number.json()).setScale(type.scale(), RoundingMode.UNNECESSARY);
    if (exact.precision() > type.precision()) {
      throw noFit();
    }
    out.writeNumber(exact.toPlainString());
  }

  private static Dates.@Nullable Parsed moment(Column column, Cell cell) {
    Dates.Parsed parsed = Dates.parse(cell.trimmed(), column.dayFirst());
    if (parsed != null || column.habit() != Column.Habit.SERIAL_DAYS) {
      return parsed;
    }
    String number = number(column, cell).json();
    return Dates.isSerialDay(number) ? Dates.ofSerialDay(number) : null;
  }

  private static void date(TypedTape out, Dates.Parsed parsed) {
    if (parsed.micros() != 0) {
      throw noFit();
    }
    out.writeLong(parsed.date().toEpochDay());
  }

  private static void timestamp(TypedTape out, Column column, ColumnType as, Cell cell) {
    boolean zoned = ((Types.TimestampType) as.type()).shouldAdjustToUTC();
    Dates.Parsed parsed = moment(column, cell);
    if (!zoned
        && parsed != null
        && parsed.offset() != null
        && parsed.offset().getTotalSeconds() != 0) {
      throw noFit(); // Either the clock's reading or the instant would be lost.
    }
    long micros =
        parsed == null ? epochMicros(whole(number(column, cell)), as.form()) : parsed.epochMicros();
    if (zoned) {
      out.writeString(Instant.EPOCH.plus(micros, ChronoUnit.MICROS).toString());
    } else {
      out.writeLong(micros);
    }
  }

  /**
   * With no declared unit, only counts from 1973 to 2286 are told apart, which no serial day is.
   */
  private static long epochMicros(long count, ColumnType.Form form) {
    int digits = count < 0 ? 0 : Long.toString(count).length();
    int unit =
        switch (form) {
          case SECONDS -> 0;
          case MILLIS -> 1;
          case MICROS -> 2;
          case NANOS -> 3;
          default -> digits < 9 || digits % 3 == 2 ? -1 : digits / 3 - 3;
        };
    if (unit < 0 || (unit == 3 && count % 1000 != 0)) {
      throw noFit();
    }
    return unit == 3
        ? count / 1000
        : Math.multiplyExact(count, unit == 0 ? 1_000_000L : unit == 1 ? 1000L : 1L);
  }

  private static void nested(TypedTape out, Column column, Type type, String json) {
    if (json.startsWith("[") != type.isListType()) {
      throw noFit();
    }
    JsonMembers members = JsonMembers.of(json.getBytes(UTF_8));
    // Connect writes a map as an object only if its keys are strings, else as pairs.
    boolean pairs = type.isMapType() && type.asMapType().keyType().typeId() != Type.TypeID.STRING;
    int whole = type.isListType() || pairs ? out.beginArray() : out.beginObject();
    for (JsonMembers.Member member : members.all()) {
      Cell cell = members.cell(member);
      if (type.isListType()) {
        write(out, column, ColumnType.of(type.asListType().elementType()), cell);
      } else if (type.isStructType()) {
        ColumnType field = ColumnType.of(present(type.asStructType().field(member.name())));
        write(out.name(member.name()), column, field, cell);
      } else {
        int pair = pairs ? out.beginArray() : ValueTape.MISSING;
        Cell key = new Cell(Cell.Kind.STRING, member.name());
        write(out, column, ColumnType.of(type.asMapType().keyType()), key);
        write(out, column, ColumnType.of(type.asMapType().valueType()), cell);
        if (pairs) {
          out.close(pair);
        }
      }
    }
    out.close(whole);
  }
}
