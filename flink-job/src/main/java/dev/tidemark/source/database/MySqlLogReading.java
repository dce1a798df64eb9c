package dev.tidemark.source.database;

import static java.util.Objects.requireNonNull;

import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.MySqlDatabase;
import io.debezium.data.Envelope.FieldName;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** MySQL gives a transaction's position at its start, and logs the statements that alter tables. */
final class MySqlLogReading extends LogReading {
  /**
   * MySQL sends a heartbeat twice a second, and its connector does not notice every lost
   * connection.
   */
  private static final Duration SILENCE = Duration.ofSeconds(20);

  private static final Duration DOUBT = Duration.ofSeconds(2);

  private final Database database;

  /** The log cannot be read for a table from before the snapshot that gave its columns. */
  MySqlLogReading(
      Database database,
      DatabaseInput input,
      List<FollowedTable> tables,
      Set<FollowedTable> changed,
      Runnable onRecords) {
    super(database, input, tables, (table, start) -> table.since() <= start, changed, onRecords);
    this.database = database;
  }

  @Override
  void heardNothingFor(Duration silence) {
    if (silence.compareTo(DOUBT) > 0 && !database.isConnected()) {
      throw new DatabaseProblem("Cannot read the database: the connection is lost.");
    }
    if (silence.compareTo(SILENCE) > 0) {
      throw new DatabaseProblem(
          "Cannot read the database: it has sent nothing for " + SILENCE.toSeconds() + " seconds.");
    }
  }

  @Override
  void change(SourceRecord record, Struct source) {
    long own = positionOf(source);
    boolean alone = !inTransaction;
    after = alone ? own : after;
    pass(record, source, own, null, alone);
    if (alone) {
      end(record, own + 1);
    }
  }

  @Override
  void notice(SourceRecord record) {
    if (record.sourceOffset().containsKey("snapshot")) {
      return;
    }
    Struct value = (Struct) record.value();
    if (record.topic().equals(ConnectorSettings.TRANSACTIONS)) {
      // The offset of both is the transaction's start.
      boolean begins = value.getString("status").equals("BEGIN");
      end(record, offsetOf(record) + (begins ? 0 : 1));
      after = begins ? offsetOf(record) : after;
      // If the reading ends here, the next one takes this transaction.
      inTransaction = begins && !isOver();
    } else if (value.schema().field("ddl") != null) {
      statement(value.getString("ddl"), value.getStruct(FieldName.SOURCE));
    } else if (!inTransaction) {
      end(record, offsetOf(record));
    }
  }

  private void statement(String ddl, Struct source) {
    settle();
    String schema = String.valueOf(source.getString("db"));
    for (FollowedTable table : included.values()) {
      if (table.is(FollowedTable.State.FOLLOWING)
          && table.position() <= positionOf(source)
          && table.source().dependsOn().stream()
              .anyMatch(name -> Statements.mayChange(ddl, schema, name))) {
        table.needSnapshot(DatabaseFeed.RESHAPED);
      }
    }
  }

  @Override
  boolean canJoin(FollowedTable table) {
    return included.containsKey(table.source().name());
  }

  private static long positionOf(Struct source) {
    return MySqlDatabase.position(source.getString("file"), source.getInt64("pos"));
  }

  private static long offsetOf(SourceRecord record) {
    return MySqlDatabase.position(
        (String) requireNonNull(record.sourceOffset().get("file")),
        ((Number) requireNonNull(record.sourceOffset().get("pos"))).longValue());
  }
}
