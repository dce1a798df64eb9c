package dev.tidemark.embedded;

import com.mysql.cj.MysqlConnection;
import com.mysql.cj.Query;
import com.mysql.cj.interceptors.QueryInterceptor;
import com.mysql.cj.jdbc.NonRegisteringDriver;
import com.mysql.cj.log.Log;
import com.mysql.cj.protocol.Resultset;
import com.mysql.cj.protocol.ServerSession;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets the job choose the moment at which MySQL's snapshot opens, just before the first rows are
 * selected. Debezium gives no access to its connection, but the driver does.
 */
public final class SnapshotOpener implements QueryInterceptor {
  private static final String ID = "tidemarkSnapshot";

  /** The driver makes this object from its name, so it finds its work by a property. */
  private static final Map<String, Consumer<Runnable>> WAITING = new ConcurrentHashMap<>();

  private String id = "";
  private @Nullable Connection connection;

  /** MySQL's driver, with this class in each of its connections. */
  public static final class Driver extends NonRegisteringDriver {
    public Driver() throws SQLException {}

    @Override
    public Connection connect(String url, Properties given) throws SQLException {
      Properties properties = new Properties();
      properties.putAll(given);
      properties.put("queryInterceptors", SnapshotOpener.class.getName());
      return super.connect(url, properties);
    }
  }

  /** Returns the settings under which a connector calls {@code opening} once. */
  static Map<String, String> register(Map<String, String> settings, Consumer<Runnable> opening) {
    String id = UUID.randomUUID().toString();
    WAITING.put(id, opening);
    Map<String, String> all = new HashMap<>(settings);
    all.put("database.jdbc.driver", Driver.class.getName());
    all.put("driver." + ID, id);
    return all;
  }

  static void forget(Properties settings) {
    WAITING.remove(settings.getProperty("driver." + ID, ""));
  }

  @Override
  public QueryInterceptor init(MysqlConnection session, Properties properties, Log log) {
    id = properties.getProperty(ID, "");
    connection = (Connection) session;
    return this;
  }

  @Override
  @SuppressWarnings("TypeParameterUnusedInFormals")
  public <T extends Resultset> @Nullable T preProcess(Supplier<String> sql, Query query) {
    Connection session = connection;
    if (session != null && sql.get().startsWith(SnapshotSelect.START)) {
      Consumer<Runnable> opening = WAITING.remove(id);
      if (opening != null) {
        opening.accept(() -> open(session));
      }
    }
    return null;
  }

  private static void open(Connection session) {
    try (Statement statement = session.createStatement()) {
      statement.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    } catch (SQLException e) {
      throw new DatabaseProblem("Cannot open a snapshot: " + DatabaseLogin.said(e) + ".");
    }
  }

  @Override
  public boolean executeTopLevelOnly() {
    return true;
  }

  @Override
  public <T extends Resultset> @Nullable T postProcess(
      Supplier<String> sql, Query query, T result, ServerSession session) {
    return null;
  }

  @Override
  public void destroy() {}
}
