package dev.tidemark.query;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.IsoTimes;
import dev.tidemark.common.TidemarkException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.HexFormat;
import java.util.Locale;
import java.util.UUID;
import org.apache.commons.lang3.BooleanUtils;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;

/** Reads a value that a user typed as a literal of a column's type. */
final class Literals {
  private static final int MAX_DECIMAL_SCALE = 100;

  private Literals() {}

  static Object parse(Types.NestedField column, String text) {
    try {
      return switch (column.type().typeId()) {
        case STRING -> string(ColumnType.of(column).form(), text);
        case BOOLEAN -> BooleanUtils.toBoolean(text.toLowerCase(Locale.ROOT), "true", "false");
        case INTEGER, LONG -> Long.parseLong(text);
        case FLOAT -> new BigDecimal(text).floatValue();
        case DOUBLE -> new BigDecimal(text).doubleValue();
        case DECIMAL -> decimal(new BigDecimal(text), ((Types.DecimalType) column.type()).scale());
        case DATE -> Math.toIntExact(LocalDate.parse(text).toEpochDay());
        case TIME -> DateTimeUtil.microsFromTime(LocalTime.parse(text));
        case TIMESTAMP -> DateTimeUtil.microsFromTimestamptz(IsoTimes.parse(text));
        case UUID -> UUID.fromString(text);
        case BINARY, FIXED -> ByteBuffer.wrap(HexFormat.of().parseHex(text));
        default ->
            throw TidemarkException.refused(
                "Column %s is a %s. --where can test it only with IS NULL or IS NOT NULL."
                    .formatted(column.name(), column.type()));
      };
    } catch (IllegalArgumentException | DateTimeException | ArithmeticException e) {
      throw TidemarkException.refused(
          "Cannot compare column %s (%s) with '%s'. Write %s."
              .formatted(column.name(), column.type(), text, example(column)));
    }
  }

  private static String string(ColumnType.Form form, String text) {
    return switch (form) {
      case HEX, HEX_BITS -> text.toLowerCase(Locale.ROOT);
      case TIME, TIME_MILLIS -> {
        String time = text.matches("\\d+:\\d\\d") ? text + ":00" : text;
        yield time.matches("\\d+:\\d\\d:\\d\\d") ? time + ".000000" : time;
      }
      default -> text;
    };
  }

  /** IN compares with equals, which tells 1.5 from 1.50. */
  private static BigDecimal decimal(BigDecimal value, int scale) {
    if (value.scale() > MAX_DECIMAL_SCALE || value.scale() < -MAX_DECIMAL_SCALE) {
      throw new IllegalArgumentException();
    }
    return value.stripTrailingZeros().scale() <= scale ? value.setScale(scale) : value;
  }

  private static String example(Types.NestedField column) {
    return switch (column.type().typeId()) {
      case BOOLEAN -> "true or false";
      case INTEGER, LONG -> "a whole number";
      case DATE -> "a date such as 2024-03-02";
      case TIME -> "a time such as 09:01:00";
      case TIMESTAMP -> "a time such as 2024-03-02 or 2024-03-02 09:01:00";
      case BINARY, FIXED, UUID -> "hex digits";
      default -> "a number such as 12.5";
    };
  }
}
