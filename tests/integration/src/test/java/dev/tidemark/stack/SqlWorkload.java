package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Workspace;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Sessions that change the source table at once until closed. A row's Quantity only rises and a
 * deleted key never returns, so that any step backward shows in the table's history.
 */
final class SqlWorkload implements AutoCloseable {
  private static final int SESSIONS = 2;
  private static final AtomicInteger KEYS = new AtomicInteger();

  private final ScheduledExecutorService executor = Executors.newScheduledThreadPool(SESSIONS);
  private final List<Connection> connections = new ArrayList<>();
  private final List<ScheduledFuture<?>> sessions = new ArrayList<>();
  private final AtomicInteger transactions = new AtomicInteger();

  SqlWorkload(Source source) throws SQLException {
    for (int seed = 0; seed < SESSIONS; seed++) {
      Connection connection = source.connect();
      connections.add(connection);
      // Under MySQL's default, two sessions can deadlock on the gap where a key is missing.
      connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
      connection.setAutoCommit(false);
      Random random = new Random(KEYS.get() + seed);
      sessions.add(
          executor.scheduleWithFixedDelay(
              () -> transact(connection, random), 0, 50, TimeUnit.MILLISECONDS));
    }
  }

  /** Commits a few dozen transactions. */
  static void burst(Source source) throws Exception {
    try (SqlWorkload workload = new SqlWorkload(source)) {
      workload.awaitMore();
    }
  }

  void awaitMore() {
    int goal = transactions.get() + 30;
    Workspace.await("the workload goes on")
        .until(
            () -> {
              for (ScheduledFuture<?> session : sessions) {
                if (session.isDone()) {
                  session.get();
                }
              }
              return transactions.get() >= goal;
            });
  }

  @Override
  public void close() throws Exception {
    executor.shutdown();
    assertThat(executor.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
    for (Connection connection : connections) {
      connection.close();
    }
  }

  private void transact(Connection connection, Random random) {
    // One of the newest keys, so that the sessions meet on the same rows.
    String row = "\"InvoiceNo\" = 'W%d'".formatted(KEYS.get() - random.nextInt(15));
    String raise = "UPDATE online_retail SET \"Quantity\" = \"Quantity\" + 1 WHERE " + row;
    try (Statement statement = connection.createStatement()) {
      switch (random.nextInt(10)) {
        case 0 -> statement.execute("DELETE FROM online_retail WHERE " + row);
        case 1 ->
            statement.execute(
                "UPDATE online_retail SET \"InvoiceNo\" = 'M%d' WHERE %s"
                    .formatted(KEYS.incrementAndGet(), row));
        case 2, 3, 4, 5 -> statement.execute(insert("W" + KEYS.incrementAndGet()));
        default -> {
          statement.execute(raise);
          statement.execute(raise);
        }
      }
      if (random.nextInt(10) == 0) {
        connection.rollback();
      } else {
        connection.commit();
      }
      transactions.incrementAndGet();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  static String insert(String key) {
    return """
    INSERT INTO online_retail
      ("InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice", "Country")
    VALUES ('%s', 'SK-1', 'Tin whistle, größe 2', 1, '2024-03-31 02:30:00.123456', 0.1, 'Chile')
    """
        .formatted(key);
  }
}
