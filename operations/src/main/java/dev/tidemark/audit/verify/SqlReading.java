package dev.tidemark.audit.verify;

import dev.tidemark.change.ColumnType;
import dev.tidemark.database.Dialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;

/** How {@code verify} reads one kind of database. The job uses none of this. */
interface SqlReading {
  /**
   * How to read the values of one type.
   *
   * @param select an expression in which {@code ?} stands for the column. It gives bytes, which are
   *     UTF-8 unless the type is binary.
   * @param read takes those bytes, and the table's column
   */
  record SqlType(
      String select, Equivalence likeness, BiFunction<byte[], ColumnType, SqlValue> read) {}

  /**
   * A source table.
   *
   * @param settings make a session read-only, and its answers whole and always the same
   * @param from its name in such a session
   * @param unlogged the columns that the log may lack
   */
  record Described(
      List<String> settings, String from, Map<String, SqlType> columns, Set<String> unlogged) {}

  /** {@code direct} is whether the job reads the database itself, and so rounds no value. */
  static SqlReading of(Dialect dialect, boolean direct) {
    return switch (dialect) {
      case POSTGRESQL -> new PostgresReading(direct);
      case MYSQL -> new MySqlReading(direct);
    };
  }

  /** Takes a session as the user gets it. */
  Described describe(Connection connection, String quotedTable) throws SQLException;

  /** Selects the database's time in microseconds. */
  String now();
}
