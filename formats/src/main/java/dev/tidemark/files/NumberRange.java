package dev.tidemark.files;

import java.math.BigDecimal;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The narrowest type that holds a column's numbers exactly. */
final class NumberRange {
  private static final int DECIMAL_DIGITS = 38;
  private static final int SAFE_IN_DOUBLE = 15;

  private boolean integers = true;
  private boolean whole = true;
  private boolean fitsInt = true;
  private boolean fitsLong = true;
  private boolean fitsDouble = true;
  private int wholeDigits;
  private int scale;

  void add(NumberParser.Parsed parsed) {
    String json = parsed.json();
    integers &= parsed.integer();
    if (parsed.integer() && json.length() <= 9) {
      wholeDigits = Math.max(wholeDigits, json.length());
      return;
    }
    BigDecimal number = new BigDecimal(json);
    int digits = number.precision() - number.scale();
    wholeDigits = Math.max(wholeDigits, digits);
    scale = Math.max(scale, number.scale());
    whole = whole && number.stripTrailingZeros().scale() <= 0;
    if (digits > 9) {
      int bits = number.toBigInteger().bitLength();
      fitsInt &= bits < Integer.SIZE;
      fitsLong &= bits < Long.SIZE;
    }
    if (fitsDouble && (number.precision() > SAFE_IN_DOUBLE || Math.abs(digits) > 300)) {
      fitsDouble = NumberParser.fitsDouble(number);
    }
  }

  /** Whether no number has a fraction, however it is spelled. */
  boolean isWhole() {
    return whole;
  }

  boolean needsLong() {
    return !fitsInt;
  }

  /**
   * Returns null if only text keeps the values.
   *
   * @param key a key cannot be floating-point, and 1.1 and 1.10 may be different keys
   * @param typedByFile whether the format itself says that these are numbers
   */
  @Nullable Type type(boolean key, boolean typedByFile, boolean notFinite) {
    if (!notFinite && (integers || (key && whole)) && fitsLong) {
      return fitsInt ? Types.IntegerType.get() : Types.LongType.get();
    } else if (key || (integers && !fitsLong && !typedByFile)) {
      return null;
    } else if (fitsDouble && (notFinite || !integers)) {
      return Types.DoubleType.get();
    }
    return !notFinite && wholeDigits + scale <= DECIMAL_DIGITS
        ? Types.DecimalType.of(DECIMAL_DIGITS, scale)
        : null;
  }
}
