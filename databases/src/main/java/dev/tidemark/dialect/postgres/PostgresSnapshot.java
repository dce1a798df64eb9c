package dev.tidemark.dialect.postgres;

import dev.tidemark.common.Pause;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.database.SourceRow;
import dev.tidemark.database.SourceSnapshot;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.postgresql.copy.CopyOut;

/**
 * Reads tables with {@code COPY}, in the snapshot that the creation of a slot exports. A table is
 * locked only while it is read, and not if the application waits for it.
 */
final class PostgresSnapshot implements SourceSnapshot {
  private static final String LOCK_NOT_AVAILABLE = "55P03";

  /** That takes under a second, and is longer than another job waits for a lock. */
  private static final int LOOKS_TO_GIVE_WAY = 4;

  private static final Duration BETWEEN_LOOKS = Duration.ofMillis(200);

  private static final String IS_IN_THE_WAY =
      """
      SELECT 1 FROM pg_locks WHERE CASE WHEN locktype = 'relation' AND NOT granted
        THEN ?::int = ANY (pg_blocking_pids(pid)) END
      """;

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
  private final Watchdog watchdog;
  private int looksWithWaiter;

  private record Exported(long position, String name) {}

  private record StoredColumn(String name, long type, int modifier) {}

  PostgresSnapshot(PostgresDatabase database, ReadRequest request) {
    this.database = database;
    ReadSettings settings = new ReadSettings(database, request.settings());
    mapping = settings.mapping();
    reading = settings.connectForLoad();
    String pid;
    try (PostgresDatabase replication = settings.connectForReplication()) {
      pid = reading.text("SELECT pg_backend_pid()");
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
    watchdog = new Watchdog(reading, BETWEEN_LOOKS, () -> giveWay(pid));
  }

  /**
   * The creation of a slot waits for the open transactions, and nobody waits behind it. That can
   * take hours, in which the job may be stopped or the server lost.
   */
  private Exported export(PostgresDatabase replication, String slot, String own) {
    boolean lacksSlot = database.clearSlots(slot);
    replication.execute("SET lock_timeout = 0");
    Thread reader = Thread.currentThread();
    Watchdog waiting =
        new Watchdog(
            replication,
            Duration.ofSeconds(1),
            () -> {
              if (reader.isInterrupted()) {
                replication.cancel();
              }
              database.execute("SELECT 1");
            });
    try {
      if (lacksSlot) {
        replication.text("SELECT pg_create_logical_replication_slot(?, 'pgoutput')", slot);
      }
      return replication
          .query(
              "CREATE_REPLICATION_SLOT " + own + " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT",
              row ->
                  new Exported(
                      PostgresDatabase.position(row.getString("consistent_point")),
                      row.getString("snapshot_name")))
          .get(0);
    } catch (DatabaseProblem e) {
      throw waiting.explain(e);
    } finally {
      waiting.stop();
    }
  }

  /** The application's statements queue behind one that waits for the table that is being read. */
  private void giveWay(String pid) {
    looksWithWaiter = database.text(IS_IN_THE_WAY, pid).isEmpty() ? 0 : looksWithWaiter + 1;
    if (looksWithWaiter == LOOKS_TO_GIVE_WAY) {
      throw new DatabaseProblem(
          "A source snapshot gave way to a statement that alters or locks the table that it was"
              + " reading. It has to be taken again.");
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
    try {
      return readAndUnlock(table, rows);
    } catch (DatabaseProblem e) {
      throw watchdog.explain(e);
    }
  }

  private boolean readAndUnlock(DatabaseTable table, Predicate<SourceRow> rows) {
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
    watchdog.stop();
    reading.close();
  }
}
