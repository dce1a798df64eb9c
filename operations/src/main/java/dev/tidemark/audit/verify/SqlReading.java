package dev.tidemark.audit.verify;

import dev.tidemark.audit.verify.SqlColumn.Kind;
import dev.tidemark.database.Dialect;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How {@code verify} reads one kind of database. The job uses none of this.
 *
 * @param session the statements that make a session read-only and its values exact
 * @param now selects the database's time in microseconds
 * @param unmirrored selects a table's columns that its log lacks; null if the log has all
 * @param kinds by the name of a type
 * @param exactly for a type whose values the driver would change, how to select one; {@code ?}
 *     stands for the column
 */
record SqlReading(
    List<String> session,
    String now,
    @Nullable String unmirrored,
    Map<String, Kind> kinds,
    Map<String, String> exactly) {

  private static final SqlReading POSTGRESQL =
      new SqlReading(
          List.of(
              "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
              // With row security on, rows hidden from this user would pass for deleted ones.
              "SET row_security = off",
              "SET extra_float_digits = 3"),
          "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
          // Before version 12, there is no such attribute.
          "SELECT attname FROM pg_attribute a WHERE attrelid = ?::regclass"
              + " AND to_jsonb(a) ->> 'attgenerated' <> '' ORDER BY attnum",
          byName(
              Map.ofEntries(
                  Map.entry(
                      Kind.TEXT,
                      "text varchar char bpchar citext name uuid xml ltree inet cidr macaddr"
                          + " macaddr8 int4range int8range numrange daterange tsrange"),
                  Map.entry(Kind.JSON, "json jsonb"),
                  Map.entry(
                      Kind.NUMBER,
                      "int2 int4 int8 smallserial serial bigserial oid numeric money float8"),
                  Map.entry(Kind.FLOAT, "float4"),
                  Map.entry(Kind.BOOLEAN, "bool bit"),
                  Map.entry(Kind.BYTES, "bytea"),
                  Map.entry(Kind.DATE, "date"),
                  Map.entry(Kind.TIME, "time"),
                  Map.entry(Kind.ZONED_TIME, "timetz"),
                  Map.entry(Kind.TIMESTAMP, "timestamp"),
                  Map.entry(Kind.ZONED_TIMESTAMP, "timestamptz"))),
          Map.of("money", "?::numeric", "_money", "?::numeric[]"));

  /** The driver's own text drops a fraction's leading zeros: .001 becomes .100000. */
  private static final String AS_TEXT = "CAST(? AS CHAR)";

  private static final SqlReading MYSQL =
      new SqlReading(
          List.of("SET SESSION TRANSACTION READ ONLY", "SET time_zone = '+00:00'"),
          // The log has whole seconds, and a later change in this second must not seem older.
          "SELECT UNIX_TIMESTAMP() * 1000000",
          null,
          byName(
              Map.of(
                  Kind.TEXT, "text varchar char uuid tinytext mediumtext longtext enum set",
                  Kind.JSON, "json",
                  Kind.NUMBER, "tinyint smallint mediumint int integer bigint decimal double year",
                  Kind.FLOAT, "float",
                  Kind.BITS, "bit",
                  Kind.BYTES, "binary varbinary tinyblob blob mediumblob longblob",
                  Kind.TIME, "time",
                  Kind.MYSQL_MOMENT, "date datetime timestamp")),
          Map.of(
              // The server prints a FLOAT with six digits only, and a DOUBLE in full.
              "float", "? + 0e0",
              "time", AS_TEXT,
              "date", AS_TEXT,
              "datetime", AS_TEXT,
              "timestamp", AS_TEXT));

  static SqlReading of(Dialect dialect) {
    return switch (dialect) {
      case POSTGRESQL -> POSTGRESQL;
      case MYSQL -> MYSQL;
    };
  }

  /** A type's name as {@link #kinds} has it. PostgreSQL's driver names an enum by its own name. */
  static String typeName(String name, int jdbcType) {
    return jdbcType == java.sql.Types.VARCHAR && !name.equals("json")
        ? "text"
        : name.replace(" unsigned", "");
  }

  private static Map<String, Kind> byName(Map<Kind, String> names) {
    Map<String, Kind> kinds = new HashMap<>();
    names.forEach((kind, all) -> List.of(all.split(" ")).forEach(name -> kinds.put(name, kind)));
    return kinds;
  }
}
