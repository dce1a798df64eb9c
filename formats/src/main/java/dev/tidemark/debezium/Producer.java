package dev.tidemark.debezium;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.RejectCause;
import dev.tidemark.event.MemberNames;
import dev.tidemark.event.ValueTape;
import dev.tidemark.mongodb.DocumentEvents;
import io.debezium.data.Envelope.Operation;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The producers whose events only look like those of Debezium's connectors for tables. */
enum Producer {
  PLAIN_ROWS("tidemark", null),
  MONGODB("mongodb", null),
  WITHOUT_DOCUMENT(DocumentEvents.WITHOUT_DOCUMENT, null),
  TICDC("TiCDC", null),
  SCYLLA("scylla", "Scylla"),
  YUGABYTE("yugabytedb", "YugabyteDB's gRPC connector"),
  CASSANDRA("cassandra", "Cassandra"),
  SPANNER("spanner", "Spanner"),
  OTHER("", null);

  private static final Producer[] ALL = values();
  private static final MemberNames CONNECTORS =
      new MemberNames(Stream.of(ALL).map(producer -> producer.connector).toList());
  private static final String LEADING_COMMENTS = "(?is)\\s*+(?:/\\*.*?\\*/\\s*+)*+";
  private static final Pattern TRUNCATE = Pattern.compile(LEADING_COMMENTS + "TRUNCATE\\b.*");
  private static final Pattern REMOVES_ROWS =
      Pattern.compile(
          LEADING_COMMENTS
              + "(DROP\\s+(TABLE|DATABASE|SCHEMA)\\b|ALTER\\s.*\\b(TRUNCATE|DROP|EXCHANGE)\\s+PARTITION\\b).*");

  private final String connector;

  /** Its name, if its updates hold only the columns that changed, as if the others became null. */
  private final @Nullable String partial;

  Producer(String connector, @Nullable String partial) {
    this.connector = connector;
    this.partial = partial;
  }

  /** By an event's {@code source.connector}. */
  static Producer of(ValueTape tape, int connector) {
    int index =
        tape.kind(connector) == ValueTape.STRING ? CONNECTORS.indexOf(tape, connector, 0) : -1;
    return index < 0 ? OTHER : ALL[index];
  }

  /** Refuses an envelope that would give wrong rows if it were read as Debezium's. */
  void check() {
    if (partial != null) {
      throw new BadRecordException(
          RejectCause.FORMAT,
          "The event is from "
              + partial
              + ", whose updates can leave out the columns that did not change, so Tidemark does"
              + " not read it. Have the connector send whole rows, flattened by its own"
              + " transformation.");
    }
  }

  /** What a DDL event does to the rows. Only TiCDC sends those in a table's own topic. */
  Operation ofStatement(String ddl) {
    if (this != TICDC) {
      return Operation.MESSAGE;
    }
    if (REMOVES_ROWS.matcher(ddl).matches()) {
      throw new BadRecordException(
          "TiCDC reports that the table or one of its partitions was dropped, emptied or exchanged,"
              + " and not which rows that affects. Mend the table with verify --jdbc-url --fixes.");
    }
    return TRUNCATE.matcher(ddl).matches() ? Operation.TRUNCATE : Operation.MESSAGE;
  }
}
