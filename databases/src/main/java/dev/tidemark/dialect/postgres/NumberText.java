package dev.tidemark.dialect.postgres;

import com.fasterxml.jackson.core.io.NumberInput;
import dev.tidemark.event.TypedTape;
import io.debezium.data.VariableScaleDecimal;
import java.math.BigDecimal;

/** Reads PostgreSQL's numbers. For one thread. */
final class NumberText {
  /** A long holds any number of so many characters. */
  private static final int SAFE_LENGTH = 18;

  private static final int LONGEST_REAL = 32;

  private final TypedTape.Name scaleName = new TypedTape.Name(VariableScaleDecimal.SCALE_FIELD);
  private final TypedTape.Name valueName = new TypedTape.Name(VariableScaleDecimal.VALUE_FIELD);
  private final char[] chars = new char[LONGEST_REAL];
  private final byte[] bytes = new byte[Long.BYTES];

  /** It passes over a decimal point. */
  static long whole(byte[] text, int from, int to) {
    boolean negative = text[from] == '-';
    long value = 0;
    for (int at = negative ? from + 1 : from; at < to; at++) {
      if (text[at] != '.') {
        TextConverter.require(text[at] >= '0' && text[at] <= '9');
        value = value * 10 + text[at] - '0';
      }
    }
    return negative ? -value : value;
  }

  float toFloat(byte[] text, int from, int to) {
    return NumberInput.parseFloat(widen(text, from, to), 0, to - from, true);
  }

  double toDouble(byte[] text, int from, int to) {
    return NumberInput.parseDouble(widen(text, from, to), 0, to - from, true);
  }

  private char[] widen(byte[] text, int from, int to) {
    TextConverter.require(to - from <= chars.length);
    for (int at = from; at < to; at++) {
      chars[at - from] = (char) text[at];
    }
    return chars;
  }

  static void writeSpelled(String real, TypedTape tape) {
    if (Character.isDigit(real.charAt(real.length() - 1))) {
      tape.writeNumber(real);
    } else {
      tape.writeString(real);
    }
  }

  void writeWithScale(byte[] text, int from, int to, TypedTape tape) {
    int scale = scale(text, from, to);
    int object = tape.beginObject();
    tape.name(scaleName).writeLong(scale);
    writeUnscaled(text, from, to, scale, tape.name(valueName));
    tape.close(object);
  }

  /** In the fewest bytes of two's complement, as Kafka Connect writes a decimal. */
  void writeUnscaled(byte[] text, int from, int to, int scale, TypedTape tape) {
    if (to - from > SAFE_LENGTH || scale(text, from, to) != scale) {
      writeUnscaled(new BigDecimal(TextConverter.string(text, from, to)).setScale(scale), tape);
      return;
    }
    long unscaled = whole(text, from, to);
    int bits = Long.SIZE - Long.numberOfLeadingZeros(unscaled < 0 ? ~unscaled : unscaled);
    int length = bits / Byte.SIZE + 1;
    for (int i = 0; i < length; i++) {
      bytes[i] = (byte) (unscaled >> (Byte.SIZE * (length - 1 - i)));
    }
    tape.writeBytes(bytes, 0, length);
  }

  static void writeUnscaled(BigDecimal number, TypedTape tape) {
    StructuredText.writeAll(number.unscaledValue().toByteArray(), tape);
  }

  private static int scale(byte[] text, int from, int to) {
    for (int at = to - 1; at >= from; at--) {
      if (text[at] == '.') {
        return to - 1 - at;
      }
    }
    return 0;
  }
}
