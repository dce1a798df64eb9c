package dev.tidemark.source.database;

import static java.util.Objects.requireNonNull;

import dev.tidemark.database.Database;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * PostgreSQL says where a transaction commits only at its end. A table is therefore given a
 * transaction only if the reading has come to its position exactly. One whose position lies between
 * two commits, as a snapshot's does, is passed over, and the next reading starts there. So no
 * transaction ever has to be held in memory.
 */
final class PostgresLogReading extends LogReading {
  PostgresLogReading(
      Database database,
      DatabaseInput input,
      List<FollowedTable> tables,
      Set<FollowedTable> changed,
      Runnable onRecords) {
    super(database, input, tables, (table, start) -> true, changed, onRecords);
  }

  static long offsetOf(SourceRecord record) {
    return ((Number) requireNonNull(record.sourceOffset().get("lsn"))).longValue();
  }

  @Override
  void change(SourceRecord record, Struct source) {
    pass(record, source, source.getInt64("lsn"), source.getInt64("txId"), false);
  }

  /** Debezium sends an END of its own between any two changes, but only a commit has this mark. */
  @Override
  void notice(SourceRecord record) {
    if ("COMMIT".equals(record.sourceOffset().get("messageType"))) {
      end(record, offsetOf(record));
    }
  }

  @Override
  boolean canJoin(FollowedTable table) {
    return table.position() == position();
  }

  @Override
  void acknowledge(long position) throws InterruptedException {
    connector.acknowledge(Map.of("lsn_commit", position));
  }
}
