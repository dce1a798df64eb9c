package dev.tidemark.correct;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.event.Clocks;
import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.TypedTape;
import dev.tidemark.files.RowEvent;
import dev.tidemark.files.RowRules;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.ColumnHash;
import io.debezium.data.Envelope.Operation;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Predicate;
import java.util.zip.GZIPInputStream;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Makes records of the deletes that {@link AbsentRows} has found, whose numbers go on from those of
 * the file. To be sent with a job, they are packed.
 */
final class AbsentDeletes {
  private final RowRules rules;
  private final Origin origin;
  private final long stampMicros;
  private final List<NestedField> key;
  private final CellRecords keys;
  private final TypedTape tape = new TypedTape();
  private long number;

  AbsentDeletes(FileInput input, List<NestedField> key) {
    this.rules = input.file().rules();
    this.origin = input.origin();
    this.stampMicros = RecordCells.micros(input.firstApplied());
    this.key = key;
    this.keys = new CellRecords(Types.StructType.of(key));
    this.number = input.file().records();
  }

  /** Makes the next record, and packs it into {@code out}, which is being gzipped. */
  RawRecord pack(ByteReader cells, Version version, DataOutputStream out) {
    byte[] bytes = cells.copy().remaining();
    long position = version.log() == Version.COLUMN ? version.position1() : 0;
    boolean isTime = version.sourceMicros() != 0;
    try {
      out.write(0);
      out.writeInt(bytes.length);
      out.write(bytes);
      out.writeLong(position);
      out.writeBoolean(isTime);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return next(bytes, position, isTime);
  }

  /** Reads on for as long as {@code action} returns true. */
  void unpack(byte[] gzipped, Predicate<RawRecord> action) throws IOException {
    try (DataInputStream in =
        new DataInputStream(
            new BufferedInputStream(new GZIPInputStream(new ByteArrayInputStream(gzipped))))) {
      boolean wanted = true;
      // Each starts with a byte, since nothing else tells where a gzipped stream ends.
      while (wanted && in.read() >= 0) {
        wanted = action.test(next(in.readNBytes(in.readInt()), in.readLong(), in.readBoolean()));
      }
    }
  }

  private RawRecord next(byte[] cells, long position, boolean isTime) {
    Record row = keys.read(Cells.asRow(new ByteReader(cells), key));
    int object = tape.clear().beginObject();
    key.forEach(column -> write(column, row.getField(column.name())));
    tape.close(object);
    Image image = new Image(tape, object, SourceType.BARE);
    Clocks clocks = rules.clocks(number, stampMicros, position, isTime);
    return new RawRecord(
        origin,
        number++,
        0,
        stampMicros,
        new RowEvent(Operation.DELETE, clocks, image, image, null));
  }

  /** Writes a stored value so that the decoder makes the same cell of it. */
  private void write(NestedField column, Object value) {
    ColumnType.Form form = ColumnType.of(column).form();
    tape.name(column.name());
    if (form == ColumnType.Form.HASHED) {
      tape.writeString(ColumnHash.MARK + value);
    } else if (form.isHex()) {
      byte[] bytes = HexFormat.of().parseHex(value.toString());
      tape.writeBytes(bytes, 0, bytes.length);
    } else if (value instanceof Number) {
      tape.writeNumber(value.toString());
    } else if (value instanceof Boolean truth) {
      tape.writeBoolean(truth);
    } else {
      tape.writeString(RowJson.value(column.type(), value).asText());
    }
  }
}
