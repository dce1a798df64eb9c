package dev.tidemark.source.database;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Cascade;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.QualifiedName;
import io.debezium.data.Envelope.FieldName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Reads the log from the lowest position of some tables, and gives each table the transactions that
 * come after its own.
 *
 * <p>PostgreSQL says where a transaction commits only at its end. A table is therefore given a
 * transaction only if the reading has come to its position exactly. One whose position lies between
 * two commits, as a snapshot's does, is passed over, and the next reading starts there. So no
 * transaction ever has to be held in memory.
 */
final class LogReading implements AutoCloseable {
  /**
   * MySQL sends a heartbeat twice a second, and its connector does not notice every lost
   * connection.
   */
  private static final Duration SILENCE = Duration.ofSeconds(20);

  private static final Duration DOUBT = Duration.ofSeconds(2);

  private final Database database;
  private final boolean postgres;
  private final Connector connector;

  private final Map<QualifiedName, FollowedTable> included = new HashMap<>();

  private final Set<FollowedTable> changed;

  /** The included tables, by the names that the log has for them. */
  private final Map<QualifiedName, FollowedTable> byLoggedName = new HashMap<>();

  /** By each table from which changes cascade, the included tables that they reach. */
  private final Map<QualifiedName, Set<FollowedTable>> children = new HashMap<>();

  /** The position that the open transaction, or else the next, comes after. */
  private long after;

  private long index;
  private boolean inTransaction;
  private boolean over;
  private long heardNanos = System.nanoTime();

  /** The highest position at which no transaction was open, and the record that said so. */
  private long reached;

  private @Nullable SourceRecord reachedBy;

  /** The tables that have been given everything up to there. */
  private final List<FollowedTable> joined = new ArrayList<>();

  /** The others, the lowest position first. */
  private final PriorityQueue<FollowedTable> ahead =
      new PriorityQueue<>(Comparator.comparingLong(FollowedTable::position));

  /** Adds to {@code changed} each table that it gives a change. */
  LogReading(
      Database database,
      DatabaseInput input,
      List<FollowedTable> tables,
      Set<FollowedTable> changed,
      Runnable onRecords) {
    this.postgres = input.login().isPostgres();

    this.database = database;
    this.changed = changed;
    FollowedTable first =
        tables.stream().min(Comparator.comparingLong(FollowedTable::position)).orElseThrow();
    after = first.position();
    reached = after;
    // MySQL's log cannot be read for a table from before the snapshot that gave its columns.
    tables.stream()
        .filter(table -> postgres || table.since() <= after)
        .forEach(table -> included.put(table.source().name(), table));
    for (FollowedTable table : included.values()) {
      table.source().loggedAs().forEach(name -> byLoggedName.put(name, table));
      if (!table.isAppendOnly()) {
        for (Cascade cause : table.source().cascades()) {
          children.computeIfAbsent(cause.table(), parent -> new HashSet<>()).add(table);
        }
      }
    }
    tables.forEach(table -> (table.position() == reached ? joined : ahead).add(table));
    connector =
        Connector.factory()
            .start(
                ConnectorSettings.stream(
                    database,
                    input,
                    included.values().stream().map(FollowedTable::source).toList()),
                first.offset(),
                onRecords);
  }

  /** Whether a table needs another reading. */
  boolean isOver() {
    return over;
  }

  boolean isInTransaction() {
    return inTransaction;
  }

  long position() {
    return reached;
  }

  /**
   * Passes on the records that have come. Returns false if there were none.
   *
   * @param end no transaction is begun once this position is reached
   */
  boolean read(long end) throws InterruptedException {
    List<SourceRecord> records = SourceRecords.poll(connector, inTransaction);
    long silence = records.isEmpty() && !postgres ? System.nanoTime() - heardNanos : 0;
    if (silence > DOUBT.toNanos() && !database.isConnected()) {
      throw new DatabaseProblem("Cannot read the database: the connection is lost.");
    }
    if (silence > SILENCE.toNanos()) {
      throw new DatabaseProblem(
          "Cannot read the database: it has sent nothing for " + SILENCE.toSeconds() + " seconds.");
    }
    for (int i = 0; i < records.size() && !over; i++) {
      take(records.get(i));
      over |= !inTransaction && reached >= end;
    }
    heardNanos = records.isEmpty() ? heardNanos : System.nanoTime();
    settle();
    return !records.isEmpty();
  }

  private void take(SourceRecord record) {
    Struct source = SourceRecords.sourceOfChange(record);
    if (source != null) {
      change(record, source);
    } else if (postgres) {
      // Debezium sends an END of its own between any two changes, but only a commit has this mark.
      if ("COMMIT".equals(record.sourceOffset().get("messageType"))) {
        end(record, offsetOf(record));
      }
    } else if (!record.sourceOffset().containsKey("snapshot")) {
      mySqlNotice(record);
    }
  }

  private void mySqlNotice(SourceRecord record) {
    Struct value = (Struct) record.value();
    if (record.topic().equals(ConnectorSettings.TRANSACTIONS)) {
      // The offset of both is the transaction's start.
      boolean begins = value.getString("status").equals("BEGIN");
      end(record, offsetOf(record) + (begins ? 0 : 1));
      after = begins ? offsetOf(record) : after;
      // If the reading ends here, the next one takes this transaction.
      inTransaction = begins && !over;
    } else if (value.schema().field("ddl") != null) {
      Struct source = value.getStruct(FieldName.SOURCE);
      settle();
      for (FollowedTable table : included.values()) {
        if (table.is(FollowedTable.State.FOLLOWING)
            && table.position() <= SourceRecords.position(source::get, false)
            && table.source().dependsOn().stream()
                .anyMatch(
                    name ->
                        Statements.mayChange(
                            value.getString("ddl"),
                            String.valueOf(source.getString("db")),
                            name))) {
          table.needSnapshot(FollowedTable.RESHAPED);
        }
      }
    } else if (!inTransaction) {
      end(record, offsetOf(record));
    }
  }

  private void change(SourceRecord record, Struct source) {
    long own = SourceRecords.position(source::get, postgres);
    boolean alone = !postgres && !inTransaction;
    after = alone ? own : after;
    inTransaction = true;

    QualifiedName name = SourceRecords.tableOf(source);
    if (!children.isEmpty()) {
      cascade(name, record);
    }
    FollowedTable table = byLoggedName.get(name);
    if (table != null && table.is(FollowedTable.State.FOLLOWING) && table.position() <= after) {
      boolean truncates = ((Struct) record.value()).getString(FieldName.OPERATION).equals("t");
      if (truncates && !table.isAppendOnly() && !name.equals(table.source().name())) {
        settle();
        table.missChanges(after, "one of its partitions was truncated");
      } else if (alone && !truncates) {
        table.fail(
            TidemarkException.failed(
                    table.source().name()
                        + " is changed in an XA transaction, which the log shows before it is known"
                        + " to commit. Tidemark does not read those. Stop using them, and then have"
                        + " the table read again.")
                .mendedBy(List.of("--accept-gap")),
            false);
      } else {
        changed.add(table);
        table.decode(
            record,
            new EventWriter.Place(
                after,
                own,
                index,
                source.getInt64("ts_us"),
                postgres ? source.getInt64("txId") : null));
      }
    }
    index++;
    if (alone) {
      end(record, own + 1);
    }
  }

  private void cascade(QualifiedName parent, SourceRecord record) {
    for (FollowedTable child : children.getOrDefault(parent, Set.of())) {
      if (child.is(FollowedTable.State.FOLLOWING)
          && child.position() <= after
          && child.source().cascades().stream()
              .anyMatch(cause -> cause.table().equals(parent) && SourceRecords.is(record, cause))) {
        settle();
        child.missChanges(after, "a change of " + parent + " may have cascaded to it");
      }
    }
  }

  private long offsetOf(SourceRecord record) {
    return SourceRecords.position(record.sourceOffset()::get, postgres);
  }

  /** The log has been read up to this position, and no transaction is open there. */
  private void end(SourceRecord record, long position) {
    inTransaction = false;
    index = 0;
    if (position > reached) {
      reached = position;
      reachedBy = record;
      after = position;
    }
    while (!ahead.isEmpty() && ahead.element().position() <= reached) {
      FollowedTable table = ahead.remove();
      // MySQL gives a transaction's position at its start, so no table is passed over.
      if (postgres ? table.position() == reached : included.containsKey(table.source().name())) {
        joined.add(table);
      } else {
        over |= table.is(FollowedTable.State.FOLLOWING);
      }
    }
  }

  /** Gives the tables the position, which is not worth doing for each transaction. */
  private void settle() {
    if (reachedBy != null) {
      String offset = SourceRecords.offsetAfter(reachedBy);
      joined.removeIf(table -> !table.is(FollowedTable.State.FOLLOWING));
      joined.forEach(table -> table.reach(reached, offset));
      reachedBy = null;
    }
  }

  /** Lets the database remove the log before this position. */
  void acknowledge(long position) throws InterruptedException {
    if (postgres) {
      connector.acknowledge(Map.of("lsn_commit", position));
    }
  }

  @Override
  public void close() {
    connector.close();
  }
}
