package dev.tidemark.generator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.ChunkGate;
import dev.tidemark.e2e.LoggedDatabase;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A new database on the shared PostgreSQL, MySQL or MariaDB server, which the job reads itself. */
final class DatabaseFeeder implements Feeder {
  final ChunkGate gate;

  private final LoggedDatabase database;
  private final Connection connection;
  private final User user;
  private final List<Map<String, ?>> entries = new ArrayList<>();

  DatabaseFeeder(LoggedDatabase database, User user) throws Exception {
    this.user = user;
    this.database = database;
    gate = database.gate();
    connection = database.connect();
    if (!database.isPostgres()) {
      execute("ALTER DATABASE CHARACTER SET utf8mb4", List.of());
    }
  }

  @Override
  public void create(ModelTable table, Map<String, List<String>> options) throws SQLException {
    String columns =
        join(
            table.columns(),
            ", ",
            column ->
                column.name
                    + " "
                    + (database.isPostgres() ? column.type.postgres : column.type.mysql)
                    + collationOf(column));
    String key =
        table.appendOnly ? "" : ", PRIMARY KEY (" + join(table.key, ", ", each -> each.name) + ")";
    execute("CREATE TABLE " + table.name + " (" + columns + key + ")", List.of());
    if (database.isPostgres() && table.logsWholeRows()) {
      execute("ALTER TABLE " + table.name + " REPLICA IDENTITY FULL", List.of());
    }
    storeLargeValuesApart(table);
    commit(
        table.rows.values().stream()
            .map(row -> new SourceChange(table, null, row, Set.of()))
            .toList());
    Map<String, Object> entry = new TreeMap<>(options);
    entry.put("source-table", nameOf(table));
    entries.add(entry);
    table.expected.skipVersions();
  }

  private String collationOf(ModelColumn column) {
    if (column.shape != KeyShape.COLLATED_TEXT) {
      return "";
    }
    return database.isPostgres() ? " COLLATE \"sv-x-icu\"" : " COLLATE utf8mb4_swedish_ci";
  }

  /** PostgreSQL would compress them instead. */
  private void storeLargeValuesApart(ModelTable table) throws SQLException {
    for (ModelColumn column : table.columns()) {
      if (database.isPostgres() && column.type == ValueType.LARGE) {
        execute(
            "ALTER TABLE %s ALTER %s SET STORAGE EXTERNAL".formatted(table.name, column.name),
            List.of());
      }
    }
  }

  private String nameOf(ModelTable table) {
    return (database.isPostgres() ? "public" : database.name) + "." + table.name;
  }

  @Override
  public Map<String, Object> settings() {
    return Map.of(
        "jdbc-url",
        database.url(),
        "jdbc-user",
        LoggedDatabase.USER,
        "jdbc-password-file",
        database.passwordFile.toString(),
        "tables",
        entries);
  }

  @Override
  public void commit(List<SourceChange> changes) throws SQLException {
    connection.setAutoCommit(false);
    for (SourceChange change : changes) {
      execute(change);
    }
    connection.commit();
    connection.setAutoCommit(true);
  }

  /** A transaction of which the log shows nothing. */
  void commitUnlogged(ModelTable table, List<SourceChange> changes) throws SQLException {
    execute(database.logging(table.name, false), List.of());
    commit(changes);
    execute(database.logging(table.name, true), List.of());
  }

  void reorganize(ModelTable table, LoadSteps.Reorganization how) throws SQLException {
    execute((database.isPostgres() ? how.postgres : how.mysql).formatted(table.name), List.of());
  }

  private void execute(SourceChange change) throws SQLException {
    ModelTable table = change.table();
    List<ModelColumn> set =
        table.columns().stream().filter(column -> !change.unchanged().contains(column)).toList();
    List<@Nullable Object> values = new ArrayList<>(valuesOf(change.after(), set));
    values.addAll(valuesOf(change.before(), table.key));
    String where = " WHERE " + join(table.key, " AND ", column -> column.name + " = ?");
    if (change.truncates()) {
      execute("TRUNCATE TABLE " + table.name, values);
    } else if (change.before() == null) {
      execute("INSERT INTO " + table.name + " VALUES (" + join(set, ", ", c -> "?") + ")", values);
    } else if (change.after() == null) {
      execute("DELETE FROM " + table.name + where, values);
    } else {
      execute(
          "UPDATE " + table.name + " SET " + join(set, ", ", c -> c.name + " = ?") + where, values);
    }
  }

  private static List<@Nullable Object> valuesOf(
      @Nullable ModelRow row, List<ModelColumn> columns) {
    return columns.stream()
        .filter(column -> row != null)
        .map(column -> row.get(column) == null ? null : column.type.inJava(row.get(column)))
        .toList();
  }

  private void execute(String sql, List<@Nullable Object> values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.size(); i++) {
        statement.setObject(i + 1, values.get(i));
      }
      statement.execute();
    }
  }

  private static String join(
      List<ModelColumn> columns, String separator, Function<ModelColumn, String> spelling) {
    return columns.stream().map(spelling).collect(Collectors.joining(separator));
  }

  @Override
  public void migrate(ModelTable table, Ddl ddl) throws SQLException {
    execute(
        "ALTER TABLE " + table.name + " " + (database.isPostgres() ? ddl.postgres() : ddl.mysql()),
        List.of());
    storeLargeValuesApart(table);
    table.mayBeLoading = true;
    if (!database.isPostgres() && !Waiting.HISTORY_ACROSS_MYSQL_MIGRATIONS.isOn()) {
      table.expected.skipLaterVersions();
    }
  }

  @Override
  public void snapshot(ModelTable table, List<SourceChange> missed) throws Exception {
    commit(missed);
    table.mayBeLoading = true;
    user.queue(List.of("run", "--once", "--resnapshot", "--source-table", nameOf(table)));
  }

  @Override
  public List<List<String>> replay(ModelTable table) {
    return List.of(List.of("replay", "--source-table", nameOf(table)));
  }

  /** So a mirror that equals the model equals the database. */
  @Override
  public void caughtUp(ModelTable table) throws SQLException {
    List<List<@Nullable String>> rows = new ArrayList<>();
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery("SELECT * FROM " + table.name)) {
      while (result.next()) {
        List<@Nullable String> row = new ArrayList<>();
        for (ModelColumn column : table.columns()) {
          row.add(ValueType.textOf(result.getObject(column.name)));
        }
        rows.add(row);
      }
    }
    assertThat(rows)
        .as("the rows of %s in the database, beside the model's", table.name)
        .containsExactlyInAnyOrderElementsOf(
            table.rows.values().stream().map(row -> row.get(table.columns())).toList());
  }

  @Override
  public void close() throws SQLException {
    connection.close();
    database.drop();
  }
}
