package dev.tidemark.source.database;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Cascade;
import dev.tidemark.database.Database;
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
import java.util.function.BiPredicate;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Reads the log from the lowest position of some tables, and gives each table the transactions that
 * come after its own.
 */
abstract class LogReading implements AutoCloseable {
  final Connector connector;

  final Map<QualifiedName, FollowedTable> included = new HashMap<>();

  private final Set<FollowedTable> changed;

  /** The included tables, by the names that the log has for them. */
  private final Map<QualifiedName, FollowedTable> byLoggedName = new HashMap<>();

  /** By each table from which changes cascade, the included tables that they reach. */
  private final Map<QualifiedName, Set<FollowedTable>> children = new HashMap<>();

  /** The position that the open transaction, or else the next, comes after. */
  long after;

  private long index;
  boolean inTransaction;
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
  static LogReading open(
      Database database,
      DatabaseInput input,
      List<FollowedTable> tables,
      Set<FollowedTable> changed,
      Runnable onRecords) {
    return switch (input.login().dialect()) {
      case POSTGRESQL -> new PostgresLogReading(database, input, tables, changed, onRecords);
      case MYSQL -> new MySqlLogReading(database, input, tables, changed, onRecords);
    };
  }

  /** {@code readable} says whether the log can be read for a table from the given start. */
  LogReading(
      Database database,
      DatabaseInput input,
      List<FollowedTable> tables,
      BiPredicate<FollowedTable, Long> readable,
      Set<FollowedTable> changed,
      Runnable onRecords) {
    this.changed = changed;
    FollowedTable first =
        tables.stream().min(Comparator.comparingLong(FollowedTable::position)).orElseThrow();
    after = first.position();
    reached = after;
    tables.stream()
        .filter(table -> readable.test(table, after))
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
    if (records.isEmpty()) {
      heardNothingFor(Duration.ofNanos(System.nanoTime() - heardNanos));
    }
    for (int i = 0; i < records.size() && !over; i++) {
      Struct source = SourceRecords.sourceOfChange(records.get(i));
      if (source != null) {
        change(records.get(i), source);
      } else {
        notice(records.get(i));
      }
      over |= !inTransaction && reached >= end;
    }
    heardNanos = records.isEmpty() ? heardNanos : System.nanoTime();
    settle();
    return !records.isEmpty();
  }

  void heardNothingFor(Duration silence) {}

  /** Takes a change to a row or a table, and {@link #pass}es it on. */
  abstract void change(SourceRecord record, Struct source);

  /** Takes any other record, which may {@link #end} a transaction. */
  abstract void notice(SourceRecord record);

  /** Whether a table, whose position the reading has come to or passed, can go on with it. */
  abstract boolean canJoin(FollowedTable table);

  /**
   * @param own the change's place in the log
   * @param alone whether the log has it outside any transaction
   */
  final void pass(
      SourceRecord record, Struct source, long own, @Nullable Long transaction, boolean alone) {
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
            new EventWriter.Place(after, own, index, source.getInt64("ts_us"), transaction));
      }
    }
    index++;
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

  /** The log has been read up to this position, and no transaction is open there. */
  final void end(SourceRecord record, long position) {
    inTransaction = false;
    index = 0;
    if (position > reached) {
      reached = position;
      reachedBy = record;
      after = position;
    }
    while (!ahead.isEmpty() && ahead.element().position() <= reached) {
      FollowedTable table = ahead.remove();
      if (canJoin(table)) {
        joined.add(table);
      } else {
        over |= table.is(FollowedTable.State.FOLLOWING);
      }
    }
  }

  /** Gives the tables the position, which is not worth doing for each transaction. */
  final void settle() {
    if (reachedBy != null) {
      String offset = SourceRecords.offsetAfter(reachedBy);
      joined.removeIf(table -> !table.is(FollowedTable.State.FOLLOWING));
      joined.forEach(table -> table.reach(reached, offset));
      reachedBy = null;
    }
  }

  /** Lets the database remove the log before this position. */
  void acknowledge(long position) throws InterruptedException {}

  @Override
  public void close() {
    connector.close();
  }
}
