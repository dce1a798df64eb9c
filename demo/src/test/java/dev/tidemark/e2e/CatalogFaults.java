package dev.tidemark.e2e;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;

/** Faults of the real SQLite catalog, made from a second connection. */
final class CatalogFaults implements AutoCloseable {
  private final Connection connection;

  CatalogFaults(Path home) throws SQLException {
    connection =
        DriverManager.getConnection(
            "jdbc:sqlite:" + home.resolve("catalog.db") + "?busy_timeout=60000");
  }

  /** Every other client waits until {@link #unlock}. */
  void lock() throws SQLException {
    execute("BEGIN EXCLUSIVE");
  }

  void unlock() throws SQLException {
    execute("COMMIT");
  }

  /** Commits to the table with this name's suffix fail until {@link #allowCommits}. */
  void failCommits(String suffix) throws SQLException {
    execute(
        "CREATE TRIGGER fault BEFORE UPDATE ON iceberg_tables WHEN OLD.table_name = 'online_retail"
            + suffix
            + "' BEGIN SELECT RAISE(ABORT, 'injected commit failure'); END");
  }

  void allowCommits() throws SQLException {
    execute("DROP TRIGGER IF EXISTS fault");
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
