package dev.tidemark.source.database;

import dev.tidemark.common.Json;
import dev.tidemark.database.Cascade;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.QualifiedName;
import io.debezium.data.Envelope.FieldName;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** What the reader needs to know of Debezium's records. */
final class SourceRecords {
  private static final Duration LOOK_EVERY = Duration.ofMillis(200);

  private SourceRecords() {}

  /**
   * The connector's next records. Debezium's own failures can quote a row, so those are only named.
   */
  static List<SourceRecord> poll(Connector connector, boolean waits) throws InterruptedException {
    try {
      return connector.poll(waits ? LOOK_EVERY : Duration.ZERO);
    } catch (ExecutionException e) {
      List<Throwable> causes =
          org.apache.commons.lang3.exception.ExceptionUtils.getThrowableList(e.getCause());
      Throwable told =
          causes.stream()
              .filter(
                  cause ->
                      cause instanceof SQLException
                          || cause instanceof IOException
                          || cause instanceof LinkageError)
              .findFirst()
              .orElse(null);
      throw new DatabaseProblem(
          "Cannot read the database: "
              + (told != null
                  ? DatabaseLogin.said(told)
                  : DatabaseLogin.said(causes.get(0)).replaceFirst("(: |'|\\{).*", "")
                      + " ("
                      + causes.get(causes.size() - 1).getClass().getSimpleName()
                      + ")")
              + ".");
    }
  }

  /** The source block of a change to a row or a table; null for any other record. */
  static @Nullable Struct sourceOfChange(SourceRecord record) {
    return record.value() instanceof Struct value && value.schema().field(FieldName.AFTER) != null
        ? value.getStruct(FieldName.SOURCE)
        : null;
  }

  static QualifiedName tableOf(Struct source) {
    return new QualifiedName(
        source.getString(source.schema().field("schema") == null ? "db" : "schema"),
        source.getString("table"));
  }

  /** Whether an event of the cause's table is that change. */
  static boolean is(SourceRecord record, Cascade cause) {
    Struct event = (Struct) record.value();
    String operation = event.getString(FieldName.OPERATION);
    if (operation.equals("d")) {
      // Debezium sends a change of the primary key as a delete with this header, and an insert.
      return cause.column() == null || record.headers().lastWithName("__debezium.newkey") != null;
    }
    if (cause.column() == null || !operation.equals("u")) {
      return false;
    }
    Struct before = event.getStruct(FieldName.BEFORE);
    Struct after = event.getStruct(FieldName.AFTER);
    return after.schema().fields().stream()
        .map(Field::name)
        .filter(name -> name.equalsIgnoreCase(cause.column()))
        .noneMatch(
            name ->
                Objects.deepEquals(before.getWithoutDefault(name), after.getWithoutDefault(name)));
  }

  /** The offset from which a connector goes on after a snapshot or a whole transaction, as JSON. */
  static String offsetAfter(SourceRecord record) {
    Map<String, Object> offset = new TreeMap<>(record.sourceOffset());
    offset.keySet().retainAll(Set.of("lsn", "file", "pos", "gtids"));
    return Json.write(offset);
  }
}
