package dev.tidemark.database;

import dev.tidemark.common.TidemarkException;
import java.sql.Driver;
import java.util.List;
import java.util.Map;

/** A kind of database: how to reach it and speak to it. */
public enum Dialect {
  POSTGRESQL(List.of("jdbc:postgresql:"), "\"", "SET lock_timeout = '500ms'") {
    @Override
    Driver driver() {
      return new org.postgresql.Driver();
    }

    @Override
    Map<String, String> driverSettings() {
      return Map.of(
          "loginTimeout",
          "" + CONNECT_SECONDS,
          "ApplicationName",
          "tidemark",
          "tcpKeepAlive",
          "true");
    }
  },

  /** MariaDB's driver serves MySQL too. */
  MYSQL(List.of("jdbc:mariadb:", "jdbc:mysql:"), "`", "SET lock_wait_timeout = 1") {
    @Override
    Driver driver() {
      return new org.mariadb.jdbc.Driver();
    }

    @Override
    Map<String, String> driverSettings() {
      return Map.of(
          "connectTimeout", "" + CONNECT_SECONDS * 1_000,
          "tinyInt1isBit", "false",
          "yearIsDateType", "false",
          "allowLocalInfile", "false");
    }
  };

  private static final int CONNECT_SECONDS = 15;

  /** What its URLs start with. The first is the one that its driver takes. */
  @SuppressWarnings("ImmutableEnumChecker")
  private final List<String> schemes;

  private final String quote;
  private final String briefLocks;

  Dialect(List<String> schemes, String quote, String briefLocks) {
    this.schemes = schemes;
    this.quote = quote;
    this.briefLocks = briefLocks;
  }

  static Dialect of(String url) {
    for (Dialect dialect : values()) {
      if (dialect.schemes.stream().anyMatch(url::startsWith)) {
        return dialect;
      }
    }
    throw TidemarkException.refused(
        "--jdbc-url must start with jdbc:postgresql:, jdbc:mysql: or jdbc:mariadb:, as in"
            + " jdbc:postgresql://localhost:5432/shop.");
  }

  /** After this, a statement gives way instead of holding up those that queue behind its lock. */
  public String briefLocks() {
    return briefLocks;
  }

  /** DriverManager would not see drivers in the job jar from under Flink's class loader. */
  abstract Driver driver();

  abstract Map<String, String> driverSettings();

  String driverUrl(String url) {
    return url.replaceFirst("^jdbc:\\w+:", schemes.get(0));
  }

  String quote(String identifier) {
    return quote + identifier.replace(quote, quote + quote) + quote;
  }
}
