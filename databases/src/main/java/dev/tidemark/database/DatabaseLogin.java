package dev.tidemark.database;

import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How to reach a database.
 *
 * @param password a reference that {@link Secrets} resolves, and never the password itself
 */
public record DatabaseLogin(String url, @Nullable String user, @Nullable String password)
    implements Serializable {
  private static final int CONNECT_SECONDS = 15;
  private static final Pattern SCHEME = Pattern.compile("jdbc:(postgresql|mysql|mariadb):");
  private static final Pattern URL_PASSWORD = Pattern.compile("(?i)[?&;(,]password\\d?=|//[^/?]*@");

  public DatabaseLogin {
    if (!SCHEME.matcher(url).lookingAt()) {
      throw TidemarkException.refused(
          "--jdbc-url must start with jdbc:postgresql:, jdbc:mysql: or jdbc:mariadb:, as in"
              + " jdbc:postgresql://localhost:5432/shop.");
    }
    if (URL_PASSWORD.matcher(url).find()) {
      throw TidemarkException.refused(
          "Keep the login out of --jdbc-url, where other users can see it. Use --jdbc-user, and"
              + " --jdbc-password-env or --jdbc-password-file.");
    }
  }

  public boolean isPostgres() {
    return url.startsWith("jdbc:postgresql:");
  }

  /** MariaDB's driver serves MySQL too. */
  String driverUrl() {
    return url.replaceFirst("^jdbc:mysql:", "jdbc:mariadb:");
  }

  public String quote(String identifier) {
    String quote = isPostgres() ? "\"" : "`";
    return quote + identifier.replace(quote, quote + quote) + quote;
  }

  public Connection connect() throws SQLException {
    Properties login = new Properties();
    if (user != null) {
      login.put("user", user);
    }
    if (password != null) {
      login.put("password", Secrets.resolve("jdbc-password", password));
    }
    login.putAll(
        isPostgres()
            ? Map.of(
                "loginTimeout",
                "" + CONNECT_SECONDS,
                "ApplicationName",
                "tidemark",
                "tcpKeepAlive",
                "true")
            : Map.of(
                "connectTimeout",
                "" + CONNECT_SECONDS * 1_000,
                "tinyInt1isBit",
                "false",
                "yearIsDateType",
                "false",
                "allowLocalInfile",
                "false"));
    // DriverManager would not see drivers in the job jar from under Flink's class loader.
    Driver driver = isPostgres() ? new org.postgresql.Driver() : new org.mariadb.jdbc.Driver();
    Connection connection = driver.connect(driverUrl(), login);
    if (connection == null) {
      throw new SQLException("the URL is not understood");
    }
    return connection;
  }

  public static String cannotConnect(SQLException failure) {
    return "Cannot connect to the database: "
        + said(failure)
        + ". Check --jdbc-url, --jdbc-user and the password.";
  }

  /** The first line of the database's message, without secrets. */
  public static String said(Throwable failure) {
    return Secrets.hide(String.valueOf(failure.getMessage()))
        .lines()
        .findFirst()
        .orElse("")
        .replaceFirst("\\.$", "");
  }
}
