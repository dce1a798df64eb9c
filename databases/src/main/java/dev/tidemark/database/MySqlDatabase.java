package dev.tidemark.database;

import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * MySQL, read from its binary log. A position is a file's number and an offset in that file, and
 * covers the transactions that begin before it.
 */
public final class MySqlDatabase extends Database {
  static final String BRIEF_LOCKS = "SET lock_wait_timeout = 1";

  private static final int OFFSET_BITS = 40;
  private static final Set<String> OWN_SCHEMAS =
      Set.of("mysql", "sys", "information_schema", "performance_schema");

  private static final String COLUMNS =
      """
      SELECT c.table_schema, c.table_name, c.column_name, c.data_type, c.column_key = 'PRI', t.engine,
        concat_ws(' ', c.ordinal_position, c.column_type, c.character_set_name, c.is_nullable, c.generation_expression),
        c.privileges LIKE '%select%', c.numeric_precision > 38 AND c.data_type = 'decimal'
      FROM information_schema.columns c JOIN information_schema.tables t USING (table_schema, table_name)
      WHERE t.table_type = 'BASE TABLE' ORDER BY 1, 2, c.ordinal_position
      """;

  private static final String CASCADES =
      """
      SELECT k.table_schema, k.table_name, k.column_name, k.referenced_table_schema, k.referenced_table_name,
        k.referenced_column_name, delete_rule, update_rule
      FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage k
        ON (k.constraint_schema, k.table_name, k.constraint_name) = (r.constraint_schema, r.table_name, r.constraint_name)
        AND k.referenced_table_name IS NOT NULL
      WHERE delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL') ORDER BY 1, 2, 3, 4, 5, 6, 7, 8
      """;

  /**
   * The server would cut a float to six digits, and Debezium take the year 0 for 2000. In the log
   * that year is 1900.
   */
  private static final Map<String, String> CONVERSIONS =
      Map.of("float", "? + 0e0", "year", "if(? = 0, 1900, ? + 0)");

  private record Column(
      QualifiedName table,
      String name,
      String type,
      boolean inKey,
      String engine,
      String definition,
      boolean readable,
      boolean tooWide) {}

  private record LogFile(String name, long size) {}

  MySqlDatabase(DatabaseLogin login) {
    super(login);
  }

  public static long position(String file, long offset) {
    return Long.parseLong(StringUtils.substringAfterLast(file, '.')) << OFFSET_BITS | offset;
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
    return new TreeMap<>(
            Map.of(
                "binlog_format", "ROW", "binlog_row_image", "FULL", "binlog_row_value_options", ""))
        .entrySet().stream()
            .filter(
                setting -> !text("SELECT @@global." + setting.getKey()).equals(setting.getValue()))
            .map(
                setting ->
                    Advice.problem(
                        "With its present "
                            + setting.getKey()
                            + ", the log does not hold whole rows. Sessions that are open keep the"
                            + " old value.",
                        "SET PERSIST " + setting.getKey() + " = '" + setting.getValue() + "'"))
            .toList();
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

  private String user() {
    String account = text("SELECT current_user()");
    return login.quote(StringUtils.substringBeforeLast(account, "@"))
        + "@"
        + login.quote(StringUtils.substringAfterLast(account, '@'));
  }

  @Override
  List<QualifiedName> tableNames() {
    return query(
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type ="
                + " 'BASE TABLE'",
            row -> new QualifiedName(row.getString(1), row.getString(2)))
        .stream()
        .filter(name -> !OWN_SCHEMAS.contains(name.schema()))
        .toList();
  }

  @Override
  public List<DatabaseTable> tables(Predicate<QualifiedName> wanted, String slot) {
    List<Cascade.Reference> references =
        query(
            CASCADES,
            row ->
                new Cascade.Reference(
                    new QualifiedName(row.getString(1), row.getString(2)),
                    row.getString(3),
                    new QualifiedName(row.getString(4), row.getString(5)),
                    row.getString(6),
                    row.getString(7),
                    row.getString(8)));
    Map<QualifiedName, List<Column>> all =
        query(
                COLUMNS,
                row ->
                    new Column(
                        new QualifiedName(row.getString(1), row.getString(2)),
                        row.getString(3),
                        row.getString(4),
                        row.getBoolean(5),
                        row.getString(6),
                        row.getString(7),
                        row.getBoolean(8),
                        row.getBoolean(9)))
            .stream()
            .filter(column -> !OWN_SCHEMAS.contains(column.table().schema()))
            .collect(Collectors.groupingBy(Column::table, LinkedHashMap::new, Collectors.toList()));
    List<Advice> format = isSupported() ? formatProblems() : List.of();
    return all.keySet().stream()
        .filter(wanted)
        .map(name -> table(name, all, Cascade.into(name, references), format))
        .toList();
  }

  /** The log names no column, so it can be read only with the very columns that the table had. */
  private static String shape(List<Column> columns) {
    return columns.stream()
        .map(column -> column.definition() + column.inKey() + column.name())
        .toList()
        .toString();
  }

  private DatabaseTable table(
      QualifiedName name,
      Map<QualifiedName, List<Column>> all,
      List<Cascade> cascades,
      List<Advice> format) {
    List<Column> columns = all.getOrDefault(name, List.of());
    Map<String, Boolean> parts = new HashMap<>(Map.of(shape(columns), true));
    cascades.forEach(
        cause ->
            parts.put(
                cause.table()
                    + " "
                    + cause.column()
                    + shape(all.getOrDefault(cause.table(), List.of())),
                true));
    List<Advice> advice = new ArrayList<>(format);
    if (!columns.stream().allMatch(Column::readable)) {
      advice.add(
          Advice.problem(
              "The user may not read " + name + ".",
              "GRANT SELECT ON " + name.inSql(login) + " TO " + user()));
    }
    if (!"InnoDB".equals(columns.get(0).engine())) {
      advice.add(
          Advice.problem(
              name
                  + " has no transactions, so a snapshot of it would not meet the log. To change"
                  + " that locks it while it is rewritten.",
              impatiently("ALTER TABLE " + name.inSql(login) + " ENGINE = InnoDB")));
    }
    advice.addAll(cascadeAdvice(name, all, cascades));
    List<String> text =
        columns.stream()
            .filter(column -> column.tooWide() || column.type().matches("json|enum|set|time"))
            .map(column -> column.name() + " (" + column.type() + ")")
            .toList();
    if (!text.isEmpty()) {
      advice.add(
          Advice.note(
              "Iceberg has no type for these columns of "
                  + name
                  + ", which become text: "
                  + String.join(", ", text)
                  + "."));
    }
    List<String> names = columns.stream().map(Column::name).toList();
    return new DatabaseTable(
        name,
        names,
        columns.stream().filter(Column::inKey).map(Column::name).toList(),
        List.of(),
        names,
        columns.stream()
            .filter(column -> CONVERSIONS.containsKey(column.type()))
            .collect(
                Collectors.toMap(
                    Column::name, column -> CONVERSIONS.getOrDefault(column.type(), ""))),
        new TableShape(parts, "", ""),
        advice,
        Publishing.ALWAYS,
        cascades);
  }

  private List<Advice> cascadeAdvice(
      QualifiedName name, Map<QualifiedName, List<Column>> all, List<Cascade> cascades) {
    List<QualifiedName> parents = cascades.stream().map(Cascade::table).distinct().toList();
    List<Advice> advice = new ArrayList<>();
    for (QualifiedName parent : parents) {
      List<Column> columns = all.get(parent);
      if (columns == null || !columns.stream().allMatch(Column::readable)) {
        advice.add(
            Advice.problem(
                "Changes of " + parent + " cascade to " + name + ", and the user may not read it.",
                "GRANT SELECT ON " + parent.inSql(login) + " TO " + user()));
      }
    }
    if (!parents.isEmpty()) {
      advice.add(
          Advice.note(
              "MySQL does not log what a foreign key's cascade changes. So the job reads all of "
                  + name
                  + " again after each delete or change of a key that can cascade to it from "
                  + StringUtils.join(parents, ", ")
                  + ". A connector on Kafka misses those changes."));
    }
    return advice;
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
    return "GRANT LOCK TABLES ON " + login.quote(table.schema()) + ".* TO " + user();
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
    try {
      return !text("SHOW BINLOG EVENTS IN ? FROM " + offset + " LIMIT 1", file.name()).isEmpty();
    } catch (DatabaseProblem e) {
      if (!isConnected()) {
        throw e;
      }
      return false;
    }
  }

  @Override
  public Map<String, String> connectorSettings() {
    org.mariadb.jdbc.Configuration url;
    try {
      url = org.mariadb.jdbc.Configuration.parse(login.driverUrl());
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
