package dev.tidemark.stack;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A source database that holds the shipped table with the seed rows. */
interface Source {
  /** The name of its connector settings in debezium-config/, without the extension. */
  String kind();

  int port();

  /** The table with its schema, as {@code verify --source-table} takes it. */
  String table();

  String topic();

  /** A URL without credentials. */
  String jdbcUrl();

  /** A superuser's session in which double quotes mark identifiers. */
  Connection connect() throws SQLException;

  default void execute(String... statements) throws SQLException {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  /** Every row, in the form of {@link StackCatalog#rows}. */
  default List<Map<String, Object>> rows() throws SQLException {
    try (Connection connection = connect();
        Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery("SELECT * FROM online_retail")) {
      ResultSetMetaData columns = result.getMetaData();
      List<Map<String, Object>> rows = new ArrayList<>();
      while (result.next()) {
        Map<String, Object> row = new HashMap<>();
        for (int i = 1; i <= columns.getColumnCount(); i++) {
          boolean timestamp = columns.getColumnType(i) == Types.TIMESTAMP;
          row.put(
              columns.getColumnName(i),
              timestamp ? result.getObject(i, LocalDateTime.class) : result.getObject(i));
        }
        rows.add(row);
      }
      return rows;
    }
  }
}
