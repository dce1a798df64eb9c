package dev.tidemark.e2e;

import static dev.tidemark.e2e.SampledType.clock;
import static dev.tidemark.e2e.SampledType.day;
import static dev.tidemark.e2e.SampledType.decimal;
import static dev.tidemark.e2e.SampledType.digits;
import static dev.tidemark.e2e.SampledType.hex;
import static dev.tidemark.e2e.SampledType.oneOf;
import static dev.tidemark.e2e.SampledType.real;
import static dev.tidemark.e2e.SampledType.single;
import static dev.tidemark.e2e.SampledType.text;
import static dev.tidemark.e2e.SampledType.whole;

import dev.tidemark.common.Json;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The types of MySQL or MariaDB, with a column in each of the server's character sets. */
final class MySqlSamples {
  /** What makes literals and answers the same in every session. */
  static final String SESSION =
      "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615";

  private static final String HEX = "lower(hex(?))";
  private static final String UTF8 = " CHARACTER SET utf8mb4";
  private static final String WKB = "'wkb', lower(hex(st_aswkb(?))), 'srid', nullif(st_srid(?), 0)";

  /** Where scripts start, and how many of their characters to draw from. */
  private static final List<int[]> SCRIPTS =
      List.of(
          new int[] {0x20, 0x6e0},
          new int[] {0x2010, 0x700},
          new int[] {0x3000, 0x100},
          new int[] {0x4e00, 0x5000},
          new int[] {0xac00, 0x2b00},
          new int[] {0xff00, 0xe6},
          new int[] {0x1f600, 0x40});

  private final List<SampledType> types = new ArrayList<>();

  private MySqlSamples() {}

  static List<SampledType> all(LoggedDatabase database) throws SQLException {
    boolean mariaDb = database.value("SELECT version()").contains("MariaDB");
    MySqlSamples samples = new MySqlSamples();
    samples.numbers();
    samples.texts();
    samples.times();
    samples.shapes();
    samples.json(mariaDb);
    if (mariaDb) {
      samples.addText(
          "uuid",
          d -> quoted(new UUID(d.nextLong() & ~0x8000L, d.nextLong() | Long.MIN_VALUE)),
          "'00000000-0000-0000-0000-000000000000'");
      samples.addText("inet4", d -> quoted("10.0." + d.nextInt(256) + ".0"), "'0.0.0.0'");
      samples.addText(
          "inet6",
          d -> quoted("2001:db8::" + d.nextInt(9999) + ":0"),
          "'::'",
          "'::ffff:1.2.3.4'",
          "'::1.2.3.4'",
          "'1:0:2:0:0:3:0:0'");
      samples.addText("text COMPRESSED" + UTF8, d -> quoted(text(d, 60).repeat(30)), "''");
    }
    String sets =
        "SELECT group_concat(character_set_name ORDER BY 1) FROM information_schema.character_sets"
            + " WHERE character_set_name <> 'binary'";
    Stream.of(database.value(sets).split(",")).sorted().forEach(samples::characterSet);
    return samples.types;
  }

  private void numbers() {
    List<String> names = List.of("tinyint", "smallint", "mediumint", "int");
    for (int i = 0; i < names.size(); i++) {
      int bits = 8 * (i + 1);
      add(names.get(i), "int", "?", d -> whole(d, bits), -(1L << bits - 1), (1L << bits - 1) - 1);
      add(
          names.get(i) + " unsigned",
          bits == 32 ? "long" : "int",
          "?",
          d -> d.nextLong(1L << bits),
          (1L << bits) - 1);
    }
    add("bigint", "long", "?", d -> whole(d, 64), Long.MIN_VALUE, Long.MAX_VALUE);
    add(
        "bigint unsigned",
        "decimal(20, 0)",
        "?",
        d -> Long.toUnsignedString(d.nextLong()),
        "18446744073709551615",
        0);
    add("int(6) zerofill", "long", "? + 0", d -> d.nextInt(9999));
    add("boolean", "int", "?", d -> d.nextInt(2), -128, 2);
    add(
        "float",
        "float",
        "? * 1e0",
        d -> single(d),
        "1.2345678",
        "16777216",
        "1e-45",
        "-3.4028234e38");
    add("float(7,3)", "double", "? * 1e0", d -> decimal(d, 7, 3));
    add(
        "double",
        "double",
        "?",
        d -> real(d),
        "5e-324",
        "1.7976931348623157e308",
        "0.30000000000000004e0",
        "2e23");
    for (int[] size :
        List.of(
            new int[] {1, 0},
            new int[] {12, 2},
            new int[] {18, 9},
            new int[] {38, 30},
            new int[] {65, 30})) {
      add(
          "decimal(" + size[0] + "," + size[1] + ")",
          size[0] > 38 ? "string" : "decimal(" + size[0] + ", " + size[1] + ")",
          "?",
          d -> decimal(d, size[0], size[1]),
          0,
          "-" + "9".repeat(size[0] - size[1]) + "." + "9".repeat(size[1]));
    }
    add("bit(1)", "boolean", "elt(? + 1, 'false', 'true')", d -> d.nextInt(2));
    add(
        "bit(13)",
        "binary",
        "lower(lpad(hex(?), 4, '0'))",
        d -> "b'" + digits(d, 13, 2) + "'",
        0,
        1);
    add(
        "bit(64)",
        "binary",
        "lower(lpad(hex(?), 16, '0'))",
        d -> "b'" + digits(d, 64, 2) + "'",
        1,
        "~0");
  }

  private void texts() {
    addText("char(12)" + UTF8, d -> quoted(text(d, 12)), "''", "' a '");
    addText("char(100)" + UTF8, d -> quoted(text(d, 100)));
    addText("char(4) CHARACTER SET utf16", d -> quoted(text(d, 4)), "'a '", "'Ġ'");
    addText(
        "varchar(300)" + UTF8,
        d -> quoted(text(d, 300)),
        "''",
        "'a '",
        "'__debezium_unavailable_value'",
        "'a\\0b'");
    addText("varchar(20)" + UTF8 + " COLLATE utf8mb4_bin", d -> quoted(text(d, 20)));
    for (String size : List.of("tiny", "", "medium", "long")) {
      addText(
          size + "text" + UTF8,
          d -> quoted(text(d, 60)),
          "''",
          size.length() == 6 ? "repeat('é', 40000)" : "' '");
      add(size + "blob", "binary", HEX, d -> "x'" + hex(d, 20) + "'", "''", "x'00'");
    }
    add(
        "binary(6)",
        "binary",
        HEX,
        d -> "x'" + hex(d, 6) + "'",
        "''",
        "x'0120'",
        "x'ff2020202020'");
    add("varbinary(300)", "binary", HEX, d -> "x'" + hex(d, 300) + "'", "''", "x'ff00'");
    addText(
        "enum('a,b', 'c\\\\d', 'it''s', '👍 yes', '2', 'new\\nline', ')')" + UTF8,
        d -> d.nextInt(1, 8),
        0,
        1,
        2,
        3,
        4,
        5,
        6,
        7);
    addText("enum('größe', 'é') CHARACTER SET latin1", d -> d.nextInt(1, 3));
    addText("enum(" + labels(300) + ")", d -> d.nextInt(1, 301), 300, 256);
    addText("set('c\\\\d', 'it''s', '👎', 'é')" + UTF8, d -> d.nextInt(16), 0, 15);
    addText("set(" + labels(64) + ")", d -> Long.toUnsignedString(d.nextLong()), "~0", "1 << 63");
  }

  private void times() {
    String iso = "if(? = 0, NULL, date_format(?, '%Y-%m-%dT%H:%i:%s.%f";
    add(
        "date",
        "date",
        "if(? = 0, NULL, cast(? AS char))",
        d -> quoted(day(d, 1, 9999)),
        "'1582-10-10'",
        "'0000-00-00'",
        "'9999-12-31'",
        "'0001-01-01'");
    add("year", "int", "? + 0", d -> d.nextInt(1901, 2156), 0, 1901, 2155);
    for (int digits : List.of(0, 1, 3, 4, 6)) {
      add(
          "datetime(" + digits + ")",
          "timestamp",
          iso + "'))",
          d -> quoted(day(d, 1, 9998) + " " + clock(d, 24)),
          "'1582-10-10 01:02:03.456789'",
          "'0000-00-00'",
          "'2025-03-30 02:30:00'",
          "'2011-12-30 12:00:00.001'",
          "'9999-12-31 23:59:59'");
      add(
          "timestamp(" + digits + ") NULL",
          "timestamptz",
          iso + "Z'))",
          d -> quoted(day(d, 1971, 2037) + " " + clock(d, 24)),
          "'1970-01-01 00:00:01'",
          "'0000-00-00'",
          "'2025-10-26 00:15:00'",
          "'2025-10-26 01:15:00'",
          "'2038-01-19 03:14:07'");
      add(
          "time(" + digits + ")",
          "string",
          "cast(? AS time(6))",
          d -> quoted((d.nextBoolean() ? "-" : "") + clock(d, 838)),
          "'-838:59:59'",
          "'00:00:00'",
          "'838:59:59'",
          "'-00:00:00.5'",
          "'-00:00:01.0001'",
          "'24:00:00'");
    }
  }

  private void shapes() {
    add(
        "point",
        "struct<x: double, y: double, wkb: binary, srid: int>",
        "if(? IS NULL, NULL, json_object('x', st_x(?), 'y', st_y(?), " + WKB + "))",
        d -> "point(" + real(d) + ", " + real(d) + ")",
        "st_geomfromtext('POINT(1 2)', 3857)");
    for (String shape :
        List.of(
            "geometry POINT(? 2)",
            "linestring LINESTRING(0 0, ? 2)",
            "polygon POLYGON((0 0, ? 2, 3 3, 0 0))",
            "multipoint MULTIPOINT(0 0, ? 2)",
            "multilinestring MULTILINESTRING((0 0, ? 2))",
            "multipolygon MULTIPOLYGON(((0 0, ? 2, 3 3, 0 0)))",
            "geometrycollection GEOMETRYCOLLECTION(POINT(? 2))")) {
      String[] parts = shape.split(" ", 2);
      add(
          parts[0],
          "struct<wkb: binary, srid: int>",
          "if(? IS NULL, NULL, json_object(" + WKB + "))",
          d ->
              "st_geomfromtext('"
                  + parts[1].replace("?", whole(d, 20) + ".1")
                  + "', "
                  + oneOf(d, List.of(0, 3857))
                  + ")");
    }
  }

  /** MySQL's JSON also holds decimals, times and bytes, and has another layout when it is large. */
  private void json(boolean mariaDb) {
    addText(
        "json",
        d ->
            quoted(
                "{\"b\": "
                    + Json.write(List.of(text(d, 20), whole(d, 64)))
                    + ", \"é\": "
                    + real(d)
                    + ", \"\": {}}"),
        "'null'",
        "'[0.0005, 12345678.9, 1e15, 1e16, 1e-7, 100.0, -0.0, 1.5e300, true, null]'",
        "'[18446744073709551615, -32768, 65535, 2147483648, \"\\\\u007f\\\\u0008/\"]'",
        "json_array(repeat('x', 70000), 1, 70000, json_object('a', -70000))",
        "json_array(1.50, -0.001, cast('-01:30:00.5' AS time(1)), date '2024-02-29', timestamp"
            + " '2024-02-29 01:02:03')",
        mariaDb ? "' [1,  2] '" : "json_array(x'00ff', b'101', cast(repeat('a', 99) AS binary))");
  }

  /** The first value has each character that one byte can stand for. */
  private void characterSet(String name) {
    byte[] bytes = new byte[255];
    IntStream.range(0, bytes.length).forEach(i -> bytes[i] = (byte) (i + 1));
    addText(
        "text CHARACTER SET " + name,
        d -> "convert(" + quoted(letters(d)) + " USING " + name + ")",
        name.matches(
                "latin\\d|cp(85|86|12).*|koi8.*|dec8|hp8|swe7|hebrew|greek|tis620|armscii8|keybcs2|mac.*|geostd8")
            ? "convert(replace(convert(_"
                + name
                + " x'"
                + HexFormat.of().formatHex(bytes)
                + "' USING utf8mb4), _utf8mb4 x'efbfbd', '?') USING "
                + name
                + ")"
            : "convert('\\\\~¥‾똠―～' USING " + name + ")");
  }

  private static String letters(Random dice) {
    return Stream.generate(() -> oneOf(dice, SCRIPTS))
        .limit(120)
        .map(script -> Character.toString(script[0] + dice.nextInt(script[1])))
        .collect(Collectors.joining());
  }

  private static String labels(int count) {
    return IntStream.range(0, count)
        .mapToObj(i -> "'l" + i + "'")
        .collect(Collectors.joining(", "));
  }

  private static String quoted(Object value) {
    return "'" + value.toString().replace("\\", "\\\\").replace("'", "''") + "'";
  }

  private void addText(String declared, Function<Random, Object> random, Object... edges) {
    add(declared, "string", "?", random, edges);
  }

  private void add(
      String declared,
      String stored,
      String answer,
      Function<Random, Object> random,
      Object... edges) {
    types.add(
        new SampledType(
            declared,
            stored,
            answer,
            Stream.of(edges).map(Object::toString).toList(),
            random.andThen(Object::toString)));
  }
}
