package dev.tidemark.dialect.postgres;

import dev.tidemark.database.DatabaseTable;
import java.util.List;

/**
 * Releases before 0.2.0 read values through Debezium 3.2. A type counts as misread unless it is
 * known that they stored it as this one does.
 */
final class MisreadTypes {
  /** Built-in types that were read exactly, in an array too. */
  private static final String WITH_ARRAYS =
      "bool|int[248]|float[48]|numeric|text|varchar|bpchar|name|uuid|jsonb?|xml|bit|point|date|time|timestamp(tz)?";

  /** An array of these became null or bytes if it had a null or several dimensions. */
  private static final String ALONE =
      "oid|char|bytea|inet|cidr|macaddr8?|jsonpath|tsvector|tsquery|pg_lsn|(int[48]|num|date|ts)range";

  /** Arrays of these were text, and so exact. */
  private static final String ONLY_ARRAYS = "_interval|_varbit";

  private static final String BUILT_IN =
      "^(_?(%s)|%s|%s)$".formatted(WITH_ARRAYS, ALONE, ONLY_ARRAYS);

  /**
   * Each column's type, and those that its domain rests on. Debezium took a type for the first one
   * of that name, which is harmless for a built-in one, and between enums or domains that are
   * alike.
   */
  private static final String COLUMNS =
      """
      WITH RECURSIVE typed (attnum, attname, oid, in_domain) AS (
        SELECT attnum, attname, atttypid, false FROM pg_attribute WHERE attrelid = ?::oid AND attnum > 0 AND NOT attisdropped
        UNION ALL SELECT attnum, attname, typbasetype, true FROM typed JOIN pg_type USING (oid) WHERE typtype = 'd')
      SELECT attname FROM typed JOIN pg_type t USING (oid)
      WHERE (in_domain AND t.typtype <> 'd' AND t.typcategory IN ('A', 'E'))
        OR CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname !~ ?
          ELSE (t.typtype NOT IN ('d', 'e') AND t.typname NOT IN ('citext', 'ltree', 'hstore', 'vector', 'halfvec'))
            OR EXISTS (SELECT FROM pg_type other WHERE other.typname = t.typname
              AND (other.typtype, other.typbasetype, other.typtypmod) <> (t.typtype, t.typbasetype, t.typtypmod)) END
      GROUP BY attnum, attname ORDER BY attnum
      """;

  private MisreadTypes() {}

  static List<String> columnsOf(PostgresDatabase database, DatabaseTable table) {
    return database
        .query(
            COLUMNS, row -> row.getString(1), Long.toString(Publishing.of(table).oid()), BUILT_IN)
        .stream()
        .filter(column -> !table.unlogged().contains(column))
        .toList();
  }
}
