package dev.tidemark.dialect.postgres;

import dev.tidemark.common.Pause;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.database.SourceRow;
import dev.tidemark.database.SourceSnapshot;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.postgresql.copy.CopyOut;

/**
 * Reads tables with {@code COPY}, in the snapshot that the creation of a slot exports. A table is
 * locked only while it is read.
 */
final class PostgresSnapshot implements SourceSnapshot {
  private static final String LOCK_NOT_AVAILABLE = "55P03";
  private static final int LOOK_SECONDS = 5;

  private static final String IS_CALLED =
      """
      SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.oid = ?::oid AND n.nspname = ? AND c.relname = ?
      """;

  private static final String COLUMNS =
      """
      SELECT attname, atttypid, atttypmod FROM pg_attribute
      WHERE attrelid = ?::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
      """;

  private final PostgresDatabase database;
  private final PostgresDatabase reading;
  private final TypeMapping mapping;
  private final long position;

  private record Exported(long position, String name) {}

  private record StoredColumn(String name, long type, int modifier) {}

  PostgresSnapshot(PostgresDatabase database, ReadRequest request) {
    this.database = database;
    ReadSettings settings = new ReadSettings(database, request.settings());
    mapping = settings.mapping();
    reading = settings.connectForLoad();
    try (PostgresDatabase replication = settings.connectForReplication()) {
      String own = database.login().quote(PostgresDatabase.snapshotSlot(request.slot()));
      Exported exported = export(replication, request.slot(), own);
      position = exported.position();
      reading.execute(
          "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '%s'; SAVEPOINT unlocked"
              .formatted(exported.name()));
      replication.execute("DROP_REPLICATION_SLOT " + own);
    } catch (RuntimeException e) {
      reading.close();
      throw e;
    }
  }

  /**
   * The creation of a slot waits for the open transactions, and nobody waits behind it. That can
   * take hours, in which the job may be stopped or the server lost.
   */
  private Exported export(PostgresDatabase replication, String slot, String own) {
    boolean lacksSlot = database.clearSlots(slot);
    replication.execute("SET lock_timeout = 0");
    FutureTask<Exported> creation =
        new FutureTask<>(
            () -> {
              if (lacksSlot) {
                replication.text("SELECT pg_create_logical_replication_slot(?, 'pgoutput')", slot);
              }
              return replication
                  .query(
                      "CREATE_REPLICATION_SLOT "
                          + own
                          + " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT",
                      row ->
                          new Exported(
                              PostgresDatabase.position(row.getString("consistent_point")),
                              row.getString("snapshot_name")))
                  .get(0);
            });
    new Thread(creation, "slot-creation").start();
    try {
      while (true) {
        try {
          return creation.get(LOOK_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException stillWaiting) {
          database.execute("SELECT 1");
        }
      }
    } catch (ExecutionException e) {
      throw ExceptionUtils.asRuntimeException(e.getCause());
    } catch (InterruptedException e) {
      replication.cancel();
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted");
    }
  }

  @Override
  public long position() {
    return position;
  }

  @Override
  public String offset() {
    return PostgresLog.OFFSET;
  }

  @Override
  public boolean read(DatabaseTable table, Predicate<SourceRow> rows) {
    QualifiedName name = table.name();
    long oid = Publishing.of(table).oid();
    if (reading.text(IS_CALLED, Long.toString(oid), name.schema(), name.table()).isEmpty()) {
      return false;
    }
    List<TextRow.Column> columns =
        reading
            .query(
                COLUMNS,
                row -> new StoredColumn(row.getString(1), row.getLong(2), row.getInt(3)),
                Long.toString(oid))
            .stream()
            .filter(column -> !table.unlogged().contains(column.name()))
            .map(
                column ->
                    new TextRow.Column(
                        column.name(),
                        reading.types().find(column.type(), column.modifier()).orElseThrow()))
            .toList();
    Map<Long, Long> then = TableDefinitions.of(reading, List.of(oid));
    BooleanSupplier isUnaltered = () -> TableDefinitions.of(database, List.of(oid)).equals(then);
    try {
      return copy(table, columns, isUnaltered, rows);
    } catch (SQLException e) {
      if (!reading.isConnected()) {
        throw Database.failed(e);
      }
      if (LOCK_NOT_AVAILABLE.equals(e.getSQLState()) || !isUnaltered.getAsBoolean()) {
        return false;
      }
      throw unreadable(name, e);
    } finally {
      reading.execute("ROLLBACK TO unlocked");
    }
  }

  /**
   * A truncate or a rewrite hides a table's rows from older snapshots too, and names and partitions
   * are always the present ones. So the table must be as it was, once {@code COPY} has its locks.
   */
  private boolean copy(
      DatabaseTable table,
      List<TextRow.Column> columns,
      BooleanSupplier isUnaltered,
      Predicate<SourceRow> rows)
      throws SQLException {
    DatabaseLogin login = database.login();
    CopyOut copy =
        reading
            .driver()
            .getCopyAPI()
            .copyOut(
                "COPY (SELECT %s FROM %s%s) TO STDOUT (ENCODING '%s')"
                    .formatted(
                        columns.stream()
                            .map(column -> login.quote(column.name()))
                            .collect(Collectors.joining(", ")),
                        Publishing.of(table).isPartitioned() ? "" : "ONLY ",
                        table.name().inSql(login),
                        database.encoding().name()));
    try {
      if (!isUnaltered.getAsBoolean()) {
        return false;
      }
      TextRow row = TextRow.of(columns, mapping, database.encoding());
      for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
        Pause.stopIfInterrupted();
        row.readCopied(line);
        if (!rows.test(row)) {
          break;
        }
      }
      return true;
    } catch (SQLException e) {
      throw reading.isConnected() ? unreadable(table.name(), e) : Database.failed(e);
    } finally {
      abandon(copy);
    }
  }

  private void abandon(CopyOut copy) {
    try {
      if (copy.isActive()) {
        reading.cancel();
      }
      while (copy.isActive()) {
        copy.readFromCopy();
      }
    } catch (SQLException cancelled) {
      // If it is the connection that has failed, the next statement says so.
    }
  }

  private static TidemarkException unreadable(QualifiedName table, SQLException failure) {
    return TidemarkException.failed(
        "Cannot read %s. %s Mend that in the database, or leave the table out with --exclude-topic."
            .formatted(table, Database.failed(failure).getMessage()));
  }

  @Override
  public void close() {
    reading.close();
  }
}
