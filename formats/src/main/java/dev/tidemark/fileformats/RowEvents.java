package dev.tidemark.fileformats;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.change.ConnectSchemaWriter;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.IsoTimes;
import dev.tidemark.common.Limits;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.IOException;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Turns plain rows into Debezium envelopes, each behind the same schema. */
final class RowEvents implements FileRecords {
  private final PlainRows file;
  private final RawRows rows;
  private final List<Column> key;
  private final List<Column> keyInFile;
  private final List<String> labels;
  private final byte[] keyStart;
  private final byte[] valueStart;
  private final String clocks;
  private final List<Column> group;
  private final @Nullable Column version;
  private final KeyIndex lineNumbers = new KeyIndex();
  private final StringBuilder payload = new StringBuilder();
  private long ordinal;

  RowEvents(PlainRows file, RawRows rows, Instant stamp) {
    this.file = file;
    this.rows = rows;
    key = file.keyColumns();
    keyInFile = key.stream().filter(column -> column.position() != Column.NUMBERED).toList();
    group = file.columnsOf(file.rules().replaceBy());
    version =
        file.columnsOf(Stream.ofNullable(file.rules().versionColumn()).toList()).stream()
            .findFirst()
            .orElse(null);
    labels = file.columns().stream().map(column -> Values.label(column.name())).toList();
    keyStart = start(ConnectSchemaWriter.key(fields(key)));
    valueStart = start(ConnectSchemaWriter.envelope(fields(file.columns())));
    clocks =
        "\"ts_ms\":"
            + stamp.toEpochMilli()
            + ",\"ts_us\":"
            + (stamp.getEpochSecond() * 1_000_000 + stamp.getNano() / 1000);
  }

  private List<NestedField> fields(List<Column> columns) {
    return columns.stream()
        .map(
            column ->
                NestedField.of(
                    0,
                    !file.key().contains(column.name()),
                    column.name(),
                    column.type().type(),
                    column.type().form().comment()))
        .toList();
  }

  private static byte[] start(JsonNode schema) {
    return ("{\"schema\":" + schema + ",\"payload\":").getBytes(UTF_8);
  }

  @Override
  public @Nullable FileRecord next() throws IOException {
    RawRow row = rows.next();
    if (row == null) {
      return null;
    }
    ordinal++;
    String problem = row.problem();
    try {
      if (problem == null && namesGroup(row)) {
        return record(row, Op.DELETE, null, "{" + keyMembers(group, row, 0) + "}", 0);
      }
      int number = lineNumber(row);
      if (problem == null) {
        return event(row, number);
      }
    } catch (BadRowException e) {
      problem = problem == null ? e.reason() : problem;
    }
    return new FileRecord(row.line(), null, row.raw().getBytes(UTF_8), problem);
  }

  /** A row takes its number even if it is then rejected, so that mending it moves no other. */
  private int lineNumber(RawRow row) throws BadRowException {
    if (keyInFile.size() == key.size()) {
      return 0;
    }
    KeyState group = find(lineNumbers, keyInFile, row);
    group.setReference(group.reference() + 1);
    return Math.toIntExact(group.reference());
  }

  /** What an index holds for these columns of the row. */
  static KeyState find(KeyIndex index, List<Column> key, RawRow row) throws BadRowException {
    return index.find(new ByteReader(keyMembers(key, row, 0).getBytes(UTF_8)));
  }

  private boolean namesGroup(RawRow row) throws BadRowException {
    return !group.isEmpty()
        && file.op(row) == Op.DELETE
        && key.stream()
            .anyMatch(
                column ->
                    column.position() == Column.NUMBERED
                        || row.trimmed(column.position()).isEmpty());
  }

  private FileRecord event(RawRow row, int number) throws BadRowException {
    String keyObject = "{" + keyMembers(key, row, number) + "}";
    Op op = file.op(row);
    String before =
        op != Op.DELETE
            ? "null"
            : group.isEmpty()
                ? keyObject
                : "{"
                    + keyMembers(
                        Stream.concat(key.stream(), group.stream()).distinct().toList(),
                        row,
                        number)
                    + "}";
    return record(row, op, keyObject, before, number);
  }

  private FileRecord record(
      RawRow row, Op op, @Nullable String keyObject, String before, int number)
      throws BadRowException {
    payload.setLength(0);
    payload.append("{\"before\":").append(before).append(",\"after\":");
    if (op == Op.DELETE) {
      payload.append("null");
    } else {
      appendRow(row, number);
    }
    payload
        .append(",\"source\":{\"connector\":\"tidemark\",")
        .append(version == null ? clocks : versionOf(version, row))
        .append(",\"row\":")
        .append(ordinal);
    payload.append("},\"op\":\"").append(op.code()).append("\",").append(clocks).append('}');
    return new FileRecord(
        row.line(),
        keyObject == null ? null : wrap(keyStart, keyObject),
        wrap(valueStart, payload.toString()),
        null,
        keyObject == null);
  }

  private String versionOf(Column column, RawRow row) throws BadRowException {
    Cell cell = row.cell(column.position());
    if (cell == null || cell.isBlank()) {
      throw new BadRowException("Version column " + column.name() + " is empty.");
    }
    StringBuilder text = new StringBuilder();
    Values.append(text, column, cell);
    Type type = column.type().type();
    long value =
        text.charAt(0) == '"'
            ? RecordCells.micros(IsoTimes.parse(text.substring(1, text.length() - 1)).toInstant())
            : Long.parseLong(text.toString());
    if (value <= -RowRules.VERSION_BIAS || value >= RowRules.VERSION_BIAS) {
      throw new BadRowException(
          "Version column " + column.name() + " is beyond the limit of 2^62.");
    }
    return file.rules()
        .clocks(
            RowRules.position(type, value),
            type.typeId() == Type.TypeID.DATE || type.typeId() == Type.TypeID.TIMESTAMP);
  }

  private void appendRow(RawRow row, int number) throws BadRowException {
    char before = '{';
    for (int i = 0; i < labels.size(); i++) {
      Column column = file.columns().get(i);
      Cell cell = cell(column, row, number);
      if (cell != null) {
        Values.append(payload.append(before).append(labels.get(i)), column, cell);
        before = ',';
      } else if (number > 0 && file.rules().deletesAbsent()) {
        // The line may have the number of another, whose values it must not keep.
        payload.append(before).append(labels.get(i)).append("null");
        before = ',';
      }
    }
    payload.append('}');
  }

  /** The key's JSON members, spelled alike for equal keys. */
  static String keyMembers(List<Column> key, RawRow row, int number) throws BadRowException {
    StringBuilder out = new StringBuilder();
    for (Column column : key) {
      Cell cell = cell(column, row, number);
      if (cell == null || cell.isBlank()) {
        throw new BadRowException("Key column " + column.name() + " is empty.");
      }
      Values.append(
          out.append(out.isEmpty() ? "" : ",").append(Values.label(column.name())), column, cell);
    }
    if (out.length() > Limits.KEY_BYTES / 3
        && out.toString().getBytes(UTF_8).length > Limits.KEY_BYTES) {
      throw new BadRowException("The key is longer than " + (Limits.KEY_BYTES >> 10) + " KiB.");
    }
    return out.toString();
  }

  private static @Nullable Cell cell(Column column, RawRow row, int number) {
    return column.position() == Column.NUMBERED
        ? new Cell(Cell.Kind.NUMBER, Integer.toString(number))
        : row.cell(column.position());
  }

  private static byte[] wrap(byte[] start, String payload) {
    byte[] body = payload.getBytes(UTF_8);
    byte[] whole = Arrays.copyOf(start, start.length + body.length + 1);
    System.arraycopy(body, 0, whole, start.length, body.length);
    whole[whole.length - 1] = '}';
    return whole;
  }

  @Override
  public void close() throws IOException {
    lineNumbers.close();
    rows.close();
  }
}
