package dev.tidemark.dialect.mysql;

import static dev.tidemark.dialect.mysql.BinlogBytes.little;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.NumberOutput;
import dev.tidemark.common.ByteWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;

/** Spells MySQL's stored form of JSON exactly as the server does, which is what a load gets. */
final class BinaryJson {
  private static final int SMALL_OBJECT = 0;
  private static final int LARGE_OBJECT = 1;
  private static final int SMALL_ARRAY = 2;
  private static final int LARGE_ARRAY = 3;
  private static final int LITERAL = 4;
  private static final int INT16 = 5;
  private static final int UINT16 = 6;
  private static final int INT32 = 7;
  private static final int UINT32 = 8;
  private static final int INT64 = 9;
  private static final int UINT64 = 10;
  private static final int DOUBLE = 11;
  private static final int STRING = 12;
  private static final int OPAQUE = 15;

  /** A double that would take more zeros than this has an exponent. */
  private static final int MOST_ZEROS = 15;

  private static final String ESCAPED = "\"\\\b\f\n\r\t";
  private static final Base64.Encoder BASE64 = Base64.getMimeEncoder(76, new byte[] {'\n'});

  private final byte[] bytes;
  private final ByteWriter out;

  private BinaryJson(byte[] bytes, ByteWriter out) {
    this.bytes = bytes;
    this.out = out;
  }

  static void spell(byte[] bytes, int from, int to, ByteWriter out) {
    BinaryJson json = new BinaryJson(bytes, out);
    if (from == to) {
      // A NOT NULL column was given no value.
      json.write("null");
    } else {
      json.value(bytes[from], from + 1);
    }
  }

  private void value(int type, int at) {
    switch (type) {
      case SMALL_OBJECT, LARGE_OBJECT -> container(at, type == LARGE_OBJECT ? 4 : 2, true);
      case SMALL_ARRAY, LARGE_ARRAY -> container(at, type == LARGE_ARRAY ? 4 : 2, false);
      case LITERAL -> write(bytes[at] == 0 ? "null" : bytes[at] == 1 ? "true" : "false");
      case INT16 -> write(Short.toString((short) little(bytes, at, 2)));
      case UINT16 -> write(Long.toString(little(bytes, at, 2)));
      case INT32 -> write(Integer.toString((int) little(bytes, at, 4)));
      case UINT32 -> write(Long.toString(little(bytes, at, 4)));
      case INT64 -> write(Long.toString(little(bytes, at, 8)));
      case UINT64 -> write(Long.toUnsignedString(little(bytes, at, 8)));
      case DOUBLE -> write(text(Double.longBitsToDouble(little(bytes, at, 8))));
      case STRING -> {
        ByteBuffer text = sized(at);
        quote(bytes, text.position(), text.limit());
      }
      case OPAQUE -> opaque(bytes[at] & 0xff, sized(at + 1));
      default -> throw new IllegalArgumentException("The log has JSON of the unknown type " + type);
    }
  }

  /** It has a count, a size, an entry for each name, and an entry for each value. */
  private void container(int start, int offsetSize, boolean object) {
    int count = (int) little(bytes, start, offsetSize);
    int names = start + 2 * offsetSize;
    int values = names + (object ? count * (offsetSize + 2) : 0);
    write(object ? "{" : "[");
    for (int i = 0; i < count; i++) {
      write(i == 0 ? "" : ", ");
      if (object) {
        int entry = names + i * (offsetSize + 2);
        int name = start + (int) little(bytes, entry, offsetSize);
        quote(bytes, name, name + (int) little(bytes, entry + offsetSize, 2));
        write(": ");
      }
      int entry = values + i * (1 + offsetSize);
      int type = bytes[entry];
      boolean inEntry = type >= LITERAL && type <= (offsetSize == 2 ? UINT16 : UINT32);
      value(type, inEntry ? entry + 1 : start + (int) little(bytes, entry + 1, offsetSize));
    }
    write(object ? "}" : "]");
  }

  /** The bytes that follow their length, of which each byte holds seven bits. */
  private ByteBuffer sized(int start) {
    int length = 0;
    int at = start;
    do {
      length |= (bytes[at] & 0x7f) << (7 * (at - start));
    } while (bytes[at++] < 0);
    return BinlogBytes.view(bytes, at, at + length);
  }

  /** A value of one of SQL's types. */
  private void opaque(int type, ByteBuffer value) {
    switch (type) {
      case BinlogColumn.DECIMAL -> {
        int precision = value.get();
        int scale = value.get();
        PackedDecimal digits = new PackedDecimal(precision, scale);
        write(new BigDecimal(digits.toBigInteger(bytes, value.position()), scale).toPlainString());
      }
      case BinlogColumn.DATE -> quote(MySqlTimes.dateText(value.getLong()));
      case BinlogColumn.OLD_TIME -> quote(MySqlTimes.timeText(value.getLong(), MySqlTimes.DIGITS));
      case BinlogColumn.OLD_DATETIME, BinlogColumn.OLD_TIMESTAMP ->
          quote(MySqlTimes.dateTimeText(value.getLong(), MySqlTimes.DIGITS));
      default -> {
        byte[] raw = Arrays.copyOfRange(bytes, value.position(), value.limit());
        quote("base64:type" + type + ":" + BASE64.encodeToString(raw));
      }
    }
  }

  /** The fewest digits that give the number back, in the notation that the server picks. */
  static String text(double value) {
    if (value == 0) {
      return Double.toString(value);
    }
    BigDecimal number = new BigDecimal(NumberOutput.toString(value, true)).stripTrailingZeros();
    // Java gives two digits where they are closer than one that would do.
    BigDecimal rounded = number.round(new MathContext(1));
    number = number.precision() == 2 && rounded.doubleValue() == value ? rounded : number;
    int point = number.precision() - number.scale();
    if (point > -MOST_ZEROS && (point <= MOST_ZEROS || number.scale() > 0)) {
      return number.toPlainString() + (number.scale() > 0 ? "" : ".0");
    }
    return number.scaleByPowerOfTen(1 - point).toPlainString() + "e" + (point - 1);
  }

  private void quote(String text) {
    byte[] ascii = text.getBytes(UTF_8);
    quote(ascii, 0, ascii.length);
  }

  private void quote(byte[] text, int from, int to) {
    out.writeByte('"');
    for (int at = from; at < to; at++) {
      byte next = text[at];
      if (next < 0 || (next >= ' ' && next != '"' && next != '\\')) {
        out.writeByte(next);
      } else {
        int known = ESCAPED.indexOf(next);
        write(
            "\\"
                + (known < 0
                    ? "u00" + HexFormat.of().toHexDigits(next)
                    : "\"\\bfnrt".charAt(known)));
      }
    }
    out.writeByte('"');
  }

  private void write(String ascii) {
    for (int i = 0; i < ascii.length(); i++) {
      out.writeByte(ascii.charAt(i));
    }
  }
}
