package dev.tidemark.dialect.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.database.DatabaseTable;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * How a table's first rows lie in its pages. Statistics may be stale or missing.
 *
 * @param pages how many have any of these rows
 * @param lastItem the highest number that one of them has in its page, and at least 1
 */
record RowSample(long rows, long pages, int lastItem) {
  private static final int ROWS = 2000;

  /** For a table that begins with so many empty pages that it takes too long to look. */
  private static final RowSample GUESS = new RowSample(ROWS, ROWS / 100, 100);

  private static final String SAMPLE =
      """
      SELECT count(*), count(DISTINCT (tableoid, place[0])), coalesce(max(place[1]), 1)
      FROM (SELECT tableoid, ctid::text::point AS place FROM %s LIMIT %s) sample
      """;

  private static final String STATISTICS =
      """
      SELECT coalesce(sum(greatest(reltuples::int8, pg_stat_get_live_tuples(oid))), 0), bool_or(reltuples > 0)
      FROM pg_class WHERE relkind = 'r' AND oid = ANY (?::oid[])
      """;

  private record Statistics(long rows, boolean isAnalysed) {}

  static RowSample of(PostgresDatabase database, DatabaseTable table) throws SQLException {
    return new Batches(database, ROWS)
        .fetch(SAMPLE.formatted(TableCopy.whole(database, table), ROWS))
        .map(lines -> StringUtils.split(new String(lines.get(0), UTF_8)))
        .map(values -> Stream.of(values).map(Integer::valueOf).toList())
        .map(numbers -> new RowSample(numbers.get(0), numbers.get(1), numbers.get(2)))
        .orElse(GUESS);
  }

  /** About how many rows the table has, if these are its measured leaves. */
  long rowsIn(List<Leaf> leaves) {
    return rows < ROWS ? rows : leaves.stream().mapToLong(Leaf::pages).sum() * rows / pages;
  }

  /** It looks into a table only if that was never analysed, and does not wait for it. */
  static long estimate(PostgresDatabase database, DatabaseTable table) {
    Statistics statistics =
        database
            .query(
                STATISTICS,
                row -> new Statistics(row.getLong(1), row.getBoolean(2)),
                Publishing.of(table).relations().stream()
                    .map(relation -> Long.toString(relation.oid()))
                    .collect(Collectors.joining(",", "{", "}")))
            .get(0);
    if (statistics.isAnalysed()) {
      return statistics.rows();
    }
    database.execute("SET lock_timeout = 1");
    try {
      return of(database, table).rowsIn(Leaf.measured(database, table));
    } catch (SQLException lockedOrGone) {
      return statistics.rows();
    } finally {
      database.execute(database.login().dialect().briefLocks());
    }
  }
}
