package dev.tidemark.decode;

import com.fasterxml.jackson.core.io.NumberOutput;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.SourceType.Quirk;
import dev.tidemark.event.SourceType.Wire;
import dev.tidemark.event.ValueTape;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** Numbers in every spelling that events use. What would not be exact throws instead. */
final class EventNumbers {
  private static final Pattern DIGITS =
      Pattern.compile("[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d{1,6})?");
  private static final Pattern BASE64 = Pattern.compile("[A-Za-z0-9+/]+={0,2}");
  private static final Set<String> NOT_FINITE = Set.of("NaN", "Infinity", "-Infinity");
  private static final int LONGEST_NUMBER = 400;

  /** A double keeps any number of this many digits. */
  private static final int SAFE_DIGITS = 15;

  private EventNumbers() {}

  static long whole(ValueTape tape, int value) {
    return tape.kind(value) == ValueTape.INTEGER
        ? tape.toLong(value)
        : digits(tape, value).longValueExact();
  }

  static double real(ValueTape tape, int value, SourceType source, ColumnType column) {
    boolean single = column.type().typeId() == Type.TypeID.FLOAT;
    if (!tape.isNumber(value) && NOT_FINITE.contains(tape.text(value))) {
      return Double.parseDouble(tape.text(value));
    }
    double real;
    if (source.wire() == Wire.FLOAT) {
      real = tape.isNumber(value) ? tape.toFloat(value) : Float.parseFloat(spelled(tape, value));
    } else if (source.wire() == Wire.DECIMAL
        || source.wire() == Wire.VARIABLE_DECIMAL
        || source.quirk() == Quirk.UNSIGNED) {
      real = decimal(tape, value, source).doubleValue();
    } else {
      real = tape.isNumber(value) ? tape.toDouble(value) : Double.parseDouble(spelled(tape, value));
    }
    if (column.form() == Form.ROUNDED && Double.isFinite(real)) {
      return real;
    }
    if (source.wire() == Wire.ANY
        && tape.kind(value) != ValueTape.INTEGER
        && Double.isFinite(real)
        && !keepsDigits(tape, value, real)) {
      throw new BadRecordException(
          "a number has more digits than a double holds. Use a new table, with a --column-type such"
              + " as decimal(38,18) for it. Or give it the --column-type double-rounded, and run"
              + " replay or apply the file again.");
    }
    boolean bigInteger =
        source.wire() != Wire.DOUBLE
            && tape.kind(value) == ValueTape.INTEGER
            && Math.abs(real) >= 0x1p53;
    if (Double.isInfinite(real)
        || (bigInteger && new BigDecimal(real).compareTo(digits(tape, value)) != 0)) {
      throw new ArithmeticException("Not exact as a double");
    }
    if (single
        && (float) real != real
        && Double.parseDouble(Float.toString((float) real)) != real) {
      throw new ArithmeticException("Not exact as a float");
    }
    return single ? (float) real : real;
  }

  /** Whether the text is one that a program could have printed for this double. */
  private static boolean keepsDigits(ValueTape tape, int value, double real) {
    if (tape.length(value) <= SAFE_DIGITS && real != 0) {
      return true;
    }
    BigDecimal sent = digits(tape, value);
    return sent.compareTo(BigDecimal.valueOf(real)) == 0
        || sent.compareTo(new BigDecimal(NumberOutput.toString(real, true))) == 0
        || sent.compareTo(
                new BigDecimal(real)
                    .round(
                        new MathContext(
                            sent.stripTrailingZeros().precision(), RoundingMode.HALF_EVEN)))
            == 0;
  }

  /** The value at the column's scale, as the bytes of its unscaled value. */
  static byte[] unscaled(ValueTape tape, int value, SourceType source, ColumnType column) {
    Types.DecimalType type = (Types.DecimalType) column.type();
    if (source.wire() == Wire.DECIMAL
        && source.scale() == type.scale()
        && source.quirk() != Quirk.UNSIGNED
        && tape.kind(value) == ValueTape.STRING) {
      byte[] sent = tape.toBytes(value);
      boolean shortest = sent.length == 1 || (sent.length > 1 && sent[0] != sent[1] >> 7);
      // Fewer bytes than the column's largest value needs cannot have too many digits.
      if (shortest && sent.length < TypeUtil.decimalRequiredBytes(type.precision())) {
        return sent;
      }
    }
    BigDecimal decimal;
    if (source.wire() == Wire.ANY
        && tape.kind(value) == ValueTape.STRING
        && isBase64(tape.text(value), column)) {
      decimal = new BigDecimal(new BigInteger(tape.toBytes(value)), type.scale());
    } else {
      decimal = decimal(tape, value, source);
    }
    boolean tooLarge =
        decimal.signum() != 0
            && (long) decimal.precision() - decimal.scale() > type.precision() - type.scale();
    if (tooLarge || Math.abs((long) decimal.scale()) > LONGEST_NUMBER) {
      throw new ArithmeticException("Too many digits");
    }
    return decimal.setScale(type.scale(), RoundingMode.UNNECESSARY).unscaledValue().toByteArray();
  }

  private static boolean isBase64(String text, ColumnType column) {
    if (column.form() != Form.PLAIN) {
      return column.form() == Form.BASE64;
    }
    boolean base64 = text.length() % 4 == 0 && BASE64.matcher(text).matches();
    if (base64 && DIGITS.matcher(text).matches()) {
      throw new BadRecordException(
          "a decimal reads both as digits and as base64. Say which, with a --column-type that ends"
              + " in -digits or -base64.");
    }
    return base64;
  }

  static BigDecimal decimal(ValueTape tape, int value, SourceType source) {
    if (source.quirk() == Quirk.UNSIGNED) {
      return new BigDecimal(Long.toUnsignedString(tape.toLong(value)));
    }
    if (tape.kind(value) == ValueTape.OBJECT) {
      return scaled(tape, tape.member(value, "value"), whole(tape, tape.member(value, "scale")));
    }
    return source.wire() == Wire.DECIMAL && !tape.isNumber(value)
        ? scaled(tape, value, source.scale())
        : digits(tape, value);
  }

  /** Whether this is Debezium's form of an unconstrained numeric. */
  static boolean isVariableScale(ValueTape tape, int value) {
    return tape.kind(value) == ValueTape.OBJECT
        && tape.size(value) == 2
        && tape.kind(tape.member(value, "scale")) == ValueTape.INTEGER
        && tape.kind(tape.member(value, "value")) == ValueTape.STRING;
  }

  private static BigDecimal scaled(ValueTape tape, int bytes, long scale) {
    if (tape.kind(bytes) != ValueTape.STRING
        || tape.length(bytes) > Limits.NUMBER_CHARACTERS
        || scale > Limits.NUMBER_CHARACTERS
        || scale < -Limits.NUMBER_CHARACTERS) {
      throw new ArithmeticException("Not a decimal of a usable size");
    }
    return new BigDecimal(new BigInteger(tape.toBytes(bytes)), (int) scale);
  }

  private static BigDecimal digits(ValueTape tape, int value) {
    return new BigDecimal(spelled(tape, value));
  }

  private static String spelled(ValueTape tape, int value) {
    String text = tape.text(value);
    if (text.length() > LONGEST_NUMBER || !DIGITS.matcher(text).matches()) {
      throw new NumberFormatException("Not a number");
    }
    return text;
  }
}
