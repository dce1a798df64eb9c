package dev.tidemark.e2e;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** Faults of the real SQLite catalog, made from a second connection. */
public final class CatalogFaults implements AutoCloseable {
  private final Connection connection;

  public CatalogFaults(Path home) throws SQLException {
    connection =
        DriverManager.getConnection(
            "jdbc:sqlite:" + home.resolve("catalog.db") + "?busy_timeout=60000");
  }

  /** Every commit waits until {@link #unlock}. */
  void lock() throws SQLException {
    execute("BEGIN IMMEDIATE");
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

  /** Once {@code after} more commits have landed in any tables, the next {@code count} fail. */
  public void failCommits(int after, int count) throws SQLException {
    execute("CREATE TABLE IF NOT EXISTS tried (one INT)");
    execute("DELETE FROM tried");
    execute(
        """
        CREATE TRIGGER fault BEFORE UPDATE ON iceberg_tables BEGIN
          INSERT INTO tried VALUES (1);
          SELECT RAISE(FAIL, 'injected commit failure')
            WHERE (SELECT count(*) FROM tried) BETWEEN %d AND %d;
        END
        """
            .formatted(after + 1, after + count));
  }

  /**
   * Every commit is reported as a conflict until {@link #allowCommits}. It lands all the same: at
   * once, or if {@code late} only when the next one on the same version is sent.
   */
  public void loseAnswers(boolean late) throws SQLException {
    execute("CREATE TABLE IF NOT EXISTS sent (base TEXT, next TEXT)");
    execute(
        """
        CREATE TRIGGER fault BEFORE UPDATE ON iceberg_tables BEGIN
          INSERT INTO sent VALUES (OLD.metadata_location, NEW.metadata_location);
          UPDATE iceberg_tables SET metadata_location =
              (SELECT next FROM sent WHERE base = OLD.metadata_location ORDER BY rowid LIMIT 1)
            WHERE metadata_location = OLD.metadata_location
              AND (SELECT count(*) FROM sent WHERE base = OLD.metadata_location) >= %d;
          SELECT RAISE(IGNORE);
        END
        """
            .formatted(late ? 2 : 1));
  }

  /** How many answers have been lost. */
  long lostAnswers() throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet count = statement.executeQuery("SELECT count(*) FROM sent")) {
      return count.getLong(1);
    }
  }

  public void allowCommits() throws SQLException {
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
