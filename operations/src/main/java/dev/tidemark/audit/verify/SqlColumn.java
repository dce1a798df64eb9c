package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Reads one column of the source as the table's column should hold it. A value that the table's
 * type cannot hold is kept as the database's text, and so differs from whatever the table has.
 */
record SqlColumn(String name, String expression, Kind kind, ColumnType column) {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final JsonNode NO_SCHEMA = NODES.missingNode();
  private static final Set<String> NUMBERS =
      Set.of("INTEGER", "LONG", "FLOAT", "DOUBLE", "DECIMAL", "BOOLEAN", "STRING");

  enum Kind {
    TEXT,
    JSON,
    NUMBER,
    FLOAT,
    BOOLEAN,
    /** MySQL's BIT, which the driver gives with its highest byte first. */
    BITS,
    BYTES,
    DATE,
    TIME,
    ZONED_TIME,
    TIMESTAMP,
    ZONED_TIMESTAMP,
    /** MySQL's dates and times, read as text so that no time zone touches them. */
    MYSQL_MOMENT
  }

  /** Null if values of this type cannot be compared with the column's. */
  static @Nullable SqlColumn of(
      Types.NestedField field, String quoted, String sqlType, SqlReading reading) {
    boolean array = sqlType.startsWith("_");
    Kind kind = reading.kinds().get(array ? sqlType.substring(1) : sqlType);
    ColumnType column = ColumnType.of(field);
    if (column.form() == ColumnType.Form.UNTYPED) {
      return new SqlColumn(field.name(), quoted, Kind.TEXT, column);
    }
    if (column.form() == Form.HASHED) {
      // Only these are sure to be spelled here as in the events, of whose text the hash was taken.
      boolean whole = kind == Kind.NUMBER && !sqlType.matches("money|float8|double");
      boolean day = sqlType.equals("date");
      return !array && (kind == Kind.TEXT || whole || day)
          ? new SqlColumn(
              field.name(), day ? "CAST(" + quoted + " AS CHAR(10))" : quoted, Kind.TEXT, column)
          : null;
    }
    if (kind == null
        || array != field.type().isListType()
        || !fits(kind, array ? element(column) : column)) {
      return null;
    }
    String expression = reading.exactly().getOrDefault(sqlType, "?").replace("?", quoted);
    return new SqlColumn(field.name(), expression, kind, column);
  }

  Equivalence likeness() {
    return switch (kind) {
      case JSON -> Equivalence.JSON;
      case NUMBER -> Equivalence.NUMBER;
      case FLOAT -> Equivalence.FLOAT;
      default -> Equivalence.EXACT;
    };
  }

  JsonNode read(ResultSet result, int index) throws SQLException {
    if (!column.type().isListType()) {
      return read(column, result, index);
    }
    Array array = result.getArray(index);
    if (array == null) {
      return NODES.nullNode();
    }
    ArrayNode list = NODES.arrayNode();
    try (ResultSet elements = array.getResultSet()) {
      while (elements.next()) {
        list.add(read(element(column), elements, 2));
      }
    }
    return list;
  }

  private JsonNode read(ColumnType as, ResultSet result, int index) throws SQLException {
    String text =
        kind == Kind.BYTES || kind == Kind.BITS
            ? base64(result.getBytes(index), as)
            : result.getString(index);
    // Debezium sends MySQL's zero dates as null.
    if (text == null
        || (kind == Kind.MYSQL_MOMENT && text.matches("0000-.*|\\d{4}-00.*|\\d{4}-\\d\\d-00.*"))) {
      return NODES.nullNode();
    }
    try {
      return switch (kind) {
        case BOOLEAN ->
            EventValues.read(as, NODES.booleanNode(result.getBoolean(index)), NO_SCHEMA);
        case DATE -> moment(as, text, result.getObject(index, LocalDate.class));
        case TIMESTAMP -> moment(as, text, result.getObject(index, LocalDateTime.class));
        case ZONED_TIMESTAMP -> moment(as, text, result.getObject(index, OffsetDateTime.class));
        case TIME -> NODES.textNode(Timestamps.clock(Timestamps.nanosOfClock(text)));
        case ZONED_TIME ->
            NODES.textNode(
                DateTimeFormatter.ISO_OFFSET_TIME.format(
                    result
                        .getObject(index, OffsetTime.class)
                        .withOffsetSameInstant(ZoneOffset.UTC)));
        case NUMBER, FLOAT -> number(as, text);
        default -> EventValues.read(as, NODES.textNode(text), NO_SCHEMA);
      };
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException | SQLException e) {
      return NODES.textNode(text);
    }
  }

  private static JsonNode number(ColumnType as, String text) {
    if (text.matches("NaN|-?Infinity") || as.type().typeId() == Type.TypeID.STRING) {
      return NODES.textNode(text);
    }
    return EventValues.read(as, NODES.numberNode(new BigDecimal(text)), NO_SCHEMA);
  }

  private static JsonNode moment(ColumnType as, String text, Object value) {
    return EventValues.read(
        as, NODES.textNode(text.endsWith("infinity") ? text : value.toString()), NO_SCHEMA);
  }

  private @Nullable String base64(byte @Nullable [] bytes, ColumnType as) {
    if (bytes == null) {
      return null;
    }
    if (kind == Kind.BITS && as.type().typeId() == Type.TypeID.BOOLEAN) {
      return new BigInteger(1, bytes).toString();
    }
    byte[] sent = bytes.clone();
    for (int i = 0; kind == Kind.BITS && i < bytes.length; i++) {
      sent[i] = bytes[bytes.length - 1 - i];
    }
    return Base64.getEncoder().encodeToString(sent);
  }

  private static ColumnType element(ColumnType list) {
    return ColumnType.of(list.type().asListType().elementType());
  }

  private static boolean fits(Kind kind, ColumnType column) {
    String type = column.type().typeId().name();
    return switch (kind) {
      case TEXT -> column.type().isPrimitiveType();
      case JSON, TIME, ZONED_TIME -> type.equals("STRING");
      case NUMBER, FLOAT -> NUMBERS.contains(type);
      case BOOLEAN -> type.equals("BOOLEAN");
      case BITS -> type.equals("BOOLEAN") || type.equals("BINARY") || column.form().isHex();
      case BYTES -> type.equals("BINARY") || type.equals("FIXED") || column.form().isHex();
      case DATE, TIMESTAMP, ZONED_TIMESTAMP, MYSQL_MOMENT ->
          type.equals("DATE") || type.equals("TIMESTAMP");
    };
  }
}
