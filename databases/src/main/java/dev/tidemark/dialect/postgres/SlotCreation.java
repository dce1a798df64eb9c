package dev.tidemark.dialect.postgres;

import dev.tidemark.common.Patience;
import java.time.Duration;
import java.util.Optional;

/** The creation of a slot waits for the open transactions, which can take hours. */
final class SlotCreation {
  /** A slot has no position until it is created. */
  private static final String UNFINISHED =
      """
      SELECT active_pid FROM pg_replication_slots
      WHERE slot_name IN (?, ?) AND database = current_database() AND confirmed_flush_lsn IS NULL
      """;

  /** Only a member of {@code pg_read_all_stats} sees when another user's transaction began. */
  private static final String WAITED_FOR =
      """
      SELECT concat('transaction ', l.transactionid, ' (' || nullif(concat_ws(', ',
        'prepared as ' || quote_literal(p.gid), 'process ' || a.pid, 'user ' || coalesce(a.usename, p.owner),
        'application ' || nullif(a.application_name, ''), 'database ' || coalesce(a.datname, p.database),
        to_char(coalesce(a.xact_start, p.prepared) AT TIME ZONE 'UTC', '"since" YYYY-MM-DD HH24:MI:SS "UTC"')), '') || ')')
      FROM pg_locks l LEFT JOIN pg_stat_activity a ON a.backend_xid = l.transactionid
      LEFT JOIN pg_prepared_xacts p ON p.transaction = l.transactionid
      WHERE l.locktype = 'transactionid' AND NOT l.granted AND l.pid IN (
      """
          + UNFINISHED
          + ")";

  private SlotCreation() {}

  /** The transaction for which the job's slot, or its snapshot's, is waiting. */
  static Optional<String> waitedFor(PostgresDatabase database, String slot) {
    return Optional.of(database.text(WAITED_FOR, slot, PostgresDatabase.snapshotSlot(slot)))
        .filter(text -> !text.isEmpty());
  }

  /**
   * This session is to wait without a limit. From version 14, and where its platform allows, the
   * server ends the wait once the job is gone.
   */
  static void waitAsLongAsTheJob(PostgresDatabase session) {
    session.hasResult(
        "SELECT set_config(name, '1s', false) FROM pg_settings WHERE name = ?",
        "client_connection_check_interval");
    // This comes second, since it takes a statement of SQL to start those checks.
    session.execute("SET lock_timeout = 0");
  }

  /** Otherwise the session of a job that was killed waits on, and keeps the slot's name. */
  static void endAbandoned(PostgresDatabase database, String slot) {
    database.hasResult(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid IN (" + UNFINISHED + ")",
        slot,
        PostgresDatabase.snapshotSlot(slot));
    Patience.every(Duration.ofMillis(50))
        .within(Duration.ofSeconds(15))
        .until(
            () -> database.text(UNFINISHED, slot, PostgresDatabase.snapshotSlot(slot)).isEmpty());
  }
}
