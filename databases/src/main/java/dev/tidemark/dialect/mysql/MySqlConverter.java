package dev.tidemark.dialect.mysql;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.database.SourceColumn;
import dev.tidemark.event.TypedTape;
import io.debezium.data.Bits;
import io.debezium.data.EnumSet;
import io.debezium.data.Json;
import io.debezium.data.geometry.Geometry;
import io.debezium.data.geometry.Point;
import io.debezium.data.vector.FloatVector;
import io.debezium.time.Date;
import io.debezium.time.MicroTime;
import io.debezium.time.MicroTimestamp;
import io.debezium.time.Timestamp;
import io.debezium.time.Year;
import io.debezium.time.ZonedTimestamp;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;

/**
 * Gives one column the type and the values that Debezium does. A load and the log both bring a
 * value to the form that its {@link Kind} names, so they cannot differ from there on.
 */
final class MySqlConverter {
  enum Kind {
    /** These are numbers, of which the unsigned ones may have wrapped around. */
    WHOLE,
    UNSIGNED_LONG,
    YEAR,
    BOOLEAN,
    BITS,
    /** Its digits without the point. */
    DECIMAL,
    /** These are packed by {@link MySqlTimes}. */
    DATE,
    DATETIME,
    TIME,
    /** Microseconds since 1970. */
    TIMESTAMP,
    /** These are doubles. */
    FLOAT,
    DOUBLE,
    /** These are text in the column's character set. */
    CHAR,
    TEXT,
    /** These are text in UTF-8. */
    LABELS,
    JSON,
    /** These are the stored bytes, which may lack the zeros at the end of a fixed size. */
    BINARY,
    BYTES,
    GEOMETRY,
    VECTOR,
    UUID,
    INET4,
    INET6
  }

  private static final int MILLI_DIGITS = 3;
  private static final int SRID_BYTES = 4;

  /** Where a point has its coordinates: after the SRID, the byte order and the kind of shape. */
  private static final int COORDINATES = 9;

  final MySqlColumn column;
  final Kind kind;
  private final CharacterSet charset;
  private final boolean showsNegativeZero;
  private final byte[] scratch = new byte[32];
  private final ByteWriter decoded = new ByteWriter();

  /** MariaDB stores a negative zero, but no query shows it. */
  MySqlConverter(
      MySqlColumn column, Function<String, CharacterSet> charsets, boolean showsNegativeZero) {
    this.column = column;
    this.showsNegativeZero = showsNegativeZero;
    kind = kindOf(column);
    charset =
        kind == Kind.CHAR || kind == Kind.TEXT
            ? charsets.apply(column.charset())
            : CharacterSet.UTF8;
  }

  static Kind kindOf(MySqlColumn column) {
    return switch (column.type()) {
      case "tinyint", "smallint", "mediumint", "int" -> Kind.WHOLE;
      case "bigint" -> column.isUnsigned() ? Kind.UNSIGNED_LONG : Kind.WHOLE;
      case "year" -> Kind.YEAR;
      case "bit" -> column.precision() == 1 ? Kind.BOOLEAN : Kind.BITS;
      case "decimal" -> Kind.DECIMAL;
      case "date" -> Kind.DATE;
      case "datetime" -> Kind.DATETIME;
      case "time" -> Kind.TIME;
      case "timestamp" -> Kind.TIMESTAMP;
      // Debezium makes a double of a float that is declared with a scale.
      case "float" -> column.declared().contains(",") ? Kind.DOUBLE : Kind.FLOAT;
      case "double" -> Kind.DOUBLE;
      case "char" -> Kind.CHAR;
      case "enum", "set" -> Kind.LABELS;
      case "json" -> Kind.JSON;
      case "binary" -> Kind.BINARY;
      case "vector" -> Kind.VECTOR;
      case "uuid" -> Kind.UUID;
      case "inet4" -> Kind.INET4;
      case "inet6" -> Kind.INET6;
      default ->
          isGeometry(column) ? Kind.GEOMETRY : column.charset().isEmpty() ? Kind.BYTES : Kind.TEXT;
    };
  }

  static boolean isGeometry(MySqlColumn column) {
    return column.type().matches("geom.*|(multi)?(point|linestring|polygon)");
  }

  SourceColumn describe() {
    int length =
        switch (column.type()) {
          case "char", "varchar", "binary", "varbinary" -> (int) column.length();
          // Debezium takes each label for one character, and cuts a mask's hash to that.
          case "enum" -> 1;
          case "set" -> 2 * ColumnLabels.count(column) - 1;
          default -> Integer.MAX_VALUE;
        };
    // An invalid label reads as the empty one, and some character sets have two codes for one sign.
    boolean lossy =
        kind == Kind.LABELS
            ? column.declared().contains("''")
            : !column.charset().matches("|utf8.*|ascii|latin1|binary");
    return new SourceColumn(column.name(), schema().optional().build(), length, lossy);
  }

  private SchemaBuilder schema() {
    return switch (kind) {
      case WHOLE -> wholeSchema();
      case UNSIGNED_LONG -> decimalSchema(20, 0);
      case YEAR -> Year.builder();
      case BOOLEAN -> SchemaBuilder.bool();
      case BITS -> Bits.builder(column.precision());
      case DECIMAL -> decimalSchema(column.precision(), column.scale());
      case DATE -> Date.builder();
      case DATETIME ->
          column.scale() <= MILLI_DIGITS ? Timestamp.builder() : MicroTimestamp.builder();
      case TIME -> MicroTime.builder();
      case TIMESTAMP -> ZonedTimestamp.builder();
      case FLOAT -> SchemaBuilder.float32();
      case DOUBLE -> SchemaBuilder.float64();
      case CHAR, TEXT, UUID, INET4, INET6 -> SchemaBuilder.string();
      case LABELS ->
          SchemaBuilder.string()
              .name(
                  column.type().equals("set")
                      ? EnumSet.LOGICAL_NAME
                      : io.debezium.data.Enum.LOGICAL_NAME);
      case JSON -> Json.builder();
      case BINARY, BYTES -> SchemaBuilder.bytes();
      case GEOMETRY -> geometrySchema();
      case VECTOR ->
          SchemaBuilder.array(Schema.OPTIONAL_FLOAT32_SCHEMA).name(FloatVector.LOGICAL_NAME);
    };
  }

  private SchemaBuilder wholeSchema() {
    return switch (column.type()) {
      case "tinyint" -> SchemaBuilder.int16();
      case "smallint" -> column.isUnsigned() ? SchemaBuilder.int32() : SchemaBuilder.int16();
      case "mediumint" -> SchemaBuilder.int32();
      case "int" -> column.isUnsigned() ? SchemaBuilder.int64() : SchemaBuilder.int32();
      default -> SchemaBuilder.int64();
    };
  }

  private static SchemaBuilder decimalSchema(int precision, int scale) {
    return Decimal.builder(scale)
        .parameter("connect.decimal.precision", Integer.toString(precision));
  }

  private SchemaBuilder geometrySchema() {
    SchemaBuilder struct =
        isPoint()
            ? SchemaBuilder.struct()
                .name(Point.LOGICAL_NAME)
                .field(Point.X_FIELD, Schema.OPTIONAL_FLOAT64_SCHEMA)
                .field(Point.Y_FIELD, Schema.OPTIONAL_FLOAT64_SCHEMA)
            : SchemaBuilder.struct().name(Geometry.LOGICAL_NAME);
    return struct
        .field(Geometry.WKB_FIELD, Schema.OPTIONAL_BYTES_SCHEMA)
        .field(Geometry.SRID_FIELD, Schema.OPTIONAL_INT32_SCHEMA);
  }

  private boolean isPoint() {
    return column.type().equals("point");
  }

  void writeNumber(long value, TypedTape tape) {
    switch (kind) {
      case BOOLEAN -> tape.writeBoolean(value != 0);
      // MariaDB still has years of two digits, and stores them as those of four.
      case YEAR -> tape.writeLong(column.declared().endsWith("(2)") ? value % 100 : value);
      case BITS -> writeBits(value, tape);
      case UNSIGNED_LONG, DECIMAL -> writeUnscaled(value, tape);
      case DATE, DATETIME -> writeDate(value, tape);
      case TIME -> tape.writeLong(MySqlTimes.micros(value));
      case TIMESTAMP -> {
        if (value == 0) {
          writeDate(0, tape);
        } else {
          tape.writeString(scratch, 0, MySqlTimes.spellInstant(value, column.scale(), scratch));
        }
      }
      default -> tape.writeLong(value);
    }
  }

  void writeWideDecimal(BigInteger digits, TypedTape tape) {
    byte[] bytes = digits.toByteArray();
    tape.writeBytes(bytes, 0, bytes.length);
  }

  void writeReal(double stored, TypedTape tape) {
    double value = stored == 0 && !showsNegativeZero ? 0 : stored;
    if (kind == Kind.FLOAT) {
      tape.writeFloat((float) value);
    } else {
      tape.writeDouble(value);
    }
  }

  void writeBytes(byte[] bytes, int from, int to, TypedTape tape) {
    switch (kind) {
      case BYTES -> tape.writeBytes(bytes, from, to);
      case BINARY -> {
        byte[] whole = padded(bytes, from, to, (int) column.length());
        tape.writeBytes(whole, 0, whole.length);
      }
      case GEOMETRY -> writeGeometry(bytes, from, to, tape);
      case VECTOR -> {
        int array = tape.beginArray();
        for (ByteBuffer floats = BinlogBytes.view(bytes, from, to); floats.hasRemaining(); ) {
          tape.writeFloat(floats.getFloat());
        }
        tape.close(array);
      }
      case UUID -> {
        ByteBuffer halves = ByteBuffer.wrap(padded(bytes, from, to, 16));
        tape.writeString(new UUID(halves.getLong(), halves.getLong()).toString());
      }
      case INET4 -> tape.writeString(dotted(padded(bytes, from, to, 4), 0));
      case INET6 -> tape.writeString(inet6(padded(bytes, from, to, 16)));
      default -> writeText(bytes, from, to, tape);
    }
  }

  /** Debezium has the lowest byte first. */
  private void writeBits(long value, TypedTape tape) {
    int size = (column.precision() + 7) / 8;
    for (int i = 0; i < size; i++) {
      scratch[i] = (byte) (value >>> (8 * i));
    }
    tape.writeBytes(scratch, 0, size);
  }

  /** As {@link BigInteger#toByteArray} would. */
  private void writeUnscaled(long value, TypedTape tape) {
    long magnitude = value < 0 && kind == Kind.DECIMAL ? ~value : value;
    int size = (Long.SIZE - Long.numberOfLeadingZeros(magnitude)) / 8 + 1;
    for (int i = 0; i < size; i++) {
      scratch[size - 1 - i] = i < Long.BYTES ? (byte) (value >> (8 * i)) : 0;
    }
    tape.writeBytes(scratch, 0, size);
  }

  private void writeDate(long packed, TypedTape tape) {
    if (packed == 0 && !column.inKey()) {
      tape.writeNull();
    } else if (!MySqlTimes.exists(packed)) {
      tape.writeUnfit(
          kind == Kind.DATE
              ? MySqlTimes.dateText(packed)
              : MySqlTimes.dateTimeText(packed, column.scale()));
    } else if (kind == Kind.DATE) {
      tape.writeLong(MySqlTimes.epochDay(packed));
    } else {
      tape.writeLong(MySqlTimes.epochMicros(packed) / (column.scale() <= MILLI_DIGITS ? 1_000 : 1));
    }
  }

  private void writeText(byte[] bytes, int from, int to, TypedTape tape) {
    if (charset.isUtf8(bytes, from, to)) {
      writeUtf8(bytes, from, to, tape);
    } else if (charset.decode(bytes, from, to, decoded.clear())) {
      writeUtf8(decoded.array(), 0, decoded.size(), tape);
    } else {
      throw BadRecordException.unreadable(
          column.name(),
          "The column "
              + column.name()
              + " has bytes for which Unicode has no text, under its character set "
              + column.charset()
              + ". To keep the column, correct them in the database and run reload.");
    }
  }

  /** Whether a {@code char} is padded depends on the session that has written it. */
  private void writeUtf8(byte[] bytes, int from, int to, TypedTape tape) {
    int end = to;
    while (kind == Kind.CHAR && end > from && bytes[end - 1] == ' ') {
      end--;
    }
    tape.writeString(bytes, from, end);
  }

  /** MySQL stores an SRID, and then well-known binary with the lowest bytes first. */
  private void writeGeometry(byte[] bytes, int from, int to, TypedTape tape) {
    int srid = to - from > SRID_BYTES ? (int) BinlogBytes.little(bytes, from, SRID_BYTES) : -1;
    if (srid < 0 || (isPoint() && to - from != COORDINATES + 2 * Double.BYTES)) {
      tape.writeUnfit("0x" + HexFormat.of().withUpperCase().formatHex(bytes, from, to));
      return;
    }
    int struct = tape.beginObject();
    if (isPoint()) {
      ByteBuffer coordinates = BinlogBytes.view(bytes, from + COORDINATES, to);
      tape.name(Point.X_FIELD).writeDouble(coordinates.getDouble());
      tape.name(Point.Y_FIELD).writeDouble(coordinates.getDouble());
    }
    tape.name(Geometry.WKB_FIELD).writeBytes(bytes, from + SRID_BYTES, to);
    if (srid == 0) {
      tape.name(Geometry.SRID_FIELD).writeNull();
    } else {
      tape.name(Geometry.SRID_FIELD).writeLong(srid);
    }
    tape.close(struct);
  }

  private static byte[] padded(byte[] bytes, int from, int to, int size) {
    byte[] whole = new byte[size];
    System.arraycopy(bytes, from, whole, 0, to - from);
    return whole;
  }

  private static String dotted(byte[] address, int from) {
    return IntStream.range(from, address.length)
        .mapToObj(at -> Integer.toString(address[at] & 0xff))
        .collect(Collectors.joining("."));
  }

  /** MariaDB leaves out the first of the longest runs of zeros, even if that is a single group. */
  private static String inet6(byte[] address) {
    String[] groups = new String[8];
    int gapEnd = 0;
    int gap = 0;
    for (int i = 0, run = 0; i < groups.length; i++) {
      groups[i] = Long.toHexString(BinlogBytes.big(address, 2 * i, 2));
      run = groups[i].equals("0") ? run + 1 : 0;
      gapEnd = run > gap ? i + 1 : gapEnd;
      gap = Math.max(gap, run);
    }
    if (gap == gapEnd && (gap == 6 || (gap == 5 && groups[5].equals("ffff")))) {
      return (gap == 6 ? "::" : "::ffff:") + dotted(address, 12);
    }
    return String.join(":", Arrays.copyOf(groups, gapEnd - gap))
        + (gap > 0 ? "::" : "")
        + String.join(":", Arrays.copyOfRange(groups, gapEnd, groups.length));
  }
}
