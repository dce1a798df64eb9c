package dev.tidemark.dialect.mysql;

import dev.tidemark.common.Patience;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.QualifiedName;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/**
 * Finds the place in MySQL's log at which a snapshot stands. MySQL does not say it, and the usual
 * way to know is to stop all writes to the server.
 *
 * <p>This notes the log's end, waits until all before it is visible, opens the snapshot and notes
 * the end again. For a table that has no change between the two, the snapshot is exact. A table
 * whose rows have keys becomes exact once those changes are applied over it. Only a table for which
 * neither holds is locked, for the moment in which the snapshot opens.
 */
final class MySqlSnapshots {
  private static final int QUIET_TRIES = 5;
  private static final int MOST_EVENTS = 10_000;
  static final Duration COMMIT_PATIENCE = Duration.ofMinutes(1);
  private static final Duration COMMIT_PATIENCE_UNDER_LOCK = Duration.ofMillis(300);
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final Duration PATIENCE_WITHOUT_LOCK = Duration.ofSeconds(5);
  private static final Duration BETWEEN_LOCKS = Duration.ofSeconds(2);
  static final Duration BETWEEN_LOOKS = Duration.ofMillis(2);
  private static final String ACCESS_DENIED = "42000";

  private final MySqlDatabase database;
  private final Runnable open;
  private final Set<QualifiedName> tables;
  private final boolean commitsInOrder;

  private record Event(long start, long end, String type, String info) {}

  /** {@code open} opens the snapshot, and gives up any that it has opened before. */
  MySqlSnapshots(MySqlDatabase database, Set<QualifiedName> tables, Runnable open) {
    this.database = database;
    this.tables = tables;
    this.open = open;
    this.commitsInOrder = database.text("SELECT @@binlog_order_commits").equals("1");
  }

  /** The tables in {@code keyless} overlap the log only if there is no way to prevent it. */
  SnapshotStart start(Set<QualifiedName> keyless) {
    return quiet(keyless, Patience.every(BETWEEN_LOOKS).atMost(QUIET_TRIES))
        .or(
            () ->
                Patience.every(BETWEEN_LOCKS)
                    .within(PATIENCE)
                    .untilPresent(() -> underLock(keyless)))
        .orElseGet(this::attempt);
  }

  /** At a moment in which these tables do not change. */
  private Optional<SnapshotStart> quiet(Set<QualifiedName> keyless, Patience patience) {
    return patience.untilPresent(
        () ->
            Optional.of(attempt())
                .filter(start -> Collections.disjoint(start.overlapping(), keyless)));
  }

  /** Unlike a flush, this lock waits for no reader, and holds up only these tables' writers. */
  private Optional<SnapshotStart> underLock(Set<QualifiedName> keyless) {
    try {
      database.executeForASecond(
          keyless.stream()
              .map(table -> table.inSql(database.login()) + " READ")
              .collect(Collectors.joining(", ", "LOCK TABLES ", "")));
    } catch (SQLException e) {
      return ACCESS_DENIED.equals(e.getSQLState())
          ? quiet(keyless, Patience.every(BETWEEN_LOOKS).within(PATIENCE_WITHOUT_LOCK))
              .or(() -> Optional.of(attempt()))
          : quiet(keyless, Patience.tries(1));
    }
    try {
      return attempt(COMMIT_PATIENCE_UNDER_LOCK)
          .map(
              start -> {
                Set<QualifiedName> others = new HashSet<>(start.overlapping());
                others.removeAll(keyless);
                return new SnapshotStart(start.offset(), start.end(), others);
              });
    } finally {
      database.execute("UNLOCK TABLES");
    }
  }

  private SnapshotStart attempt() {
    return attempt(COMMIT_PATIENCE).orElseThrow(MySqlSnapshots::unfinishedCommit);
  }

  static DatabaseProblem unfinishedCommit() {
    return new DatabaseProblem(
        "Cannot take a snapshot: a transaction is in the log, but has not finished its commit for"
            + " a minute.");
  }

  /** Empty if the commits that are under way do not finish in time. */
  private Optional<SnapshotStart> attempt(Duration patience) {
    BinlogOffset before = database.end();
    if (!Patience.every(BETWEEN_LOOKS).within(patience).until(() -> isVisible(before))) {
      return Optional.empty();
    }
    open.run();
    BinlogOffset after = database.end();
    return Optional.of(new SnapshotStart(before, after.position(), changed(before, after)));
  }

  /**
   * A commit is in the log before it is visible. Commits finish in the log's order, so if no more
   * are unfinished than have come after a position, none of them is before it.
   */
  private boolean isVisible(BinlogOffset position) {
    if (unfinished() == 0) {
      return true;
    }
    BinlogOffset now = database.end();
    if (!now.file().equals(position.file())) {
      // MySQL finishes all commits before it begins a new file.
      return true;
    }
    long later =
        events(position, now).stream().filter(event -> event.type().contains("Gtid")).count();
    return commitsInOrder && unfinished() <= later;
  }

  /** From its entry into the log until it is visible, a transaction owns a GTID or is anonymous. */
  private long unfinished() {
    return StringUtils.countMatches(database.text("SELECT @@global.gtid_owned"), '#')
        + database
            .query(
                "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'",
                row -> row.getLong(2))
            .get(0);
  }

  /** It errs towards more tables. */
  private Set<QualifiedName> changed(BinlogOffset from, BinlogOffset to) {
    if (from.position() == to.position()) {
      return Set.of();
    }
    List<Event> events = from.file().equals(to.file()) ? events(from, to) : List.of();
    if (events.isEmpty()
        || events.size() == MOST_EVENTS
        || events.get(events.size() - 1).end() < to.offset()
        || events.stream().anyMatch(event -> event.type().contains("uery") && isStatement(event))) {
      return tables;
    }
    Set<String> named =
        events.stream()
            .filter(event -> event.type().equals("Table_map"))
            .map(event -> StringUtils.substringAfter(event.info(), '('))
            .collect(Collectors.toSet());
    return tables.stream()
        .filter(
            table ->
                named.stream()
                    .anyMatch((table.schema() + "." + table.table() + ")")::equalsIgnoreCase))
        .collect(Collectors.toSet());
  }

  private static boolean isStatement(Event event) {
    return !event.type().equals("Rows_query")
        && !event.info().matches("(?s)BEGIN|COMMIT|SAVEPOINT .*");
  }

  private List<Event> events(BinlogOffset from, BinlogOffset to) {
    return from.offset() == to.offset()
        ? List.of()
        : database
            .query(
                "SHOW BINLOG EVENTS IN ? FROM " + from.offset() + " LIMIT " + MOST_EVENTS,
                row ->
                    new Event(
                        row.getLong("Pos"),
                        row.getLong("End_log_pos"),
                        row.getString("Event_type"),
                        StringUtils.defaultString(row.getString("Info"))),
                from.file())
            .stream()
            .filter(event -> event.start() < to.offset())
            .toList();
  }
}
