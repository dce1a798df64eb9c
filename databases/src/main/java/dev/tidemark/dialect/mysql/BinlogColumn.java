package dev.tidemark.dialect.mysql;

import static dev.tidemark.dialect.mysql.BinlogBytes.big;
import static dev.tidemark.dialect.mysql.BinlogBytes.little;
import static dev.tidemark.dialect.mysql.MySqlTimes.SECOND;
import static java.util.Objects.requireNonNull;

import dev.tidemark.common.ByteWriter;
import dev.tidemark.event.TypedTape;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** How the log stores one column's values, as a table map says it. */
final class BinlogColumn {
  static final int TINYINT = 1;
  static final int SMALLINT = 2;
  static final int INT = 3;
  static final int FLOAT = 4;
  static final int DOUBLE = 5;
  static final int OLD_TIMESTAMP = 7;
  static final int BIGINT = 8;
  static final int MEDIUMINT = 9;
  static final int DATE = 10;
  static final int OLD_TIME = 11;
  static final int OLD_DATETIME = 12;
  static final int YEAR = 13;
  static final int VARCHAR = 15;
  static final int BIT = 16;
  static final int TIMESTAMP = 17;
  static final int DATETIME = 18;
  static final int TIME = 19;
  static final int COMPRESSED_BLOB = 140;
  static final int COMPRESSED_VARCHAR = 141;
  static final int VECTOR = 242;
  static final int JSON = 245;
  static final int DECIMAL = 246;
  static final int ENUM = 247;
  static final int SET = 248;
  static final int BLOB = 252;
  static final int CHAR = 254;
  static final int GEOMETRY = 255;

  /** The sizes of MariaDB's old formats, by the digits of their seconds. */
  private static final int[] OLD_TIME_BYTES = {3, 4, 4, 5, 5, 5, 6};

  private static final int[] OLD_DATETIME_BYTES = {8, 6, 6, 7, 7, 7, 8};
  private static final long OLD_TIME_ZERO = 839 * 3_600 * SECOND;

  final int type;

  /** The size of each value, or else of the length before it. */
  final int size;

  final boolean varies;
  private final int precision;
  private final int scale;
  private final boolean unsigned;
  private final @Nullable PackedDecimal decimal;

  /**
   * Reads the column's part of a table map's metadata. Throws for a type that is not known.
   *
   * @param described null for a hidden column
   */
  BinlogColumn(int logged, ByteBuffer metadata, @Nullable MySqlColumn described) {
    int first = metadataSize(logged) > 0 ? metadata.get() & 0xff : 0;
    int second = metadataSize(logged) > 1 ? metadata.get() & 0xff : 0;
    // A char, an enum and a set share a code. Two bits of the real one hold a long char's size.
    type = logged == CHAR ? first | 0x30 : logged;
    unsigned = described != null && described.isUnsigned();
    precision = first;
    scale =
        switch (type) {
          case DECIMAL -> second;
          case TIME, DATETIME, TIMESTAMP -> first;
          default -> described == null ? 0 : described.scale();
        };
    decimal = type == DECIMAL ? new PackedDecimal(precision, scale) : null;
    int lengthSize =
        switch (type) {
          case CHAR -> first == CHAR ? 1 : 2;
          case VARCHAR, COMPRESSED_VARCHAR -> second == 0 ? 1 : 2;
          case BLOB, COMPRESSED_BLOB, JSON, GEOMETRY, VECTOR -> first;
          default -> 0;
        };
    varies = lengthSize > 0;
    size = varies ? lengthSize : fixedSize(first, second);
  }

  private static int metadataSize(int logged) {
    return switch (logged) {
      case CHAR, VARCHAR, COMPRESSED_VARCHAR, BIT, DECIMAL -> 2;
      case FLOAT, DOUBLE, TIME, DATETIME, TIMESTAMP -> 1;
      case BLOB, COMPRESSED_BLOB, JSON, GEOMETRY, VECTOR -> 1;
      default -> 0;
    };
  }

  private int fixedSize(int first, int second) {
    return switch (type) {
      case TINYINT, YEAR -> 1;
      case SMALLINT -> 2;
      case MEDIUMINT, DATE -> 3;
      case INT, FLOAT -> 4;
      case BIGINT, DOUBLE -> 8;
      case DECIMAL -> requireNonNull(decimal).size();
      case BIT -> second + (first + 7) / 8;
      case ENUM, SET -> second;
      case TIME -> 3 + fractionSize();
      case TIMESTAMP, OLD_TIMESTAMP -> 4 + fractionSize();
      case DATETIME -> 5 + fractionSize();
      case OLD_TIME -> OLD_TIME_BYTES[scale];
      case OLD_DATETIME -> OLD_DATETIME_BYTES[scale];
      default -> throw new IllegalArgumentException("The log has the unknown type " + type);
    };
  }

  private int fractionSize() {
    return (scale + 1) / 2;
  }

  /** Whether the log stores such a column in this way. */
  boolean fits(MySqlColumn column) {
    return switch (column.type()) {
      case "tinyint" -> type == TINYINT;
      case "smallint" -> type == SMALLINT;
      case "mediumint" -> type == MEDIUMINT;
      case "int" -> type == INT;
      case "bigint" -> type == BIGINT;
      case "float" -> type == FLOAT;
      case "double" -> type == DOUBLE;
      case "decimal" -> type == DECIMAL && precision == column.precision() && hasScaleOf(column);
      case "year" -> type == YEAR;
      case "bit" -> type == BIT && size == (column.precision() + 7) / 8;
      case "date" -> type == DATE;
      case "time" -> (type == TIME || type == OLD_TIME) && hasScaleOf(column);
      case "datetime" -> (type == DATETIME || type == OLD_DATETIME) && hasScaleOf(column);
      case "timestamp" -> (type == TIMESTAMP || type == OLD_TIMESTAMP) && hasScaleOf(column);
      case "enum" -> type == ENUM;
      case "set" -> type == SET;
      case "json" -> type == JSON;
      case "char", "binary", "uuid", "inet4", "inet6" -> type == CHAR;
      case "varchar", "varbinary" -> type == VARCHAR || type == COMPRESSED_VARCHAR;
      case "vector" -> type == VECTOR || type == VARCHAR;
      default ->
          MySqlConverter.isGeometry(column)
              ? type == GEOMETRY
              : type == BLOB || type == COMPRESSED_BLOB;
    };
  }

  private boolean hasScaleOf(MySqlColumn column) {
    return scale == column.scale();
  }

  /** For any column but an enum or a set. */
  void write(byte[] bytes, int from, int to, MySqlConverter converter, TypedTape tape) {
    switch (type) {
      case CHAR, VARCHAR, BLOB, GEOMETRY, VECTOR -> converter.writeBytes(bytes, from, to, tape);
      case COMPRESSED_VARCHAR, COMPRESSED_BLOB -> {
        // A first byte of zero says that compressing was not worth it.
        if (from == to || bytes[from] == 0) {
          converter.writeBytes(bytes, Math.min(from + 1, to), to, tape);
        } else {
          byte[] whole = BinlogBytes.inflated(bytes, from, to);
          converter.writeBytes(whole, 0, whole.length, tape);
        }
      }
      case JSON -> {
        ByteWriter text = new ByteWriter();
        BinaryJson.spell(bytes, from, to, text);
        converter.writeBytes(text.array(), 0, text.size(), tape);
      }
      case FLOAT -> converter.writeReal(Float.intBitsToFloat((int) little(bytes, from, 4)), tape);
      case DOUBLE -> converter.writeReal(Double.longBitsToDouble(little(bytes, from, 8)), tape);
      case DECIMAL -> {
        if (precision <= PackedDecimal.LONG_DIGITS) {
          converter.writeNumber(requireNonNull(decimal).toLong(bytes, from), tape);
        } else {
          converter.writeWideDecimal(requireNonNull(decimal).toBigInteger(bytes, from), tape);
        }
      }
      default -> converter.writeNumber(number(bytes, from), tape);
    }
  }

  /** A value in the form that {@link MySqlConverter#writeNumber} takes, or a label's number. */
  long number(byte[] bytes, int at) {
    return switch (type) {
      case YEAR -> bytes[at] == 0 ? 0 : 1900 + (bytes[at] & 0xff);
      case BIT -> big(bytes, at, size);
      case ENUM, SET -> little(bytes, at, size);
      case DATE -> {
        long fields = little(bytes, at, size);
        yield MySqlTimes.packDate(fields >> 9, fields >> 5 & 15, fields & 31);
      }
      case TIME -> time(big(bytes, at, size) - (1L << (8 * size - 1)));
      case DATETIME ->
          (big(bytes, at, 5) - (1L << 39)) << MySqlTimes.MICRO_BITS | fraction(bytes, at + 5);
      case TIMESTAMP -> big(bytes, at, 4) * SECOND + fraction(bytes, at + 4);
      case OLD_TIME, OLD_DATETIME, OLD_TIMESTAMP ->
          scale == 0 ? oldWholeSeconds(little(bytes, at, size)) : oldWithFraction(bytes, at);
      default ->
          unsigned ? little(bytes, at, size) : BinlogBytes.signed(little(bytes, at, size), size);
    };
  }

  private long fraction(byte[] bytes, int at) {
    return micros(big(bytes, at, fractionSize()));
  }

  /** Each byte of a fraction holds two digits. */
  private long micros(long fraction) {
    return fraction * MySqlTimes.tenTo(MySqlTimes.DIGITS - 2 * fractionSize());
  }

  private long time(long signed) {
    long stored = Math.abs(signed);
    int bits = 8 * fractionSize();
    return Long.signum(signed)
        * ((stored >> bits) << MySqlTimes.MICRO_BITS | micros(stored & ((1L << bits) - 1)));
  }

  /** A time and a datetime are their digits, as one decimal number. */
  private long oldWholeSeconds(long stored) {
    if (type == OLD_TIMESTAMP) {
      return stored * SECOND;
    }
    if (type == OLD_TIME) {
      long digits = BinlogBytes.signed(stored, size);
      return Long.signum(digits) * timeOfDigits(Math.abs(digits));
    }
    long date = stored / 1_000_000;
    return MySqlTimes.packDate(date / 10_000, date / 100 % 100, date % 100)
        + timeOfDigits(stored % 1_000_000);
  }

  private static long timeOfDigits(long digits) {
    return MySqlTimes.packTime(digits / 10_000, digits / 100 % 100, digits % 100, 0);
  }

  /** These count the unit of their last digit, in years of 13 months that have 32 days. */
  private long oldWithFraction(byte[] bytes, int at) {
    long unit = MySqlTimes.tenTo(MySqlTimes.DIGITS - scale);
    if (type == OLD_TIMESTAMP) {
      return big(bytes, at, 4) * SECOND + big(bytes, at + 4, fractionSize()) * unit;
    }
    long micros = big(bytes, at, size) * unit;
    if (type == OLD_TIME) {
      return MySqlTimes.timeOfMicros(micros - OLD_TIME_ZERO);
    }
    long days = micros / (86_400 * SECOND);
    return MySqlTimes.packDate(days / 32 / 13, days / 32 % 13, days % 32)
        + MySqlTimes.timeOfMicros(micros % (86_400 * SECOND));
  }
}
