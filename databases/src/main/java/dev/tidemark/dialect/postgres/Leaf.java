package dev.tidemark.dialect.postgres;

import dev.tidemark.common.Hash;
import dev.tidemark.database.DatabaseTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A table or a partition that holds rows itself.
 *
 * @param name as SQL has it
 * @param storage changes for good when it is rewritten or truncated, and when it or a table above
 *     it is renamed or attached
 * @param readable whether the user may read all of its rows by its own name
 * @param heap whether it is stored in PostgreSQL's usual way
 * @param pages as the file has them, if it was measured
 * @param bytes with those of large values, if it was measured
 */
record Leaf(
    long oid, String name, String storage, boolean readable, boolean heap, long pages, long bytes) {
  /** {@code pg_partition_tree} would lock every partition. */
  private static final String LEAVES =
      """
      SELECT c.oid, format('%%s.%%I', c.relnamespace::regnamespace, c.relname),
        concat_ws(' ', c.relfilenode, (SELECT string_agg(concat_ws(' ', a.oid, (SELECT xmin FROM pg_type WHERE oid = a.reltype),
            (SELECT xmin FROM pg_inherits WHERE inhrelid = a.oid AND a.relispartition)), ' ' ORDER BY a.oid)
          FROM pg_class a WHERE a.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid))))),
        has_schema_privilege(c.relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid),
        c.relam = (SELECT oid FROM pg_am WHERE amname = 'heap'), %s
      FROM pg_class c WHERE c.relkind = 'r' AND c.oid = ANY (ARRAY(
        WITH RECURSIVE member (oid) AS (SELECT %s::oid UNION ALL SELECT inhrelid FROM member JOIN pg_inherits ON inhparent = member.oid
          WHERE (SELECT relkind FROM pg_class WHERE oid = member.oid) = 'p') SELECT oid FROM member))
      ORDER BY c.oid
      """;

  private static final String SIZES =
      "pg_relation_size(c.oid) / current_setting('block_size')::int,"
          + " pg_relation_size(c.oid) + coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0)";

  /** Those of a table or partition, the oldest first and without sizes. It takes no lock. */
  static List<Leaf> under(PostgresDatabase database, long oid) {
    return database.query(LEAVES.formatted("0, 0", "?"), Leaf::of, Long.toString(oid));
  }

  /** It locks each for a moment. */
  static List<Leaf> measured(PostgresDatabase database, DatabaseTable table) throws SQLException {
    return database.queryOnce(LEAVES.formatted(SIZES, Publishing.of(table).oid()), Leaf::of);
  }

  private static Leaf of(ResultSet row) throws SQLException {
    return new Leaf(
        row.getLong(1),
        row.getString(2),
        row.getString(3),
        row.getBoolean(4),
        row.getBoolean(5),
        row.getLong(6),
        row.getLong(7));
  }

  /** One number for the storage of these leaves of a table. */
  static long storageOf(DatabaseTable table, List<Leaf> leaves) {
    return Hash.of(
        leaves.stream()
            .map(Leaf::storage)
            .collect(Collectors.joining(", ", Publishing.of(table).oid() + ": ", "")));
  }
}
