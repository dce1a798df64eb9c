package dev.tidemark.dialect.mysql;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.database.SourceColumn;
import dev.tidemark.database.SourceRow;
import dev.tidemark.database.SourceSnapshot;
import dev.tidemark.event.TypedTape;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.Utils;
import org.mariadb.jdbc.Connection;

/** Reads tables whole, in one transaction whose place in the log is known. */
final class MySqlLoad implements SourceSnapshot {
  /** The table was dropped, or was rebuilt after the snapshot had opened. */
  private static final Set<Integer> OUTDATED = Set.of(1049, 1146, 1412);

  private final MySqlDatabase database;
  private final Set<QualifiedName> keyless;
  private final Connection connection;
  private final SnapshotStart start;

  MySqlLoad(MySqlDatabase database, ReadRequest request, Set<QualifiedName> keyless) {
    this.database = database;
    this.keyless = keyless;
    connection = new MySqlConnections(database, request.settings()).open();
    try {
      // Text comes in its column's own character set, as it does in the log. To wait for a
      // reader's lock holds up nobody else.
      execute("SET character_set_results = binary, lock_wait_timeout = 60");
      execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      Set<QualifiedName> watched =
          request.tables().stream().flatMap(MySqlLoad::dependencies).collect(Collectors.toSet());
      start =
          database.isMariaDb()
              ? openAndAsk()
              : new MySqlSnapshots(database, watched, this::open).start(keyless);
      execute("SAVEPOINT unlocked");
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private static Stream<QualifiedName> dependencies(DatabaseTable table) {
    return Stream.concat(
        Stream.of(table.name()), MySqlLayout.of(table).parents().stream().map(MySqlTable::name));
  }

  private void open() {
    execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  }

  /** MariaDB says where a snapshot stands. */
  private SnapshotStart openAndAsk() {
    open();
    Map<String, String> status = new HashMap<>();
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("SHOW STATUS LIKE 'Binlog_snapshot_%'")) {
      while (rows.next()) {
        status.put(rows.getString(1), rows.getString(2));
      }
    } catch (SQLException e) {
      throw Database.failed(e);
    }
    BinlogOffset offset =
        new BinlogOffset(
            status.getOrDefault("Binlog_snapshot_file", ""),
            Long.parseLong(status.getOrDefault("Binlog_snapshot_position", "")));
    return new SnapshotStart(offset, offset.position(), Set.of());
  }

  private void execute(String sql) {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    } catch (SQLException e) {
      throw Database.failed(e);
    }
  }

  @Override
  public long position() {
    return start.offset().position();
  }

  @Override
  public String offset() {
    return start.offset().json();
  }

  @Override
  public long wholeFrom(DatabaseTable table) {
    return dependencies(table).anyMatch(start.overlapping()::contains) ? start.end() : position();
  }

  /** Once a table has been read from, nobody can alter it until its lock is given back. */
  private boolean isAsDescribed(DatabaseTable table) {
    execute("ROLLBACK TO unlocked");
    try (Statement statement = connection.createStatement()) {
      statement.execute("SELECT 1 FROM " + table.name().inSql(database.login()) + " LIMIT 1");
    } catch (SQLException e) {
      if (OUTDATED.contains(e.getErrorCode())) {
        return false;
      }
      throw problem(table, e);
    }
    return new MySqlTables(database)
        .columns(table.name())
        .equals(MySqlLayout.of(table).table().columns());
  }

  @Override
  public boolean read(DatabaseTable table, Predicate<SourceRow> rows) {
    if (keyless.contains(table.name()) && start.overlapping().contains(table.name())) {
      throw TidemarkException.failed(
          table.name()
              + " is not mirrored by a primary key and is written all the time. So its snapshot"
              + " needs a lock of that table for a moment, which it did not get. If no long"
              + " transaction is in the way, the user lacks the right. In the database, run: "
              + database.allowingLock(table.name())
              + ";");
    }
    if (!isAsDescribed(table)) {
      return false;
    }
    MySqlConverter[] converters = database.converters(MySqlLayout.of(table).table());
    String query =
        Arrays.stream(converters)
            .map(converter -> selected(converter, database.login()))
            .collect(Collectors.joining(", ", "SELECT ", " FROM "));
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.setFetchSize(1);
      ResultSet result = statement.executeQuery(query + table.name().inSql(database.login()));
      Row row = new Row(result, converters);
      boolean more = true;
      try {
        do {
          more = result.next();
        } while (more && rows.test(row));
      } finally {
        if (more) {
          abandon(result);
        }
      }
      return true;
    } catch (SQLException e) {
      // Some of its rows may have been passed on, which ending the table's attempt takes back.
      throw problem(table, e);
    }
  }

  /** Just to close a result would read all the rows that are left. */
  private void abandon(ResultSet result) {
    Utils.closeQuietly(connection::cancelCurrentQuery, "a table's query");
    try {
      result.close();
    } catch (SQLException cancelled) {
      // If it is the connection that has failed, the next statement says so.
    }
  }

  private RuntimeException problem(DatabaseTable table, SQLException failure) {
    // Of a value that cannot be computed, the server's message may quote a part.
    String state = String.valueOf(failure.getSQLState());
    return connection.isClosed() || state.startsWith("08")
        ? Database.failed(failure)
        : TidemarkException.failed(
            "Cannot read "
                + table.name()
                + ". The database answered: "
                + (state.startsWith("22")
                    ? "error " + failure.getErrorCode()
                    : DatabaseLogin.said(failure))
                + ".");
  }

  /** A form of the column that no setting changes, and that the driver passes on as it is. */
  private static String selected(MySqlConverter converter, DatabaseLogin login) {
    String name = login.quote(converter.column.name());
    return switch (converter.kind) {
      case WHOLE, UNSIGNED_LONG, YEAR, BOOLEAN, BITS -> "CAST(" + name + " AS SIGNED)";
      case DECIMAL, DATE, DATETIME, TIME -> "concat(" + name + ")";
      case TIMESTAMP -> "concat(unix_timestamp(" + name + "))";
      // The server would cut a float to six digits, and either to its declared scale.
      case FLOAT, DOUBLE -> name + " * 1e0";
      case LABELS -> MySqlTables.labelOf(converter.column, login);
      // A cast would give null for more than max_allowed_packet.
      case JSON -> "if(TRUE, " + name + ", '')";
      case UUID, INET4, INET6, VECTOR -> "unhex(hex(" + name + "))";
      case CHAR, TEXT, BINARY, BYTES, GEOMETRY -> name;
    };
  }

  /** The row that a result is at. */
  private static final class Row implements SourceRow {
    private final ResultSet result;
    private final MySqlConverter[] converters;
    private final List<SourceColumn> columns;

    Row(ResultSet result, MySqlConverter[] converters) {
      this.result = result;
      this.converters = converters;
      columns = Arrays.stream(converters).map(MySqlConverter::describe).toList();
    }

    @Override
    public List<SourceColumn> columns() {
      return columns;
    }

    @Override
    public boolean has(int column) {
      return true;
    }

    @Override
    public void write(int column, TypedTape tape) {
      try {
        if (!writeUnlessNull(column + 1, converters[column], tape)) {
          tape.writeNull();
        }
      } catch (SQLException mayQuoteTheValue) {
        throw new DatabaseProblem(
            "The driver cannot read a value of the column " + columns.get(column).name() + ".");
      }
    }

    private boolean writeUnlessNull(int place, MySqlConverter converter, TypedTape tape)
        throws SQLException {
      switch (converter.kind) {
        case WHOLE, UNSIGNED_LONG, YEAR, BOOLEAN, BITS -> {
          long number = result.getLong(place);
          if (!result.wasNull()) {
            converter.writeNumber(number, tape);
          }
        }
        case FLOAT, DOUBLE -> {
          double real = result.getDouble(place);
          if (!result.wasNull()) {
            converter.writeReal(real, tape);
          }
        }
        default -> {
          byte[] bytes = result.getBytes(place);
          if (bytes != null) {
            write(bytes, converter, tape);
          }
        }
      }
      return !result.wasNull();
    }

    private static void write(byte[] text, MySqlConverter converter, TypedTape tape) {
      switch (converter.kind) {
        case DATE, DATETIME -> converter.writeNumber(MySqlTimes.parseDateTime(text), tape);
        case TIME -> converter.writeNumber(MySqlTimes.parseTime(text, 0), tape);
        case TIMESTAMP ->
            converter.writeNumber(
                digits(text) * MySqlTimes.tenTo(MySqlTimes.DIGITS - converter.column.scale()),
                tape);
        case DECIMAL -> {
          if (converter.column.precision() <= PackedDecimal.LONG_DIGITS) {
            converter.writeNumber(digits(text), tape);
          } else {
            converter.writeWideDecimal(
                new BigDecimal(new String(text, US_ASCII)).unscaledValue(), tape);
          }
        }
        default -> converter.writeBytes(text, 0, text.length, tape);
      }
    }

    /** The server gives as many after the point as the column has. */
    private static long digits(byte[] text) {
      return (text[0] == '-' ? -1 : 1) * MySqlTimes.number(text, 0, text.length);
    }
  }

  @Override
  public void close() {
    Utils.closeQuietly(connection, "the snapshot's connection");
  }
}
