package dev.tidemark.dialect.mysql;

import dev.tidemark.database.Advice;
import dev.tidemark.database.ChangeLog;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.database.SourceSnapshot;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * MySQL, read from its binary log. A position is a file's number and an offset in that file, and
 * covers the transactions that begin before it.
 */
public final class MySqlDatabase extends Database {
  private static final int OFFSET_BITS = 40;
  private static final Map<String, String> WHOLE_ROWS =
      Map.of("binlog_format", "ROW", "binlog_row_image", "FULL", "binlog_row_value_options", "");

  private record LogFile(String name, long size) {}

  public MySqlDatabase(DatabaseLogin login) {
    super(login);
  }

  public static long position(String file, long offset) {
    return Long.parseLong(StringUtils.substringAfterLast(file, '.')) << OFFSET_BITS | offset;
  }

  @Override
  public boolean takesSetting(String name) {
    return false;
  }

  @Override
  public SourceSnapshot openSnapshot(ReadRequest request, Set<QualifiedName> keyless) {
    throw new UnsupportedOperationException();
  }

  @Override
  public ChangeLog openLog(ReadRequest request, long position, String offset) {
    throw new UnsupportedOperationException();
  }

  @Override
  public String name() {
    return text("SELECT database()");
  }

  @Override
  public String defaultSchema() {
    return name();
  }

  @Override
  public String logId() {
    return text("SELECT @@server_uuid");
  }

  @Override
  public List<Advice> advice() {
    String version = text("SELECT version()");
    if (!isSupported()) {
      return List.of(
          Advice.problem(
              "Reading the database itself needs MySQL 8 or newer, and this is "
                  + version
                  + ". Go through Kafka, with Debezium's connector for it."));
    }
    List<Advice> advice = new ArrayList<>();
    if (!text("SELECT @@log_bin").equals("1")) {
      advice.add(Advice.problem("The binary log is off. Start MySQL without skip-log-bin."));
    }
    advice.addAll(formatProblems());
    List<String> grants =
        query("SHOW GRANTS", row -> row.getString(1)).stream()
            .filter(grant -> grant.contains(" ON *.* "))
            .toList();
    List<String> lacking =
        Stream.of("SHOW DATABASES", "REPLICATION SLAVE", "REPLICATION CLIENT")
            .filter(
                right ->
                    grants.stream()
                        .noneMatch(
                            grant -> grant.contains(right) || grant.contains("ALL PRIVILEGES")))
            .toList();
    if (!lacking.isEmpty()) {
      advice.add(
          Advice.problem(
              "The user may not read the log and take a snapshot.",
              "GRANT " + String.join(", ", lacking) + " ON *.* TO " + user()));
    }
    if (lacking.isEmpty() && text("SELECT @@log_bin").equals("1") && isFiltered()) {
      advice.add(
          Advice.problem(
              "The server leaves some databases out of its log, which can also hide changes to"
                  + " others. Start it without binlog-do-db and binlog-ignore-db."));
    }
    long kept = Long.parseLong(text("SELECT @@binlog_expire_logs_seconds"));
    if (kept > 0 && kept < Duration.ofDays(1).toSeconds()) {
      advice.add(
          Advice.note(
              "The log is kept for less than a day. A job that is stopped for longer needs a new"
                  + " snapshot.",
              "SET PERSIST binlog_expire_logs_seconds = 604800"));
    }
    return advice;
  }

  private boolean isSupported() {
    return !text("SELECT version()").matches("5\\..*|.*MariaDB.*");
  }

  private List<Advice> formatProblems() {
    List<Advice> problems = new ArrayList<>();
    for (String setting : new TreeSet<>(WHOLE_ROWS.keySet())) {
      String needed = WHOLE_ROWS.get(setting);
      if (!text("SELECT @@global." + setting).equals(needed)) {
        problems.add(
            Advice.problem(
                "With its present "
                    + setting
                    + ", the log does not hold whole rows. Sessions that are open keep the old"
                    + " value.",
                "SET PERSIST " + setting + " = '" + needed + "'"));
      }
    }
    return problems;
  }

  String statusStatement() {
    return text("SELECT version()").matches("8\\.[01]\\..*")
        ? "SHOW MASTER STATUS"
        : "SHOW BINARY LOG STATUS";
  }

  private boolean isFiltered() {
    return query(
            statusStatement(),
            row ->
                !row.getString("Binlog_Do_DB").isEmpty()
                    || !row.getString("Binlog_Ignore_DB").isEmpty())
        .contains(true);
  }

  String user() {
    String account = text("SELECT current_user()");
    return login().quote(StringUtils.substringBeforeLast(account, "@"))
        + "@"
        + login().quote(StringUtils.substringAfterLast(account, '@'));
  }

  @Override
  protected List<QualifiedName> tableNames() {
    return new MySqlTables(this).names();
  }

  @Override
  public List<DatabaseTable> tables(Predicate<QualifiedName> wanted, String slot) {
    return new MySqlTables(this).read(wanted, isSupported() ? formatProblems() : List.of());
  }

  /**
   * Has a snapshot opened, and finds where it meets the log.
   *
   * @param keyless the tables among them to which no change can be applied twice
   * @param open opens the snapshot, and gives up any that it has opened before
   */
  public SnapshotStart openSnapshot(
      Set<QualifiedName> tables, Set<QualifiedName> keyless, Runnable open) {
    return new MySqlSnapshots(this, tables, open).start(keyless);
  }

  /** The statement that lets a snapshot lock a busy table for a moment. */
  public String allowingLock(QualifiedName table) {
    return "GRANT LOCK TABLES ON " + login().quote(table.schema()) + ".* TO " + user();
  }

  @Override
  protected String generatedKeyClause() {
    return "AUTO_INCREMENT";
  }

  @Override
  public Optional<Advice> unfitForConnector(DatabaseTable table) {
    return !table.key().isEmpty()
        ? Optional.empty()
        : Optional.of(
            Advice.note(
                "If "
                    + table.name()
                    + " is written all the time, the job needs the right to lock it for the"
                    + " moment in which a snapshot opens. A connector on Kafka takes no lock, and"
                    + " sends the rows twice that are inserted as its snapshot starts, so"
                    + " connector.json leaves the table out. Add it only if it is not written"
                    + " then.",
                allowingLock(table.name())));
  }

  @Override
  public Map<String, String> settingsOnKafka(String slot, String topicPrefix) {
    return new TreeMap<>(
        Map.of(
            "include.schema.changes", "false",
            "schema.history.internal.kafka.bootstrap.servers", "localhost:9092",
            "schema.history.internal.kafka.topic", topicPrefix + ".schema-history"));
  }

  private List<LogFile> files() {
    return query("SHOW BINARY LOGS", row -> new LogFile(row.getString(1), row.getLong(2)));
  }

  @Override
  public long markEnd() {
    return files().stream()
        .mapToLong(file -> position(file.name(), file.size()))
        .max()
        .orElseThrow();
  }

  @Override
  public long bytesAfter(long position) {
    return files().stream()
        .mapToLong(
            file ->
                Math.max(0, Math.min(file.size(), position(file.name(), file.size()) - position)))
        .sum();
  }

  @Override
  public Function<Long, Optional<String>> gaps(String slot) {
    List<LogFile> files = files();
    return position ->
        files.stream().anyMatch(file -> holds(file, position - position(file.name(), 0)))
            ? Optional.empty()
            : Optional.of(
                "The binary log no longer has the table's position: it has expired, or was purged"
                    + " or reset.");
  }

  /**
   * A log that was reset can have grown as long again, but hardly with an event at the same offset.
   */
  private boolean holds(LogFile file, long offset) {
    return offset >= 0
        && offset <= file.size()
        && (offset == file.size() || startsEvent(file, offset - 1) || startsEvent(file, offset));
  }

  private boolean startsEvent(LogFile file, long offset) {
    return hasResult("SHOW BINLOG EVENTS IN ? FROM " + offset + " LIMIT 1", file.name())
        .orElse(false);
  }

  @Override
  public Map<String, String> connectorSettings() {
    org.mariadb.jdbc.Configuration url;
    try {
      url = org.mariadb.jdbc.Configuration.parse(login().driverUrl());
    } catch (SQLException e) {
      throw new DatabaseProblem(DatabaseLogin.cannotConnect(e));
    }
    Map<String, String> settings =
        loginSettings(
            "io.debezium.connector.mysql.MySqlConnector",
            url.addresses().get(0).host,
            Integer.toString(url.addresses().get(0).port),
            StringUtils.substringBeforeLast(text("SELECT user()"), "@"));
    settings.put(
        "database.ssl.mode",
        switch (url.sslMode()) {
          case DISABLE -> "preferred";
          case TRUST -> "required";
          case VERIFY_CA -> "verify_ca";
          case VERIFY_FULL -> "verify_identity";
        });
    // Of two readers with one id, the server drops the first.
    settings.put(
        "database.server.id",
        Integer.toString(ThreadLocalRandom.current().nextInt(1 << 24, Integer.MAX_VALUE)));
    settings.put("bigint.unsigned.handling.mode", "precise");
    settings.put("enable.time.adjuster", "false");
    // Any other mode stops all writes to the server until its slowest query has ended.
    settings.put("snapshot.locking.mode", "none");
    return settings;
  }
}
