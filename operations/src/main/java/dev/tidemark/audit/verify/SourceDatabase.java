package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Nearest;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.QualifiedName;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** One table of PostgreSQL, MySQL or MariaDB, read in a read-only session and never held whole. */
public final class SourceDatabase {
  private static final int FETCH_ROWS = 1_000;

  private final DatabaseLogin login;
  private final SqlReading reading;
  private final String name;
  private final String quotedName;

  /** The columns that both sides have, and how to read each. */
  record Plan(ComparedColumns shape, List<SqlColumn> columns) {}

  public SourceDatabase(DatabaseLogin login, String table) {
    this.login = login;
    this.reading = SqlReading.of(login.dialect());
    this.name = table;
    this.quotedName = QualifiedName.parse(table).inSql(login);
  }

  public String name() {
    return name;
  }

  /** Matches the source's columns with the table's, and notes those that cannot be compared. */
  Plan plan(ComparedColumns shape, Set<String> masked, Findings findings) {
    List<String> notes = findings.notes;
    Map<String, String> types = columnTypes();
    List<String> all = List.copyOf(types.keySet());
    List<SqlColumn> columns = new ArrayList<>();
    Map<String, Equivalence> likeness = new HashMap<>();
    for (Types.NestedField column : shape.schema().columns()) {
      String source =
          all.contains(column.name()) ? column.name() : inAnotherCase(column.name(), all, shape);
      if (masked.contains(column.name())) {
        if (shape.key().contains(column)) {
          throw TidemarkException.refused(
              "The connector masks the key column "
                  + column.name()
                  + ", so rows cannot be matched. A table that is read from Kafka can be compared"
                  + " with its topic instead.");
        }
        types.remove(source);
        notes.add("Column " + column.name() + " was not read: the connector masks it.");
        continue;
      }
      String type = source == null ? null : types.remove(source);
      SqlColumn sql =
          source == null || type == null
              ? null
              : SqlColumn.of(column, login.quote(source), type, reading);
      if (sql != null) {
        columns.add(sql);
        likeness.put(column.name(), sql.likeness());
      } else if (!shape.key().contains(column)) {
        String why =
            type == null
                ? "the source does not have it"
                : "verify cannot read the source's " + type + " as " + column.type();
        notes.add("Column " + column.name() + " was not compared: " + why + ".");
      } else if (type == null) {
        throw TidemarkException.refused(
            "%s has no column %s, which is part of the table's key. Check --source-table.%s"
                .formatted(name, column.name(), Nearest.hint(column.name(), all)));
      } else {
        throw TidemarkException.refused(
            ("The key column %s is %s in %s and %s in the table, which cannot be compared. A table"
                    + " that is read from Kafka can be compared with its topic instead.")
                .formatted(column.name(), type, name, column.type()));
      }
    }
    types
        .keySet()
        .removeIf(column -> shape.mirror().isLeftOut(column) || shape.mirror().isPrivate(column));
    List<String> generated = types.isEmpty() ? List.of() : generatedAmong(types.keySet());
    for (String column : generated) {
      types.remove(column);
      notes.add("Column " + column + " was not compared: it is generated, and so not mirrored.");
    }
    if (!types.isEmpty()) {
      findings.missingColumns.addAll(types.keySet());
      notes.add(
          "The table lacks the source's columns "
              + String.join(", ", types.keySet())
              + ". Take a new snapshot, or add each with 'tidemark alter --retype-column NAME=TYPE'"
              + " and then fetch its values with --fixes. If the connector leaves one out on"
              + " purpose, name it with --exclude-column.");
    }
    ComparedColumns compared = shape.with(likeness);
    return new Plan(
        shape.appendOnly()
            ? compared.keyedBy(
                shape.schema().columns().stream()
                    .filter(column -> likeness.containsKey(column.name()))
                    .toList())
            : compared,
        columns);
  }

  /** Gives every row of one consistent reading, and returns a time just before that. */
  Fixes.ReadAt read(Plan plan, Consumer<ObjectNode> rows) {
    String select =
        plan.columns.stream()
            .map(SqlColumn::expression)
            .collect(Collectors.joining(", ", "SELECT ", " FROM " + quotedName));
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      Instant here = Instant.now();
      Fixes.ReadAt readAt = new Fixes.ReadAt(now(statement), here);
      statement.setEscapeProcessing(false);
      statement.setFetchSize(FETCH_ROWS);
      try (ResultSet result = statement.executeQuery(select)) {
        while (result.next()) {
          ObjectNode row = Trees.object();
          for (int i = 0; i < plan.columns.size(); i++) {
            SqlColumn column = plan.columns.get(i);
            row.set(
                column.name(),
                plan.shape.stored(
                    plan.shape.schema().asStruct().field(column.name()),
                    column.read(result, i + 1)));
          }
          rows.accept(row);
        }
      }
      return readAt;
    } catch (SQLException e) {
      throw TidemarkException.failed(
          "Reading " + name + " failed: " + DatabaseLogin.said(e) + ". Try again.");
    }
  }

  private List<String> generatedAmong(Set<String> columns) {
    List<String> generated = new ArrayList<>();
    if (reading.unmirrored() != null) {
      try (Connection connection = connect();
          PreparedStatement query = connection.prepareStatement(reading.unmirrored())) {
        query.setString(1, quotedName);
        try (ResultSet result = query.executeQuery()) {
          while (result.next()) {
            generated.add(result.getString(1));
          }
        }
      } catch (SQLException e) {
        throw TidemarkException.failed(
            "Reading " + name + " failed: " + DatabaseLogin.said(e) + ". Try again.");
      }
    }
    generated.retainAll(columns);
    return generated;
  }

  private Map<String, String> columnTypes() {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      try (ResultSet none =
          statement.executeQuery("SELECT * FROM " + quotedName + " WHERE 1 = 0")) {
        ResultSetMetaData columns = none.getMetaData();
        Map<String, String> types = new LinkedHashMap<>();
        for (int i = 1; i <= columns.getColumnCount(); i++) {
          types.put(
              columns.getColumnLabel(i),
              SqlReading.typeName(
                  columns.getColumnTypeName(i).toLowerCase(Locale.ROOT), columns.getColumnType(i)));
        }
        return types;
      }
    } catch (SQLException e) {
      throw TidemarkException.refused(
          "Cannot read "
              + name
              + ": "
              + DatabaseLogin.said(e)
              + ". Check --source-table, whose case counts, and that the user may select from it.");
    }
  }

  private Instant now(Statement statement) throws SQLException {
    try (ResultSet result = statement.executeQuery(reading.now())) {
      result.next();
      return Instant.EPOCH.plus(result.getLong(1), ChronoUnit.MICROS);
    }
  }

  private Connection connect() {
    try {
      Connection connection = login.connect();
      try (Statement statement = connection.createStatement()) {
        for (String sql : reading.session()) {
          statement.execute(sql);
        }
        // PostgreSQL's driver streams only inside a transaction.
        connection.setAutoCommit(false);
        return connection;
      } catch (SQLException e) {
        connection.close();
        throw e;
      }
    } catch (SQLException e) {
      throw TidemarkException.failed(DatabaseLogin.cannotConnect(e));
    }
  }

  private static @Nullable String inAnotherCase(
      String column, List<String> names, ComparedColumns shape) {
    return names.stream()
        .filter(
            name ->
                shape.mirror().columnOf(name, names).equalsIgnoreCase(column)
                    && shape.schema().asStruct().field(name) == null)
        .findFirst()
        .orElse(null);
  }
}
