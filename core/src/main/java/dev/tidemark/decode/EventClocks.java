package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.Version;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Hash;
import dev.tidemark.decode.json.JsonTape;
import dev.tidemark.decode.json.MemberNames;
import io.debezium.connector.AbstractSourceInfo;
import io.debezium.data.Envelope.FieldName;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.lang3.ArrayUtils;

/** Reads an event's position, source time and emission time. */
final class EventClocks {
  private static final List<String> SOURCE_FIELDS =
      List.of(
          AbstractSourceInfo.DEBEZIUM_CONNECTOR_KEY,
          AbstractSourceInfo.TIMESTAMP_KEY,
          AbstractSourceInfo.SNAPSHOT_KEY,
          AbstractSourceInfo.SEQUENCE_KEY,
          AbstractSourceInfo.TIMESTAMP_US_KEY,
          "lsn",
          "file",
          "pos",
          "row",
          "commit_lsn",
          "change_lsn",
          "event_serial_no",
          "commit_scn",
          "scn",
          "gtid",
          "commit_ts",
          "txId",
          "version",
          AbstractSourceInfo.SERVER_NAME_KEY,
          AbstractSourceInfo.DATABASE_NAME_KEY,
          AbstractSourceInfo.SCHEMA_NAME_KEY,
          AbstractSourceInfo.TABLE_NAME_KEY);
  private static final int CONNECTOR = 0;
  private static final int TS_MS = 1;
  private static final int SNAPSHOT = 2;
  private static final int SEQUENCE = 3;
  private static final int TS_US = 4;
  private static final int LSN = 5;
  private static final int FILE = 6;
  private static final int POS = 7;
  private static final int ROW = 8;
  private static final int COMMIT_LSN = 9;
  private static final int CHANGE_LSN = 10;
  private static final int SERIAL_NO = 11;
  private static final int COMMIT_SCN = 12;
  private static final int SCN = 13;
  private static final int GTID = 14;
  private static final int COMMIT_TS = 15;
  private static final int TX_ID = 16;
  private static final int VERSION = 17;
  private static final int SERVER = 18;
  private static final int TABLE = 21;

  private static final MemberNames SOURCE = new MemberNames(SOURCE_FIELDS);
  private static final MemberNames FLAT_QUALIFIED =
      new MemberNames(SOURCE_FIELDS.stream().map(name -> "__source_" + name).toList());
  private static final MemberNames FLAT =
      new MemberNames(SOURCE_FIELDS.stream().map(name -> "__" + name).toList());
  private static final MemberNames CLOUD_EVENT =
      new MemberNames(
          SOURCE_FIELDS.stream().map(name -> "iodebezium" + name.replace("_", "")).toList());
  private static final byte[] PLAIN_ROWS = "tidemark".getBytes(UTF_8);
  private static final byte[] INCREMENTAL = "incremental".getBytes(UTF_8);
  private static final Pattern SQL_SERVER_LSN =
      Pattern.compile("\\p{XDigit}{8}:\\p{XDigit}{8}:\\p{XDigit}{4}");

  private final JsonTape json;
  private final int[] fields = new int[SOURCE_FIELDS.size()];
  private final int[] unqualified = new int[SOURCE_FIELDS.size()];
  private long position1;
  private long position2;
  private long position3;
  private long emissionNanos;
  private int log;
  private int sourceTable;

  EventClocks(JsonTape json) {
    this.json = json;
  }

  void readEnvelope(int source, int millis, int micros, int nanos) {
    SOURCE.find(json, source, fields);
    read(millis, micros, nanos);
    sourceTable = tableHash();
  }

  /** A CloudEvent has the source's fields as attributes, and no emission time. */
  void readCloudEvent(int event) {
    CLOUD_EVENT.find(json, event, fields);
    read(JsonTape.MISSING, JsonTape.MISSING, JsonTape.MISSING);
    sourceTable = tableHash();
  }

  private int tableHash() {
    if (json.end(fields[TABLE]) == json.start(fields[TABLE]) || json.isNull(fields[TABLE])) {
      return 0;
    }
    long hash = 0;
    for (int part = SERVER; part <= TABLE; part++) {
      int name = fields[part];
      if (json.isPlainString(name)) {
        hash = hash * 31 + Hash.of(json.bytes(), json.start(name), json.end(name));
      } else if (!json.isNull(name)) {
        hash = hash * 31 + Hash.of(json.text(name));
      }
    }
    return Long.hashCode(hash) == 0 ? 1 : Long.hashCode(hash);
  }

  /** In a flattened event {@code __ts_ms} is the envelope's; other names fall to the source. */
  void readFlattened(int row) {
    FLAT_QUALIFIED.find(json, row, fields);
    FLAT.find(json, row, unqualified);
    for (int i = 0; i < fields.length; i++) {
      if (fields[i] == JsonTape.MISSING && i != TS_MS && i != TS_US) {
        fields[i] = unqualified[i];
      }
    }
    read(unqualified[TS_MS], unqualified[TS_US], json.member(row, "__" + FieldName.TIMESTAMP_NS));
    sourceTable = 0;
  }

  /** Whether the event was made of a plain row, whose absent columns keep their values. */
  boolean isPlainRow() {
    return json.is(fields[CONNECTOR], PLAIN_ROWS);
  }

  boolean hasVersionColumn() {
    return log == Version.COLUMN;
  }

  /** Without clocks, two truncates look alike and only their arrival tells them apart. */
  boolean hasNone() {
    return (position1 | position2 | emissionNanos) == 0
        && json.isNull(fields[TS_MS])
        && json.isNull(fields[TS_US]);
  }

  boolean isConnector(byte[] name) {
    return json.is(fields[CONNECTOR], name);
  }

  /** A hash of the transaction's id, which PostgreSQL's and Oracle's events have; or zero. */
  int transaction() {
    int id = fields[TX_ID];
    return json.isNull(id) ? 0 : (int) Hash.of(json.bytes(), json.start(id), json.end(id));
  }

  /** Whether the event names its connector's version and its table, and so has every column. */
  boolean isFromConnector() {
    return sourceTable != 0 && !json.isNull(fields[VERSION]);
  }

  boolean isMySql() {
    return fields[FILE] != JsonTape.MISSING;
  }

  /** Whether {@code source.snapshot} has arrived as Debezium leaves it in a streamed event. */
  boolean keepsNull() {
    return json.isNull(fields[SNAPSHOT]);
  }

  boolean saysSnapshot() {
    return !json.isNull(fields[SNAPSHOT]) && !json.text(fields[SNAPSHOT]).equals("false");
  }

  /**
   * Debezium marks the first and the last read of each table, as {@code last_in_data_collection}.
   */
  boolean snapshotSays(String start) {
    return json.kind(fields[SNAPSHOT]) == JsonTape.STRING
        && json.bytes()[json.start(fields[SNAPSHOT])] == start.charAt(0)
        && json.text(fields[SNAPSHOT]).startsWith(start);
  }

  Version version(boolean snapshot, RawRecord record, int content) {
    int origin =
        !snapshot
            ? Version.STREAMED
            : json.is(fields[SNAPSHOT], INCREMENTAL)
                ? Version.INCREMENTAL_SNAPSHOT
                : Version.SNAPSHOT;
    long sourceMicros = number(fields[TS_US]);
    if (sourceMicros == 0) {
      sourceMicros = scaled(fields[TS_MS], 1_000);
    }
    int row = json.isNull(fields[ROW]) ? 0 : (int) number(fields[ROW]) + 1;
    return new Version(
        origin,
        position1,
        position2,
        position3,
        sourceMicros,
        emissionNanos,
        row,
        record.origin().stream(),
        record.offset(),
        record.arrivalMicros(),
        content,
        log,
        sourceTable);
  }

  private void read(int millis, int micros, int nanos) {
    emissionNanos = number(nanos);
    if (emissionNanos == 0) {
      emissionNanos = number(micros) != 0 ? scaled(micros, 1_000) : scaled(millis, 1_000_000);
    }
    position1 = 0;
    position2 = 0;
    position3 = 0;
    log = Version.PLAIN_LOG;
    if (json.kind(fields[FILE]) == JsonTape.STRING
        && json.start(fields[FILE]) == json.end(fields[FILE])) {
      // TiCDC fills in an empty binlog position, and has a clock of its own.
      position1 = number(fields[COMMIT_TS]);
      position2 = number(fields[POS]);
    } else if (json.kind(fields[FILE]) == JsonTape.STRING) {
      readBinlog();
    } else if (!json.isNull(fields[COMMIT_LSN]) || !json.isNull(fields[CHANGE_LSN])) {
      readSqlServer();
    } else if (!json.isNull(fields[SCN]) || !json.isNull(fields[COMMIT_SCN])) {
      position2 = number(fields[SCN]);
      position1 = json.isNull(fields[COMMIT_SCN]) ? position2 : number(fields[COMMIT_SCN]);
    } else {
      readPostgres();
      if (position2 != 0 && isPlainRow()) {
        log = Version.COLUMN;
        position3 = number(fields[POS]);
      }
    }
  }

  /**
   * The sequence is JSON inside a string: the last commit's position or null, then the change's.
   */
  private void readPostgres() {
    int sequence = fields[SEQUENCE];
    if (!json.isNull(sequence)
        && !readSequence(json.bytes(), json.start(sequence), json.end(sequence))) {
      byte[] unescaped = json.utf8(sequence);
      readSequence(unescaped, 0, unescaped.length);
    }
    if (position2 == 0) {
      position2 = number(fields[LSN]);
    }
    position1 = Long.compareUnsigned(position1, position2) > 0 ? position1 : position2;
  }

  /** Returns false if the text has an escape that may hide or look like a digit. */
  private boolean readSequence(byte[] text, int from, int to) {
    long previous = 0;
    long number = 0;
    boolean plain = true;
    for (int at = from; at < to; at++) {
      byte next = text[at];
      if (next >= '0' && next <= '9') {
        number = number * 10 + (next - '0');
      } else if (next == ',') {
        previous = number;
        number = 0;
      } else if (next == 'u' && at > from && text[at - 1] == '\\') {
        plain = false;
      }
    }
    position1 = previous;
    position2 = number;
    return plain;
  }

  /** MySQL's GTID is {@code server:number}, and MariaDB's {@code domain-server-number}. */
  private void readBinlog() {
    byte[] file = json.utf8(fields[FILE]);
    int stem = startOfNumber(file);
    position1 = numberFrom(file, stem);
    position2 = number(fields[POS]);
    long names = Hash.of(file, 0, stem);
    long transaction = 0;
    if (!json.isNull(fields[GTID])) {
      byte[] gtid = json.utf8(fields[GTID]);
      int server = startOfNumber(gtid);
      transaction = numberFrom(gtid, server);
      boolean mariaDb = server > 0 && gtid[server - 1] == '-';
      names =
          names * 31 + Hash.of(gtid, 0, mariaDb ? ArrayUtils.indexOf(gtid, (byte) '-') : server);
    }
    position3 = Version.binlogServer(names, transaction);
    log = Version.BINLOG;
  }

  /** Two positions of 80 bits and the serial number fill the 192 bits in their order. */
  private void readSqlServer() {
    log = Version.SQL_SERVER_LOG;
    String digits =
        lsnDigits(fields[COMMIT_LSN])
            + lsnDigits(fields[CHANGE_LSN])
            + HexFormat.of().toHexDigits((int) number(fields[SERIAL_NO]));
    position1 = HexFormat.fromHexDigitsToLong(digits, 0, 16);
    position2 = HexFormat.fromHexDigitsToLong(digits, 16, 32);
    position3 = HexFormat.fromHexDigitsToLong(digits, 32, 48);
  }

  private String lsnDigits(int value) {
    String text = json.text(value);
    return SQL_SERVER_LSN.matcher(text).matches() ? text.replace(":", "") : "0".repeat(20);
  }

  /** Where the digits start that the text ends in. */
  private static int startOfNumber(byte[] text) {
    int start = text.length;
    while (start > 0 && text[start - 1] >= '0' && text[start - 1] <= '9') {
      start--;
    }
    return start;
  }

  private static long numberFrom(byte[] text, int start) {
    long number = 0;
    for (int at = start; at < text.length; at++) {
      number = number * 10 + (text[at] - '0');
    }
    return number;
  }

  private long scaled(int value, long factor) {
    long number = number(value);
    if (Math.abs(number) > Long.MAX_VALUE / factor) {
      throw new BadRecordException("One of the event's timestamps is out of range.");
    }
    return number * factor;
  }

  private long number(int value) {
    try {
      return json.isNull(value)
          ? 0
          : json.kind(value) == JsonTape.INTEGER
              ? json.toLong(value)
              : Long.parseUnsignedLong(json.text(value));
    } catch (NumberFormatException e) {
      throw new BadRecordException(
          "The event's log position or one of its timestamps is not a whole number.");
    }
  }
}
