package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.IsoTimes;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.event.Image;
import dev.tidemark.event.Printed;
import dev.tidemark.event.TypedTape;
import dev.tidemark.event.ValueTape;
import java.io.Closeable;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Turns the plain rows of one pass into events. */
final class RowEvents implements Closeable {
  private final PlainRows file;
  private final long stampMicros;
  private final List<Column> key;
  private final List<Column> group;
  private final List<Column> keyAndGroup;
  private final @Nullable Column version;
  private final List<TypedTape.Name> names;
  private final @Nullable RowKeys lineNumbers;
  private final TypedTape tape = new TypedTape();
  private final DebeziumEvent unreadable = new DebeziumEvent();
  private RowEvent.@Nullable Schemas schemas;
  private long records;

  RowEvents(PlainRows file, Instant stamp) {
    this.file = file;
    stampMicros = RecordCells.micros(stamp);
    key = file.keyColumns();
    group = file.columnsOf(file.rules().replaceBy());
    keyAndGroup = Stream.concat(key.stream(), group.stream()).distinct().toList();
    String versionName = file.rules().versionColumn();
    version = versionName == null ? null : file.columnsOf(List.of(versionName)).get(0);
    names = file.columns().stream().map(column -> new TypedTape.Name(column.name())).toList();
    lineNumbers = key.stream().allMatch(Column::isInFile) ? null : new RowKeys(file);
  }

  /** Takes the file's rows in their order. */
  FileRecord recordOf(RawRow row) {
    long number = records++;
    String problem = row.problem();
    try {
      tape.clear();
      if (problem == null && namesGroup(row)) {
        int named = RowKeys.write(tape, group, row, 0);
        return record(row, number, Op.DELETE, ValueTape.MISSING, named);
      }
      // A row takes its number even if it is then rejected, so that mending it moves no other.
      long line = lineNumbers == null ? 0 : lineNumbers.count(row);
      if (problem == null) {
        int keyObject = RowKeys.write(tape, key, row, line);
        Op op = file.op(row);
        int image =
            op == Op.DELETE ? RowKeys.write(tape, keyAndGroup, row, line) : writeRow(row, line);
        return record(row, number, op, keyObject, image);
      }
    } catch (BadRecordException e) {
      problem = problem == null ? e.getMessage() : problem;
    }
    return new FileRecord(
        row.line(), unreadable.of(new Printed(null, row.raw().getBytes(UTF_8))), problem);
  }

  private boolean namesGroup(RawRow row) {
    return !group.isEmpty()
        && file.op(row) == Op.DELETE
        && key.stream()
            .anyMatch(column -> !column.isInFile() || row.trimmed(column.position()).isEmpty());
  }

  private int writeRow(RawRow row, long lineNumber) {
    int object = tape.beginObject();
    for (int i = 0; i < names.size(); i++) {
      Column column = file.columns().get(i);
      Cell cell = column.cellOf(row, lineNumber);
      if (cell != null) {
        Values.write(tape.name(names.get(i)), column, cell);
      } else if (lineNumbers != null && file.rules().deletesAbsent()) {
        // The line may have the number of another, whose values it must not keep.
        tape.name(names.get(i)).writeNull();
      }
    }
    tape.close(object);
    return object;
  }

  private FileRecord record(RawRow row, long number, Op op, int keyObject, int image) {
    long position = version == null ? 0 : positionOf(version, row);
    boolean isTime = version != null && version.isTime();
    if (schemas == null) {
      // Columns that no schema can hold are each row's problem.
      schemas = RowEvent.Schemas.of(fields(key), fields(file.columns()));
    }
    return new FileRecord(
        row.line(),
        new RowEvent(
            op.operation(),
            file.rules().clocks(number, stampMicros, position, isTime),
            keyObject == ValueTape.MISSING ? null : new Image(tape, keyObject, schemas.keyType()),
            new Image(tape, image, schemas.rowType()),
            schemas),
        null);
  }

  private long positionOf(Column column, RawRow row) {
    Cell cell = row.cell(column.position());
    if (cell == null || cell.isBlank()) {
      throw new BadRecordException("Version column " + column.name() + " is empty.");
    }
    int written = tape.position();
    Values.write(tape, column, cell);
    long value =
        tape.isNumber(written)
            ? tape.toLong(written)
            : RecordCells.micros(IsoTimes.parse(tape.text(written)).toInstant());
    if (!RowRules.hasPosition(column.type().type(), value)) {
      throw new BadRecordException(
          "Version column " + column.name() + " is beyond the limit of 2^62.");
    }
    return RowRules.position(column.type().type(), value);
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

  @Override
  public void close() {
    if (lineNumbers != null) {
      lineNumbers.close();
    }
  }
}
