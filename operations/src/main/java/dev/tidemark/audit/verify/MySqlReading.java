package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/**
 * Reads the values of MySQL and MariaDB. The job decodes the bytes of the log, so this has the
 * server print each value, and convert each character set.
 */
record MySqlReading(boolean direct) implements SqlReading {
  private static final Pattern ZERO_DATE = Pattern.compile("0000-00-00[ 0:.]*");

  /** Debezium sends null for all of these. */
  private static final Pattern PARTLY_ZERO = Pattern.compile("(0000|.{5}00|.{8}00).*");

  private static final List<String> SETTINGS =
      List.of(
          "SET SESSION TRANSACTION READ ONLY",
          // A mode could pad each CHAR, and a limit would pass for deleted rows.
          "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615",
          "SET NAMES utf8mb4 /*!80000 , max_execution_time = 0 */ /*M! , max_statement_time = 0"
              + " */ /*!80030 , show_gipk_in_create_table_and_information_schema = ON */");

  /** The log has whole seconds, and a later change in this second must not seem older. */
  @Override
  public String now() {
    return "SELECT UNIX_TIMESTAMP() * 1000000";
  }

  /** Unlike {@code SELECT *}, this finds invisible columns too. */
  @Override
  public Described describe(Connection connection, String quotedTable) throws SQLException {
    Map<String, SqlType> columns = new LinkedHashMap<>();
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      for (String sql : SETTINGS) {
        statement.execute(sql);
      }
      try (ResultSet result = statement.executeQuery("SHOW COLUMNS FROM " + quotedTable)) {
        while (result.next()) {
          columns.put(result.getString(1), type(result.getString(2).toLowerCase(Locale.ROOT)));
        }
      }
      // MariaDB declares JSON as text, and tells only the driver.
      try (ResultSet none = statement.executeQuery("SELECT * FROM " + quotedTable + " LIMIT 0")) {
        ResultSetMetaData told = none.getMetaData();
        for (int i = 1; i <= told.getColumnCount(); i++) {
          if (told.getColumnTypeName(i).equals("JSON")) {
            columns.put(told.getColumnLabel(i), type("json"));
          }
        }
      }
    }
    return new Described(SETTINGS, quotedTable, columns, Set.of());
  }

  /** {@code declared} is as in {@code bit(9)} or {@code int unsigned}. */
  SqlType type(String declared) {
    String[] words = StringUtils.split(declared, "( )");
    return switch (words[0]) {
      case "tinyint", "smallint", "mediumint", "int", "bigint", "year" ->
          printed("?", Equivalence.EXACT, SqlValue::ofWhole);
      case "decimal" ->
          printed("?", Equivalence.NUMBER, text -> SqlValue.ofDecimal(text, new BigDecimal(text)));
      // The server prints a FLOAT with six digits and a product with up to 22 characters.
      case "float" ->
          printed("? * 1e0", Equivalence.FLOAT, text -> single(text, declared.contains(",")));
      case "double" ->
          printed(
              declared.contains(",") ? "? * 1e0" : "?",
              Equivalence.EXACT,
              text -> SqlValue.ofDouble(text, Double.parseDouble(text)));
      case "bit" ->
          new SqlType(
              "CAST(LPAD(BIN(?), " + words[1] + ", '0') AS CHAR)",
              Equivalence.EXACT,
              (digits, column) -> SqlValue.ofBits(new String(digits, UTF_8), column));
      case "date", "datetime", "timestamp" ->
          printed("?", Equivalence.EXACT, text -> moment(text, words[0]));
      case "time" ->
          printed(
              "?",
              Equivalence.EXACT,
              text -> SqlValue.ofTime(text, Timestamps.nanosOfClock(text) / 1_000));
      case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector" ->
          new SqlType(
              "?",
              Equivalence.EXACT,
              (bytes, column) -> SqlValue.ofBytes(HexFormat.of().formatHex(bytes), bytes));
      case "geometry",
          "point",
          "linestring",
          "polygon",
          "multipoint",
          "multilinestring",
          "multipolygon",
          "geometrycollection",
          "geomcollection" ->
          new SqlType(
              "?", Equivalence.EXACT, (bytes, column) -> geometry(bytes, words[0].equals("point")));
      case "uuid", "inet4", "inet6" -> printed("?", Equivalence.EXACT, SqlValue::ofText);
      default ->
          new SqlType(
              // The driver gives no bytes of JSON, and a cast would be cut at max_allowed_packet.
              "IF(TRUE, ?, '')",
              words[0].equals("json") ? Equivalence.JSON : Equivalence.EXACT,
              (bytes, column) -> SqlValue.ofText(new String(bytes, UTF_8)));
    };
  }

  /** The cast keeps the driver from parsing the value, and from giving it a time zone. */
  private static SqlType printed(
      String value, Equivalence likeness, Function<String, SqlValue> parser) {
    return new SqlType(
        "CAST(" + value + " AS CHAR)",
        likeness,
        (bytes, column) -> parser.apply(new String(bytes, UTF_8)));
  }

  /** A FLOAT that declares its digits is stored as a double. */
  private static SqlValue single(String text, boolean widened) {
    float number = Float.parseFloat(text);
    SqlValue single = SqlValue.ofFloat(text, number);
    return widened ? SqlValue.ofDouble(text, number).or(single.forms().get(1)) : single;
  }

  private SqlValue moment(String text, String type) {
    if ((direct ? ZERO_DATE : PARTLY_ZERO).matcher(text).matches()) {
      return SqlValue.of(text, NullNode.getInstance());
    }
    try {
      return type.equals("date")
          ? SqlValue.ofDate(text, LocalDate.parse(text))
          : SqlValue.ofTimestamp(
              text,
              Timestamps.micros(LocalDateTime.parse(text.replace(' ', 'T'))),
              type.equals("timestamp"));
    } catch (DateTimeException noSuchDay) {
      return SqlValue.of(text);
    }
  }

  /** The server gives the SRID, and then WKB. */
  private static SqlValue geometry(byte[] bytes, boolean point) {
    String text = HexFormat.of().formatHex(bytes);
    ByteBuffer stored = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    if (bytes.length == 0) {
      // A row has this where a NOT NULL column was added.
      return SqlValue.of(text, NullNode.getInstance());
    }
    int srid = stored.getInt();
    ObjectNode geometry =
        SqlValue.geometry(Arrays.copyOfRange(bytes, 4, bytes.length), srid == 0 ? null : srid);
    return point
        ? SqlValue.of(
            text, SqlValue.point(stored.getDouble(9), stored.getDouble(17), geometry), geometry)
        : SqlValue.of(text, geometry);
  }
}
