package dev.tidemark.dialect.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.DatabaseLogin;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Opens the connections that read rows. On them a value has one text, whatever the server, the
 * database, the role, the URL or the JVM has set.
 */
final class ReadSettings {
  /** The connector gave these to the driver, unless they were about its own work. */
  private static final Pattern CONNECTS =
      Pattern.compile("driver\\..+|database\\.(?!(in|ex)clude\\.list|query\\.timeout|server\\.).+");

  /** A semicolon that is doubled stands for itself. */
  private static final Pattern BETWEEN_STATEMENTS = Pattern.compile("(?<!;);(?!;)");

  private static final Map<String, String> FIXED =
      Map.of(
          "DateStyle", "ISO, MDY",
          "IntervalStyle", "postgres",
          "TimeZone", "UTC",
          "extra_float_digits", "3",
          "bytea_output", "hex",
          // A key that is an array is read back from its text.
          "array_nulls", "on",
          // These two spell the names in a regclass and the like.
          "search_path", "public",
          "quote_all_identifiers", "off",
          // A policy then fails the load, and does not hide rows from it.
          "row_security", "off");

  /** What the database or all roles have set, in that order. */
  private static final String MONEY_OF_DATABASE =
      """
      SELECT substr(setting, length('lc_monetary=') + 1) FROM pg_db_role_setting, unnest(setconfig) setting
      WHERE setrole = 0 AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
        AND starts_with(setting, 'lc_monetary=') ORDER BY setdatabase DESC
      """;

  /** Whether the role or the URL hides the server's setting, and the user may read that. */
  private static final String MAY_ASK_SERVER =
      """
      SELECT 1 FROM pg_settings WHERE name = 'lc_monetary' AND source IN ('user', 'database user', 'client')
        AND has_table_privilege('pg_file_settings', 'SELECT') AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE')
      """;

  private static final String MONEY_OF_SERVER =
      "SELECT setting FROM pg_file_settings WHERE name = 'lc_monetary' AND applied";

  private final PostgresDatabase database;
  private final Map<String, String> given;
  private final Map<String, String> moneyLocale;
  private @Nullable MoneyFormat money;

  ReadSettings(PostgresDatabase database, Map<String, String> given) {
    this.database = database;
    this.given = given;
    moneyLocale = Map.of("lc_monetary", moneyLocale());
  }

  static boolean takes(String name) {
    return TypeMapping.SETTINGS.contains(name) || CONNECTS.matcher(name).matches();
  }

  /** It says what a stored amount means, so that of the job's role counts only as a last resort. */
  private String moneyLocale() {
    String locale = database.text(MONEY_OF_DATABASE);
    if (locale.isEmpty() && !database.text(MAY_ASK_SERVER).isEmpty()) {
      locale = database.text(MONEY_OF_SERVER);
    }
    return locale.isEmpty() ? database.text("SHOW lc_monetary") : locale;
  }

  /** It may use the session {@code idle} while it converts a value. */
  TypeMapping mapping(PostgresDatabase idle) {
    return new TypeMapping(given, () -> money(idle));
  }

  /** It is asked late, since the database's encoding may lack the symbol of an unused currency. */
  private MoneyFormat money(PostgresDatabase idle) {
    if (money == null) {
      idle.set(moneyLocale);
      money = new MoneyFormat(idle.text("SELECT 1::money::text"));
    }
    return money;
  }

  PostgresDatabase connectForLoad() {
    return connect(
        Map.of(),
        Stream.of(BETWEEN_STATEMENTS.split(given.getOrDefault("database.initial.statements", "")))
            .filter(sql -> !sql.isBlank())
            .map(sql -> sql.replace(";;", ";"))
            .toList());
  }

  /** It waits for an answer without a limit, so its user has to watch the server. */
  PostgresDatabase connectForReplication() {
    PostgresDatabase replication =
        connect(
            Map.of(
                "replication", "database",
                "assumeMinServerVersion", "13",
                "preferQueryMode", "simple",
                "allowEncodingChanges", "true"),
            List.of());
    replication.waitWithoutLimit();
    return replication;
  }

  private PostgresDatabase connect(Map<String, String> needed, List<String> statements) {
    Map<String, String> settings = database.connectorSettings();
    settings.remove("database.password");
    settings.putAll(given);
    Map<String, String> properties = new HashMap<>();
    for (String prefix : List.of("database.", "driver.")) {
      settings.forEach(
          (name, value) -> {
            if (name.startsWith(prefix)) {
              properties.put(name.substring(prefix.length()), value);
            }
          });
    }
    // A savepoint of the driver's would keep a transaction from taking a snapshot.
    properties.put("autosave", "never");
    properties.putAll(needed);
    String url =
        "jdbc:postgresql://%s:%s/%s"
            .formatted(
                properties.remove("hostname"),
                properties.remove("port"),
                URLEncoder.encode(requireNonNull(properties.remove("dbname")), UTF_8));
    PostgresDatabase reading =
        new PostgresDatabase(new DatabaseLogin(url, null, database.login().password()), properties);
    try {
      if (!reading.logId().equals(database.logId())) {
        throw TidemarkException.refused(
            "The settings file's debezium.database.hostname, port and dbname lead to another"
                + " database than --jdbc-url does. Correct or remove them.");
      }
      statements.forEach(reading::execute);
      reading.set(FIXED);
      reading.set(moneyLocale);
      return reading;
    } catch (RuntimeException e) {
      reading.close();
      throw e;
    }
  }
}
