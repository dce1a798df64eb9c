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
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** PostgreSQL's types, each with an array of it. */
final class PostgresSamples {
  /** The types, and the functions that the answers use. */
  static final String SETUP =
      """
      CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE EXTENSION vector;
      CREATE TYPE mood AS ENUM ('calm', 'a,b', 'NULL', '', 'zwölf "🦊"');
      CREATE TYPE pair AS (said text, at timestamptz, took interval, paid money, raw bytea, part float8);
      CREATE TYPE floatrange AS RANGE (subtype = float8);
      CREATE DOMAIN price AS numeric(8,3);
      CREATE DOMAIN fee AS price;
      CREATE DOMAIN known_mood AS mood;
      CREATE DOMAIN moment AS timestamptz(3);
      CREATE DOMAIN counts AS int[];
      CREATE SCHEMA own; CREATE TYPE own.date AS ENUM ('today', '2024-01-01');
      CREATE FUNCTION iso(d date) RETURNS text RETURN CASE
        WHEN d = 'infinity' THEN '9999-12-31' WHEN d = '-infinity' THEN '0001-01-01'
        ELSE CASE WHEN d > '9999-12-31' THEN '+' || extract(year FROM d)
          ELSE to_char(extract(year FROM d) + (d < '0001-01-01')::int, 'FM0000') END
          || to_char(-extract(month FROM d), 'FM00') || to_char(-extract(day FROM d), 'FM00') END;
      CREATE FUNCTION iso(t timestamp) RETURNS text RETURN iso(t::date) || CASE
        WHEN t = 'infinity' THEN 'T23:59:59.999999' WHEN t = '-infinity' THEN 'T00:00:00.000000'
        ELSE to_char(t, '"T"HH24:MI:SS.US') END;
      CREATE FUNCTION reversed(f float8) RETURNS text RETURN encode(reverse(float8send(f)), 'hex')\
      """;

  /** What makes literals and answers the same in every session. */
  static final String SESSION =
      "SET timezone = 'UTC'; SET intervalstyle = postgres; SET extra_float_digits = 1; SET"
          + " bytea_output = hex; SET lc_monetary = 'C'; SET standard_conforming_strings = on; SET"
          + " array_nulls = on; SET xmloption = content; SET quote_all_identifiers = off; SET"
          + " search_path = public";

  private static final String OWN_TEXT = "concat(?)";
  private static final String INSTANT = "iso(? AT TIME ZONE 'UTC') || 'Z'";

  private final List<SampledType> types = new ArrayList<>();

  private PostgresSamples() {}

  static List<SampledType> all() {
    PostgresSamples samples = new PostgresSamples();
    samples.numbers();
    samples.texts();
    samples.times();
    samples.others();
    samples.ranges();
    samples.extensions();
    return samples.types;
  }

  private void numbers() {
    add("bool", "boolean", "?", d -> d.nextBoolean());
    add("int2", "int", "?", d -> whole(d, 16), "-32768", "32767");
    add("int4", "int", "?", d -> whole(d, 32), "-2147483648", "2147483647");
    add("int8", "long", "?", d -> whole(d, 64), "-9223372036854775808", "9223372036854775807");
    add("oid", "long", "?::int8", d -> d.nextLong(1L << 32), "4294967295", "0");
    add(
        "float4",
        "float",
        "?",
        d -> single(d),
        "NaN",
        "-0",
        "Infinity",
        "-Infinity",
        "1e-45",
        "3.4028235e38",
        "1.2345678");
    add(
        "float8",
        "double",
        "?",
        d -> real(d),
        "NaN",
        "-0",
        "-Infinity",
        "5e-324",
        "1.7976931348623157e308",
        "0.30000000000000004",
        "2e23");
    add("numeric(12,2)", "decimal(12, 2)", OWN_TEXT, d -> decimal(d, 12, 2), "-9999999999.99", "0");
    add("numeric(19,0)", "decimal(19, 0)", OWN_TEXT, d -> decimal(d, 19, 0), "9999999999999999999");
    add("numeric(38,38)", "decimal(38, 38)", OWN_TEXT, d -> decimal(d, 38, 38), "-1e-38");
    add("numeric(60,20)", "string", OWN_TEXT, d -> decimal(d, 60, 20), "1e-20");
    add("numeric(5,-2)", "string", OWN_TEXT, d -> decimal(d, 6, 0), "1200");
    add("numeric(2,4)", "string", OWN_TEXT, d -> "0.00" + digits(d, 2, 10), "0.0012");
    add(
        "numeric",
        "string",
        OWN_TEXT,
        d -> decimal(d, 50, d.nextInt(30)),
        "1.500",
        "1e300",
        "-1e-300");
    // A column of text takes what is unfit for an array's elements.
    types.add(
        type(
            "numeric",
            "string",
            OWN_TEXT,
            d -> d.nextInt(),
            "NaN",
            "-Infinity",
            "1e20000",
            "1e-16383"));
    add("fee", "decimal(8, 3)", OWN_TEXT, d -> decimal(d, 8, 3), "99999.999");
    addWithTextArray(
        "money",
        "decimal",
        "?::numeric::text",
        d -> decimal(d, 18, 2),
        "92233720368547758.07",
        "-92233720368547758.08",
        "-0.75");
  }

  private void texts() {
    addText(
        "text",
        d -> text(d, 60),
        "",
        "NULL",
        "__debezium_unavailable_value",
        "{a}",
        digits(new Random(0), 30_000, 10));
    addText("varchar(20)", d -> text(d, 20), "", " ");
    addText("char(12)", d -> text(d, 12), "", "a");
    addText("\"char\"", d -> (char) d.nextInt('!', '~'), "", "\\303");
    addText("name", d -> text(d, 20));
    addText("uuid", d -> new UUID(d.nextLong(), d.nextLong()));
    addText(
        "json",
        d -> Json.write(List.of(text(d, 20), whole(d, 64))),
        "null",
        " {\"a\": 1.50,  \"a\":\"\\u0000\"} ");
    addText(
        "jsonb",
        d -> Json.write(List.of(text(d, 20), whole(d, 64))),
        "null",
        "{\"b\": 1e40, \"a\": 1.50}");
    addText("jsonpath", d -> "$.a[" + d.nextInt(999) + "]");
    addText(
        "xml", d -> "<a b='" + d.nextInt() + "'>é</a>", "<?xml version=\"1.0\"?><a/>", "no root");
    addText("tsvector", d -> "é" + d.nextInt(999) + ":1A b", "");
    addText("tsquery", d -> "é" + d.nextInt(999) + " & !b:*");
    List<String> moods = List.of("calm", "a,b", "NULL", "", "zwölf \"🦊\"");
    addText("mood", d -> oneOf(d, moods), moods.toArray(String[]::new));
    addText("known_mood", d -> oneOf(d, moods));
    addText("own.date", d -> oneOf(d, List.of("today", "2024-01-01")));
    add("bytea", "binary", "encode(?, 'hex')", d -> "\\x" + hex(d, 20), "", "\\x00", "\\x5c78ff");
    addWithTextArray("bit(1)", "boolean", "? = B'1'", d -> d.nextInt(2));
    addWithTextArray(
        "bit(13)",
        "binary",
        "lpad(to_hex(?::int), 4, '0')",
        d -> digits(d, 13, 2),
        "0".repeat(13),
        "0".repeat(12) + "1");
    addText("varbit", d -> digits(d, d.nextInt(70), 2), "", "0", "00", "1", "01");
    addText("varbit(9)", d -> digits(d, d.nextInt(10), 2), "1", "01");
  }

  private void times() {
    add(
        "date",
        "date",
        "iso(?)",
        d -> day(d, 1, 9999),
        "infinity",
        "-infinity",
        "1582-10-10",
        "0044-03-15 BC",
        "0001-02-29 BC",
        "4713-01-01 BC",
        "5874897-12-31");
    String[] moments = {
      "infinity",
      "-infinity",
      "1582-10-10 01:02:03.456789",
      "0044-03-15 12:00:00.5 BC",
      "294246-12-31 23:59:59.999999",
      "1969-12-31 23:59:59.999999",
      "2025-03-30 02:30:00",
      "2011-12-30 12:00:00",
      "1880-01-01 00:00:00.001"
    };
    add("timestamp", "timestamp", "iso(?)", PostgresSamples::moment, moments);
    add("timestamp(0)", "timestamp", "iso(?)", PostgresSamples::moment);
    add("timestamptz", "timestamptz", INSTANT, d -> moment(d) + offset(d), moments);
    add("moment", "timestamptz", INSTANT, d -> moment(d) + offset(d));
    add(
        "time",
        "string",
        "to_char(?, 'HH24:MI:SS.US')",
        d -> clock(d, 24),
        "00:00",
        "24:00",
        "00:00:00.000001");
    add(
        "timetz",
        "string",
        "replace(concat(? AT TIME ZONE 'UTC'), '+00', 'Z')",
        d -> clock(d, 24) + offset(d),
        "00:00:00.001+15:59",
        "23:59:59.999999-15:59",
        "12:00+01:02:03");
    addWithTextArray(
        "interval",
        "long",
        "(extract(epoch FROM ?) * 1000000)::int8",
        d -> whole(d, 20) + " days " + (d.nextBoolean() ? "-" : "+") + clock(d, 9999),
        "0",
        "8.2 seconds",
        "-0.000001 seconds",
        "-1 day +23:59:59.999999",
        "2562047788:00:54.775807");
  }

  private void others() {
    types.add(
        arrayOf(
            type(
                "interval",
                "",
                OWN_TEXT,
                d -> whole(d, 20) + " months",
                "infinity",
                "1 year -1 day"),
            "string",
            OWN_TEXT));
    addText(
        "inet",
        d -> "10.0." + d.nextInt(256) + ".1/" + d.nextInt(33),
        "::1",
        "10.0.0.1",
        "::ffff:1.2.3.4/100");
    addText("cidr", d -> "10.0." + d.nextInt(256) + ".0/24", "2001:db8::/32");
    addText("macaddr", d -> digits(d, 12, 10));
    addText("macaddr8", d -> digits(d, 16, 10));
    addWithTextArray(
        "point",
        "struct<x: double, y: double, wkb: binary, srid: int>",
        "json_build_object('x', ?[0], 'y', ?[1], 'wkb', '0101000000' || reversed(?[0]) ||"
            + " reversed(?[1]), 'srid', NULL)",
        d -> "(" + real(d) + "," + real(d) + ")",
        "(NaN,-Infinity)");
    addText("line", d -> "{1," + whole(d, 20) / 7.0 + ",3}");
    for (String shape : List.of("lseg", "box", "path", "polygon")) {
      addText(shape, d -> "((0,0.1),(" + whole(d, 30) / 7.0 + ",2))");
    }
    addText("circle", d -> "<(" + whole(d, 30) / 7.0 + ",2),3>");
    addText("pg_lsn", d -> digits(d, 3, 10) + "/" + digits(d, 8, 10));
    addText("tid", d -> "(" + d.nextInt(9999) + ",1)");
    for (String id : List.of("xid", "xid8", "cid")) {
      addText(id, d -> d.nextLong(1L << 32));
    }
    addText("pg_snapshot", d -> "10:" + d.nextInt(20, 999) + ":12,14");
    addText("txid_snapshot", d -> "10:" + d.nextInt(20, 999) + ":");
    addText("regclass", d -> oneOf(d, List.of("pg_class", "pg_type", "information_schema.tables")));
    addText("regtype", d -> oneOf(d, List.of("int4", "timestamptz", "own.date")));
    addText("regconfig", d -> oneOf(d, List.of("english", "german")));
    addText("refcursor", d -> text(d, 20));
    addText("int2vector", d -> d.nextInt(999) + " 2");
    addText(
        "pair",
        d ->
            "(a"
                + d.nextInt()
                + ","
                + moment(d)
                + offset(d)
                + ",1 year 2 days,1234.50,\\\\x00ff,"
                + real(d)
                + ")",
        "(,,,,,)",
        "(\"a,\"\"b\",,,,,)");
    types.add(type("counts", "list<int>", "?", d -> "{" + d.nextInt() + ",NULL}", "{}"));
  }

  private void ranges() {
    range("int4range", "int4multirange", d -> whole(d, 30));
    range("int8range", "int8multirange", d -> whole(d, 60));
    range("numrange", "nummultirange", d -> decimal(d, 20, 5));
    range("daterange", "datemultirange", d -> day(d, 1, 9999));
    range("tsrange", "tsmultirange", PostgresSamples::moment);
    range("tstzrange", "tstzmultirange", d -> moment(d) + offset(d));
    range("floatrange", "floatmultirange", SampledType::real);
  }

  private void range(String range, String multirange, Function<Random, Object> bound) {
    addText(range, d -> "[" + bound.apply(d) + ",)", "empty", "(,)");
    addText(multirange, d -> "{(," + bound.apply(d) + "]}", "{}");
  }

  private void extensions() {
    addText("citext", d -> text(d, 20));
    addText("ltree", d -> "top.n" + d.nextInt(999), "");
    add(
        "hstore",
        "string",
        "(SELECT '{' || coalesce(string_agg(to_json(key) || ':' || coalesce(to_json(value)::text,"
            + " 'null'), ','), '') || '}' FROM each(?))",
        d -> quoted(text(d, 20)) + "=>" + quoted(text(d, 20)),
        "",
        "a=>NULL, b=>\"NULL\"");
    types.add(
        type(
            "vector(3)", "list<double>", "?::text::json", PostgresSamples::vector, "[0,-0,1e-45]"));
    types.add(
        type("halfvec", "list<float>", "?::text::json", d -> "[" + whole(d, 16) / 7f + ",0.1]"));
    types.add(
        type(
            "sparsevec",
            "struct<dimensions: int, vector: map<int, double>>",
            "regexp_replace(regexp_replace(?::text, '(\\d+):', '\"\\1\":', 'g'), '(.*)/(\\d+)',"
                + " '{\"dimensions\":\\2,\"vector\":\\1}')::json",
            d -> "{" + d.nextInt(1, 9) + ":" + single(d) + ",17:0.1,100:2}/100",
            "{}/1",
            "{70000:1}/1000000000"));
  }

  private static String vector(Random dice) {
    return "[" + single(dice) + "," + single(dice) + ",0.1]";
  }

  private static String quoted(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }

  private static String moment(Random dice) {
    return day(dice, dice.nextBoolean() ? 1 : 1970, dice.nextBoolean() ? 2040 : 9998)
        + " "
        + clock(dice, 24);
  }

  private static String offset(Random dice) {
    return oneOf(dice, List.of("+00", "-03:30", "+05:45", "+14"));
  }

  private void addText(String declared, Function<Random, Object> random, String... edges) {
    add(declared, "string", OWN_TEXT, random, edges);
  }

  private void add(
      String declared,
      String stored,
      String answer,
      Function<Random, Object> random,
      String... edges) {
    SampledType type = type(declared, stored, answer, random, edges);
    types.add(type);
    types.add(arrayOf(type, stored, answer));
  }

  /** In an array, its values are PostgreSQL's text. */
  private void addWithTextArray(
      String declared,
      String stored,
      String answer,
      Function<Random, Object> random,
      String... edges) {
    SampledType type = type(declared, stored, answer, random, edges);
    types.add(type);
    types.add(arrayOf(type, "string", OWN_TEXT));
  }

  private static SampledType type(
      String declared,
      String stored,
      String answer,
      Function<Random, Object> random,
      String... edges) {
    Function<Object, String> literal =
        value -> "'" + value.toString().replace("'", "''") + "'::" + declared;
    return new SampledType(
        declared,
        stored,
        "CASE WHEN num_nulls(?) = 0 THEN " + answer + " END",
        Stream.of(edges).map(literal).toList(),
        random.andThen(literal));
  }

  private static SampledType arrayOf(SampledType element, String stored, String answer) {
    String declared = element.declared() + "[]";
    Function<Stream<String>, String> literal =
        values -> values.collect(Collectors.joining(", ", "ARRAY[", "]::" + declared));
    return new SampledType(
        declared,
        "list<" + stored + ">",
        "CASE WHEN num_nulls(?) = 0 THEN ARRAY(SELECT CASE WHEN num_nulls(e) = 0 THEN "
            + answer.replace("?", "e")
            + " END FROM (SELECT unnest(?) e) u) END",
        List.of(
            literal.apply(Stream.of()),
            literal.apply(Stream.concat(element.edges().stream(), Stream.of("NULL")))),
        dice ->
            literal.apply(
                Stream.generate(() -> element.value(Integer.MAX_VALUE, dice))
                    .limit(dice.nextInt(1, 4))));
  }
}
