package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.json.JsonTape;
import dev.tidemark.json.MemberNames;
import dev.tidemark.ordering.Version;
import io.debezium.connector.AbstractSourceInfo;
import io.debezium.data.Envelope.FieldName;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;

/** Reads an event's position, source time and emission time. */
final class Clocks {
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
          "scn");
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

  private static final MemberNames SOURCE = new MemberNames(SOURCE_FIELDS);
  private static final MemberNames FLAT_QUALIFIED =
      new MemberNames(SOURCE_FIELDS.stream().map(name -> "__source_" + name).toList());
  private static final MemberNames FLAT =
      new MemberNames(SOURCE_FIELDS.stream().map(name -> "__" + name).toList());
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

  Clocks(JsonTape json) {
    this.json = json;
  }

  void readEnvelope(int source, int millis, int micros, int nanos) {
    SOURCE.find(json, source, fields);
    read(millis, micros, nanos);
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
  }

  /** Whether the event was made of a plain row, whose absent columns keep their values. */
  boolean isPlainRow() {
    return json.is(fields[CONNECTOR], PLAIN_ROWS);
  }

  /** Without clocks, two truncates look alike and only their arrival tells them apart. */
  boolean hasNone() {
    return (position1 | position2 | emissionNanos) == 0
        && json.isNull(fields[TS_MS])
        && json.isNull(fields[TS_US]);
  }

  boolean isMySql() {
    return fields[FILE] != JsonTape.MISSING;
  }

  boolean saysSnapshot() {
    return !json.isNull(fields[SNAPSHOT]) && !json.text(fields[SNAPSHOT]).equals("false");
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
        content);
  }

  private void read(int millis, int micros, int nanos) {
    emissionNanos = number(nanos);
    if (emissionNanos == 0) {
      emissionNanos = number(micros) != 0 ? scaled(micros, 1_000) : scaled(millis, 1_000_000);
    }
    position1 = 0;
    position2 = 0;
    position3 = 0;
    if (json.kind(fields[FILE]) == JsonTape.STRING) {
      position1 = numericSuffix(fields[FILE]);
      position2 = number(fields[POS]);
    } else if (!json.isNull(fields[COMMIT_LSN]) || !json.isNull(fields[CHANGE_LSN])) {
      readSqlServer();
    } else if (!json.isNull(fields[SCN]) || !json.isNull(fields[COMMIT_SCN])) {
      position2 = number(fields[SCN]);
      position1 = json.isNull(fields[COMMIT_SCN]) ? position2 : number(fields[COMMIT_SCN]);
    } else {
      readPostgres();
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

  /** Two positions of 80 bits and the serial number fill the 192 bits in their order. */
  private void readSqlServer() {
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

  private long numericSuffix(int file) {
    byte[] name = json.utf8(file);
    long suffix = 0;
    for (byte next : name) {
      suffix = next >= '0' && next <= '9' ? suffix * 10 + (next - '0') : 0;
    }
    return suffix;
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
