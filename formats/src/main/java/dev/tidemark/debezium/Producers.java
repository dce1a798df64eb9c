package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.RejectCause;
import dev.tidemark.mongodb.DocumentEvents;
import io.debezium.data.Envelope.Operation;
import java.util.List;
import java.util.regex.Pattern;

/** What is particular to the producers whose events only look like those of Debezium's own. */
final class Producers {
  private static final byte[] TICDC = "TiCDC".getBytes(UTF_8);
  static final byte[] MONGODB = "mongodb".getBytes(UTF_8);
  static final byte[] WITHOUT_DOCUMENT = DocumentEvents.WITHOUT_DOCUMENT.getBytes(UTF_8);

  /** Their updates hold only the columns that changed, and look as if the others became null. */
  private static final List<Partial> PARTIAL =
      List.of(
          new Partial("scylla", "Scylla"),
          new Partial("yugabytedb", "YugabyteDB's gRPC connector"),
          new Partial("cassandra", "Cassandra"),
          new Partial("spanner", "Spanner"));

  private static final String LEADING_COMMENTS = "(?is)\\s*+(?:/\\*.*?\\*/\\s*+)*+";
  private static final Pattern TRUNCATE = Pattern.compile(LEADING_COMMENTS + "TRUNCATE\\b.*");
  private static final Pattern REMOVES_ROWS =
      Pattern.compile(
          LEADING_COMMENTS
              + "(DROP\\s+(TABLE|DATABASE|SCHEMA)\\b|ALTER\\s.*\\b(TRUNCATE|DROP|EXCHANGE)\\s+PARTITION\\b).*");

  @SuppressWarnings("ArrayRecordComponent")
  private record Partial(byte[] connector, String name) {
    Partial(String connector, String name) {
      this(connector.getBytes(UTF_8), name);
    }
  }

  private Producers() {}

  /** Refuses an envelope that would give wrong rows if it were read as Debezium's. */
  static void check(EventClocks source) {
    for (Partial producer : PARTIAL) {
      if (source.isConnector(producer.connector())) {
        throw new BadRecordException(
            RejectCause.FORMAT,
            "The event is from "
                + producer.name()
                + ", whose updates can leave out the columns that did not change, so Tidemark does"
                + " not read it. Have the connector send whole rows, flattened by its own"
                + " transformation.");
      }
    }
  }

  /** What a DDL event does to the rows. Only TiCDC sends those in a table's own topic. */
  static Operation ofStatement(EventClocks source, String ddl) {
    if (!source.isConnector(TICDC)) {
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
