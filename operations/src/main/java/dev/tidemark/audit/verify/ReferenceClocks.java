package dev.tidemark.audit.verify;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an event says about when it happened.
 *
 * @param log the kind of log that {@code position} is in, or empty
 * @param row the row's number within one log entry or file
 * @param table the source table's whole name, or empty
 * @param transaction the transaction's id, or empty
 */
record ReferenceClocks(
    Origin origin,
    String log,
    List<BigInteger> position,
    @Nullable Long sourceMicros,
    @Nullable Long emittedNanos,
    @Nullable Long row,
    Binlog binlog,
    String table,
    String transaction) {
  static final ReferenceClocks NONE =
      new ReferenceClocks(Origin.LOG, "", List.of(), null, null, null, new Binlog("", 0), "", "");

  /** The connector's name in events made from plain rows, and in fixes. */
  static final String OWN_CONNECTOR = "tidemark";

  enum Origin {
    LOG,
    SNAPSHOT,
    INCREMENTAL_SNAPSHOT
  }

  /** The names of a MySQL event's log and of its GTID's server, and the GTID's number or zero. */
  record Binlog(String names, long gtid) {
    static Binlog of(Function<String, JsonNode> source) {
      String gtid = source.apply("gtid").asText("");
      String number = gtid.replaceFirst("^.*\\D", "");
      return new Binlog(
          source.apply("file").asText("").replaceFirst("\\d+$", "")
              + " "
              + gtid.replaceFirst(gtid.contains(":") ? "\\d+$" : "-.*", ""),
          number.isEmpty() ? 0 : new BigInteger(number).longValue());
    }
  }

  /** Reads the fields of an event's {@code source} block and of its envelope. */
  static ReferenceClocks of(
      boolean read, Function<String, JsonNode> source, Function<String, JsonNode> envelope) {
    boolean incremental = source.apply("snapshot").asText().equalsIgnoreCase("incremental");
    Origin snapshot = incremental ? Origin.INCREMENTAL_SNAPSHOT : Origin.SNAPSHOT;
    List<BigInteger> position = new ArrayList<>();
    String log = position(source, position);
    Long sourceNanos = nanos(source, "ts_us", "ts_ms");
    JsonNode row = source.apply("row");
    return new ReferenceClocks(
        read ? snapshot : Origin.LOG,
        log,
        position,
        sourceNanos == null ? null : sourceNanos / 1_000,
        nanos(envelope, "ts_ns", "ts_us", "ts_ms"),
        row.isIntegralNumber() ? row.asLong() : null,
        Binlog.of(source),
        source.apply("table").asText("").isEmpty()
            ? ""
            : Stream.of("name", "db", "schema", "table")
                .map(part -> source.apply(part).asText(""))
                .collect(Collectors.joining("\t")),
        source.apply("txId").asText(""));
  }

  /** Whether the clocks show that this happened after {@code other}, whichever was sent first. */
  boolean provesLaterThan(ReferenceClocks other) {
    if ((own() && !position.isEmpty()) != (other.own() && !other.position.isEmpty())) {
      return false;
    }
    int byPosition = comparePosition(other);
    int byTime = compare(sourceMicros, other.sourceMicros);
    boolean sentTogether = compare(emittedNanos, other.emittedNanos) == 0;
    if (origin == Origin.LOG && other.origin == Origin.LOG) {
      if (isFromOtherServerThan(other)) {
        return sentTogether && byTime > 0;
      }
      if (byPosition * byTime >= 0 && byPosition + byTime != 0) {
        return byPosition + byTime > 0;
      }
      if (sentTogether
          && byPosition == 0
          && changeLsn().signum() > 0
          && other.changeLsn().signum() > 0) {
        return changeLsn().compareTo(other.changeLsn()) > 0;
      }
      return (sentTogether || (own() && other.own())) && compare(row, other.row) > 0;
    }
    // A snapshot's clocks are not those of the rows it read: a change behind them may be newer.
    if (byPosition > 0 && byTime > 0 && outranks(other)) {
      return true;
    }
    if (!sentTogether || (byPosition < 0 && byTime < 0 && other.outranks(this))) {
      return false;
    }
    return byPosition > 0 || (byPosition == 0 && origin == Origin.LOG);
  }

  /** Whether both came from one place in the log, as a change and its redelivery do. */
  boolean sharesPlaceWith(ReferenceClocks other) {
    return origin == Origin.LOG
        && other.origin == Origin.LOG
        && !own()
        && !position.isEmpty()
        && position.equals(other.position)
        && compare(sourceMicros, other.sourceMicros) == 0;
  }

  boolean sharesTransactionWith(ReferenceClocks other) {
    return !log.equals("mysql")
        && !own()
        && !position.isEmpty()
        && sourceMicros != null
        && sourceMicros.equals(other.sourceMicros)
        && transaction.equals(other.transaction);
  }

  boolean mayShareTableWith(ReferenceClocks other) {
    return table.isEmpty() || other.table.isEmpty() || table.equals(other.table);
  }

  /** Whether log files and GTIDs do not run together, as after a failover. */
  private boolean isFromOtherServerThan(ReferenceClocks other) {
    if (!log.equals("mysql") || !other.log.equals("mysql")) {
      return false;
    }
    int byGtid = Long.compare(binlog.gtid, other.binlog.gtid);
    if (sourceMicros != null
        && other.sourceMicros != null
        && Math.abs(sourceMicros - other.sourceMicros) > 60_000_000) {
      return false;
    }
    return !binlog.names.equals(other.binlog.names)
        || (binlog.gtid != 0
            && (byGtid == 0
                ? !position.get(0).equals(other.position.get(0))
                : byGtid != comparePosition(other)));
  }

  /** SQL Server's place within a transaction, with its serial number; zero if there is none. */
  private BigInteger changeLsn() {
    return log.equals("sqlserver") && position.get(1).signum() > 0
        ? position.get(1).shiftLeft(Integer.SIZE).add(position.get(2))
        : BigInteger.ZERO;
  }

  /** Whether Tidemark made the event, so that it holds only the columns it means to set. */
  boolean own() {
    return log.equals(OWN_CONNECTOR);
  }

  private boolean outranks(ReferenceClocks other) {
    return origin == Origin.LOG
        || (origin == Origin.INCREMENTAL_SNAPSHOT && other.origin == Origin.LOG);
  }

  private int comparePosition(ReferenceClocks other) {
    int length = log.equals(other.log) ? Math.min(position.size(), other.position.size()) : 0;
    // Within one of SQL Server's transactions, the positions need not be in order.
    for (int i = 0; i < (log.equals("sqlserver") ? Math.min(1, length) : length); i++) {
      int order = position.get(i).compareTo(other.position.get(i));
      if (order != 0) {
        return order;
      }
    }
    return 0;
  }

  private static int compare(@Nullable Long a, @Nullable Long b) {
    return a == null || b == null ? 0 : Long.signum(a.compareTo(b));
  }

  private static String position(Function<String, JsonNode> source, List<BigInteger> into) {
    if (source.apply("connector").asText().equals(OWN_CONNECTOR)) {
      // A version column.
      Optional.of(source.apply("lsn"))
          .filter(ReferenceClocks::isWhole)
          .map(ReferenceClocks::whole)
          .ifPresent(into::add);
      return OWN_CONNECTOR;
    }
    JsonNode sequence = sequence(source.apply("sequence"));
    JsonNode lsn = isWhole(sequence.path(1)) ? sequence.path(1) : source.apply("lsn");
    if (isWhole(lsn)) {
      // A change counts from the commit before its own, which a lock wait can put after its lsn.
      into.add(whole(lsn).max(whole(sequence.path(0))));
      into.add(whole(lsn));
      return "postgresql";
    }
    String file = source.apply("file").asText();
    if (isWhole(source.apply("pos")) && file.matches(".*\\d")) {
      into.add(new BigInteger(file.replaceFirst("^.*\\D", "")));
      into.add(whole(source.apply("pos")));
      return "mysql";
    }
    if (file.isEmpty() && isWhole(source.apply("commit_ts"))) {
      into.add(whole(source.apply("commit_ts")));
      return "tidb";
    }
    if (source.apply("commit_lsn").isTextual()) {
      into.add(hex(source.apply("commit_lsn")));
      into.add(hex(source.apply("change_lsn")));
      into.add(whole(source.apply("event_serial_no")));
      return "sqlserver";
    }
    if (isWhole(source.apply("scn"))) {
      into.add(whole(source.apply(isWhole(source.apply("commit_scn")) ? "commit_scn" : "scn")));
      into.add(whole(source.apply("scn")));
      return "oracle";
    }
    return "";
  }

  private static JsonNode sequence(JsonNode field) {
    try {
      return field.isTextual() ? Trees.EXACT.readTree(field.asText()) : field;
    } catch (JsonProcessingException e) {
      return Trees.EXACT.missingNode();
    }
  }

  private static boolean isWhole(JsonNode number) {
    String text = number.asText();
    return !text.isEmpty()
        && text.length() < 40
        && text.chars().allMatch(c -> c >= '0' && c <= '9');
  }

  private static BigInteger whole(JsonNode number) {
    return isWhole(number) ? new BigInteger(number.asText()) : BigInteger.ZERO;
  }

  private static BigInteger hex(JsonNode lsn) {
    String digits = lsn.asText().replace(":", "");
    return digits.matches("\\p{XDigit}{1,40}") ? new BigInteger(digits, 16) : BigInteger.ZERO;
  }

  private static @Nullable Long nanos(Function<String, JsonNode> fields, String... names) {
    for (String name : names) {
      JsonNode time = fields.apply(name);
      if (isWhole(time)) {
        long unit = name.endsWith("ms") ? 1_000_000 : name.endsWith("us") ? 1_000 : 1;
        return whole(time)
            .multiply(BigInteger.valueOf(unit))
            .min(BigInteger.valueOf(Long.MAX_VALUE))
            .longValue();
      }
    }
    return null;
  }
}
