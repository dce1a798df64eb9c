package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.fasterxml.jackson.databind.node.LongNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.tidemark.change.ColumnType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * Reads PostgreSQL's values. The job parses their text, so this has the server take arrays apart
 * and send dates, times, floats and money in binary, which no setting changes.
 */
record PostgresReading(boolean direct) implements SqlReading {
  private static final LocalDate EPOCH = LocalDate.of(2000, 1, 1);
  private static final long DAY_MICROS = 86_400_000_000L;

  /** The 30.4375 days that Debezium gives a month. */
  private static final long MONTH_MICROS = 2_629_800_000_000L;

  /**
   * A type is known by the C function that prints it, which neither a domain nor another type of
   * the same name changes. An array's function is followed by that of its elements.
   */
  private static final String COLUMNS =
      """
      SELECT attname, to_jsonb(a) ->> 'attgenerated' <> '', (
          WITH RECURSIVE chain(type, depth) AS (
            SELECT atttypid, 0
            UNION ALL
            SELECT coalesce(nullif(typbasetype, 0), typelem), depth + 1
            FROM chain JOIN pg_type t ON t.oid = type
            WHERE typbasetype <> 0 OR typoutput = 'pg_catalog.array_out'::regproc)
          SELECT string_agg(prosrc, ' ' ORDER BY depth)
          FROM chain JOIN pg_type t ON t.oid = type JOIN pg_proc p ON p.oid = typoutput
          WHERE typbasetype = 0),
        scale(1::money::numeric), format('%s.%I', relnamespace::regnamespace, relname)
      FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid
      WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum\
      """;

  private static final List<String> SETTINGS =
      List.of(
          "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
          // With row security on, rows hidden from this user would pass for deleted ones.
          "SET row_security = off",
          "SET statement_timeout = 0",
          "SET extra_float_digits = 3",
          "SET timezone = 'UTC'",
          "SET intervalstyle = postgres",
          "SET bytea_output = hex",
          "SET search_path = public",
          "SET quote_all_identifiers = off");

  /** Takes the second spelling that a type has asked for, the value's text, and the column. */
  private interface Parser {
    SqlValue parse(String second, String text, ColumnType column);
  }

  @Override
  public String now() {
    return "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint";
  }

  @Override
  public Described describe(Connection connection, String quotedTable) throws SQLException {
    Map<String, SqlType> columns = new LinkedHashMap<>();
    Set<String> generated = new HashSet<>();
    String from = quotedTable;
    List<String> money = useMoneyOfDatabase(connection);
    try (PreparedStatement query = connection.prepareStatement(COLUMNS)) {
      query.setString(1, quotedTable);
      try (ResultSet result = query.executeQuery()) {
        while (result.next()) {
          columns.put(result.getString(1), type(result.getString(3), result.getInt(4)));
          if (result.getBoolean(2)) {
            generated.add(result.getString(1));
          }
          from = result.getString(5);
        }
      }
    }
    return new Described(
        Stream.concat(SETTINGS.stream(), money.stream()).toList(), from, columns, generated);
  }

  /**
   * What an amount means does not depend on who asks. If the user's role has a locale of its own,
   * this takes the database's or the server's, as far as it can be seen, and returns the statement.
   */
  private static List<String> useMoneyOfDatabase(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      if (first(
              statement,
              "SELECT 1 FROM pg_settings WHERE name = 'lc_monetary' AND source LIKE '%user'")
          .isEmpty()) {
        return List.of();
      }
      List<String> set =
          first(
              statement,
              """
              SELECT format('SET lc_monetary = %L', split_part(setting, '=', 2))
              FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) setting
              WHERE setrole = 0 AND (datname = current_database() OR setdatabase = 0)
                AND split_part(setting, '=', 1) = 'lc_monetary' ORDER BY datname\
              """);
      String mayRead =
          "SELECT 1 WHERE has_table_privilege('pg_file_settings', 'SELECT')"
              + " AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE')";
      if (set.isEmpty() && !first(statement, mayRead).isEmpty()) {
        set =
            first(
                statement,
                "SELECT format('SET lc_monetary = %L', setting) FROM pg_file_settings WHERE name ="
                    + " 'lc_monetary' AND applied");
      }
      for (String sql : set) {
        statement.execute(sql);
      }
      return set;
    }
  }

  /** The first value of the answer, if it has one. */
  private static List<String> first(Statement statement, String query) throws SQLException {
    try (ResultSet result = statement.executeQuery(query)) {
      return result.next() ? List.of(result.getString(1)) : List.of();
    }
  }

  /** {@code moneyDigits} is how many digits of fraction the database's locale gives money. */
  SqlType type(String output, int moneyDigits) {
    if (output.startsWith("array_out ")) {
      return arrayOf(
          type(StringUtils.substringAfter(output, ' '), moneyDigits),
          output.startsWith("array_out float"));
    }
    return switch (output) {
      case "boolout" -> byText(Equivalence.EXACT, text -> SqlValue.ofFlag(text, text.equals("t")));
      case "int2out", "int4out", "int8out", "oidout" ->
          byText(Equivalence.EXACT, SqlValue::ofWhole);
      case "numeric_out" -> byText(Equivalence.NUMBER, PostgresReading::numeric);
      case "cash_out" ->
          inBinary(
              "cash_send",
              Equivalence.NUMBER,
              (sent, text) ->
                  SqlValue.ofDecimal(text, BigDecimal.valueOf(sent.getLong(), moneyDigits)));
      case "float4out" ->
          inBinary(
              "float4send",
              Equivalence.FLOAT,
              (sent, text) -> SqlValue.ofFloat(text, sent.getFloat()));
      case "float8out" ->
          inBinary("float8send", (sent, text) -> SqlValue.ofDouble(text, sent.getDouble()));
      case "byteaout" ->
          byText(
              Equivalence.EXACT,
              text -> SqlValue.ofBytes(text, HexFormat.of().parseHex(text, 2, text.length())));
      case "bit_out" ->
          with("NULL", Equivalence.EXACT, (none, text, column) -> SqlValue.ofBits(text, column));
      case "varbit_out" ->
          with("NULL", Equivalence.BITS, (none, text, column) -> varbit(text, column));
      case "date_out" -> inBinary("date_send", PostgresReading::date);
      case "time_out" ->
          inBinary("time_send", (sent, text) -> SqlValue.ofTime(text, sent.getLong()));
      case "timetz_out" ->
          inBinary(
              "timetz_send",
              (sent, text) ->
                  SqlValue.ofZonedTime(
                      text,
                      Math.floorMod(sent.getLong() + sent.getInt() * 1_000_000L, DAY_MICROS)));
      case "timestamp_out" ->
          inBinary("timestamp_send", (sent, text) -> timestamp(sent.getLong(), text, false));
      case "timestamptz_out" ->
          inBinary("timestamptz_send", (sent, text) -> timestamp(sent.getLong(), text, true));
      case "interval_out" -> inBinary("interval_send", this::interval);
      case "point_out" -> inBinary("point_send", PostgresReading::point);
      case "LWGEOM_out", "geography_out" -> byText(Equivalence.EXACT, PostgresReading::geometry);
      case "jsonb_out" -> byText(Equivalence.JSON, SqlValue::ofText);
      case "hstore_out" ->
          with("to_json(?)", Equivalence.JSON, (json, text, column) -> hstore(json, text));
      case "range_out", "multirange_out" -> byText(Equivalence.INSTANTS, SqlValue::ofText);
      case "vector_out", "halfvec_out" -> byText(Equivalence.FLOAT, PostgresReading::vector);
      case "sparsevec_out" -> byText(Equivalence.FLOAT, PostgresReading::sparseVector);
      default -> byText(Equivalence.EXACT, SqlValue::ofText);
    };
  }

  /**
   * Selects a second spelling on one line, and then the value's text. A cast to text would change
   * some values, and {@code IS NULL} holds for a composite of nulls too.
   */
  private static SqlType with(String second, Equivalence likeness, Parser parser) {
    return new SqlType(
        "CASE WHEN num_nulls(?) = 0 THEN concat(" + second + ", chr(10), ?) END",
        likeness,
        (bytes, column) -> {
          String both = new String(bytes, UTF_8);
          int end = both.indexOf('\n');
          return parser.parse(both.substring(0, end), both.substring(end + 1), column);
        });
  }

  private static SqlType byText(Equivalence likeness, Function<String, SqlValue> parser) {
    return with("NULL", likeness, (none, text, column) -> parser.apply(text));
  }

  private static SqlType inBinary(String send, BiFunction<ByteBuffer, String, SqlValue> parser) {
    return inBinary(send, Equivalence.EXACT, parser);
  }

  private static SqlType inBinary(
      String send, Equivalence likeness, BiFunction<ByteBuffer, String, SqlValue> parser) {
    return with(
        "encode(" + send + "(?), 'hex')",
        likeness,
        (hex, text, column) -> parser.apply(ByteBuffer.wrap(HexFormat.of().parseHex(hex)), text));
  }

  /** A list has one dimension and starts at 1. Debezium drops any other lower bound. */
  private SqlType arrayOf(SqlType element, boolean reals) {
    return with(
        "CASE WHEN cardinality(?) = 0 OR array_ndims(?) = 1"
            + (direct ? " AND array_lower(?, 1) = 1" : "")
            + " THEN to_json(ARRAY(SELECT "
            + element.select().replace("?", "e")
            + " FROM (SELECT unnest(?) AS e) elements)) END",
        element.likeness(),
        (json, text, column) -> {
          if (json.isEmpty()) {
            return SqlValue.of(text);
          }
          List<@Nullable SqlValue> elements = new ArrayList<>();
          for (JsonNode each : Trees.unpack(json.getBytes(UTF_8), JsonNode.class)) {
            elements.add(
                each.isNull() ? null : element.read().apply(each.asText().getBytes(UTF_8), column));
          }
          SqlValue list = SqlValue.ofList(text, elements);
          return reals ? list.or(TextNode.valueOf(asJson(text))) : list;
        });
  }

  /** The job hashes an array of floats with the digits that the server has printed. */
  private static String asJson(String reals) {
    return StringUtils.replaceChars(reals, "{}", "[]")
        .replace("NULL", "null")
        .replaceAll("NaN|-?Infinity", "\"$0\"");
  }

  private static SqlValue numeric(String text) {
    return text.equals("NaN") || text.endsWith("Infinity")
        ? SqlValue.ofText(text)
        : SqlValue.ofDecimal(text, new BigDecimal(text));
  }

  /** Bytes do not say how many bits there are, so the job gives a column of text the digits. */
  private SqlValue varbit(String text, ColumnType column) {
    Type type =
        column.type().isListType() ? column.type().asListType().elementType() : column.type();
    if (type.typeId() != Type.TypeID.STRING || column.form().isHex() || !direct) {
      return SqlValue.ofBits(text, column);
    }
    SqlValue digits = SqlValue.ofText(text);
    return text.length() == 1 ? digits.or(BooleanNode.valueOf(text.equals("1"))) : digits;
  }

  private static SqlValue date(ByteBuffer sent, String text) {
    int days = sent.getInt();
    return SqlValue.ofDate(
        text,
        days == Integer.MAX_VALUE || days == Integer.MIN_VALUE
            ? Timestamps.day(days > 0 ? "infinity" : "-infinity")
            : EPOCH.plusDays(days));
  }

  private static SqlValue timestamp(long micros, String text, boolean withZone) {
    long epoch = EPOCH.toEpochDay() * DAY_MICROS;
    if (micros == Long.MAX_VALUE || micros == Long.MIN_VALUE) {
      String stored = Timestamps.text(Timestamps.instant(micros > 0 ? "infinity" : "-infinity"));
      return SqlValue.of(
          text, TextNode.valueOf(withZone ? stored + "Z" : stored), LongNode.valueOf(micros));
    }
    return micros > Long.MAX_VALUE - epoch
        ? SqlValue.of(text)
        : SqlValue.ofTimestamp(text, micros + epoch, withZone);
  }

  /** As microseconds, and as the ISO text of {@code interval.handling.mode}. */
  private SqlValue interval(ByteBuffer sent, String text) {
    long micros = sent.getLong();
    int days = sent.getInt();
    int months = sent.getInt();
    if (text.endsWith("infinity")) {
      return SqlValue.of(text);
    }
    Duration time = Duration.ofSeconds(micros / 1_000_000);
    JsonNode iso =
        TextNode.valueOf(
            "P"
                + months / 12
                + "Y"
                + months % 12
                + "M"
                + days
                + "DT"
                + time.toHours()
                + "H"
                + time.toMinutesPart()
                + "M"
                + BigDecimal.valueOf(micros % 60_000_000, 6).stripTrailingZeros().toPlainString()
                + "S");
    BigInteger count =
        BigInteger.valueOf(months)
            .multiply(BigInteger.valueOf(MONTH_MICROS))
            .add(BigInteger.valueOf(days).multiply(BigInteger.valueOf(DAY_MICROS)))
            .add(BigInteger.valueOf(micros));
    boolean counts = (months == 0 || !direct) && count.bitLength() < Long.SIZE;
    return SqlValue.of(
        text, counts ? LongNode.valueOf(count.longValue()) : TextNode.valueOf(text), iso);
  }

  private static SqlValue point(ByteBuffer sent, String text) {
    double x = sent.getDouble();
    double y = sent.getDouble();
    ByteBuffer wkb = ByteBuffer.allocate(21).order(ByteOrder.LITTLE_ENDIAN);
    wkb.put((byte) 1).putInt(1).putDouble(x).putDouble(y);
    return SqlValue.of(text, SqlValue.point(x, y, SqlValue.geometry(wkb.array(), null)));
  }

  /** PostGIS prints extended WKB, in which a bit of the type says that an SRID follows. */
  private static SqlValue geometry(String text) {
    byte[] bytes = HexFormat.of().parseHex(text);
    ByteBuffer wkb =
        ByteBuffer.wrap(bytes)
            .order(bytes[0] == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
    return SqlValue.of(
        text, SqlValue.geometry(bytes, (wkb.getInt(1) & 0x20000000) == 0 ? null : wkb.getInt(5)));
  }

  /** The order counts for a hash, and Debezium's is that of a {@link HashMap}. */
  private static SqlValue hstore(String json, String text) {
    ObjectNode entries = Trees.unpack(json.getBytes(UTF_8), ObjectNode.class);
    Map<String, JsonNode> hashed = new HashMap<>();
    entries.properties().forEach(entry -> hashed.put(entry.getKey(), entry.getValue()));
    JsonNode map = Trees.object().setAll(hashed);
    return SqlValue.of(
        text, map, TextNode.valueOf(map.toString()), Trees.object().setAll(new TreeMap<>(hashed)));
  }

  private static SqlValue vector(String text) {
    ArrayNode numbers = Trees.object().arrayNode();
    for (String number : StringUtils.split(text, "[,]")) {
      numbers.add(Double.parseDouble(number));
    }
    return SqlValue.of(text, numbers);
  }

  /**
   * It is printed as in <code>{1:0.5,3:2}/5</code>. An event has its map as pairs, in the order of
   * a {@link HashMap}.
   */
  private static SqlValue sparseVector(String text) {
    String[] parts = StringUtils.split(text, "{:,}/");
    ObjectNode usual = Trees.object().put("dimensions", Integer.parseInt(parts[parts.length - 1]));
    ObjectNode sent = usual.deepCopy();
    Map<String, JsonNode> sorted = new TreeMap<>();
    Map<Integer, JsonNode> hashed = new HashMap<>(parts.length / 2);
    for (int i = 0; i + 1 < parts.length; i += 2) {
      JsonNode number = DoubleNode.valueOf(Double.parseDouble(parts[i + 1]));
      sorted.put(parts[i], number);
      hashed.put(Integer.valueOf(parts[i]), number);
    }
    usual.putObject("vector").setAll(sorted);
    ArrayNode pairs = sent.putArray("vector");
    hashed.forEach((index, number) -> pairs.addArray().add(index).add(number));
    return SqlValue.of(text, usual, sent);
  }
}
