package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.event.Printed;
import dev.tidemark.table.Companions;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.data.Record;
import org.jspecify.annotations.Nullable;

/** Makes rows of the rejects table. The field ids are those of {@link Companions#REJECTS}. */
public final class RejectRows {
  private static final int REASON = 6;

  /** All rejects share one version, so the first of a record stays however often it is read. */
  private static final Version ONCE = new Version(Version.STREAMED, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

  private RejectRows() {}

  static Change of(RawRecord record, Printed bytes, String reason) {
    return of(record.origin(), record.offset(), record.line(), "", bytes, reason);
  }

  /** Tells of something in the table itself. There is one such reject for each reason. */
  public static Change about(String table, String reason) {
    Origin origin = new Origin(table, -1, "table", 0, false, false);
    return of(origin, Hash.of(reason), 0, "", Printed.NOTHING, reason);
  }

  /**
   * Names a record that was applied, in case something has to be told of it. It has neither the
   * record's bytes nor a reason yet.
   */
  static ByteReader pointer(RawRecord record) {
    return encoded(of(record.origin(), record.offset(), record.line(), "", Printed.NOTHING, null));
  }

  /**
   * As above, for a record of which only the place is known.
   *
   * @param about keeps it apart from other rejects of the same record
   */
  public static ByteReader pointer(Origin origin, long offset, String about) {
    return encoded(of(origin, offset, offset, about, Printed.NOTHING, null));
  }

  /** Names the record of an encoded reject, and adds {@code more} to its reason. */
  public static String describe(ByteReader encoded, String more) {
    Record row =
        new CellRecords(Companions.REJECTS.asStruct()).read(Change.read(encoded.copy()).row());
    String place =
        Origin.place(
            row.getField("topic").toString(),
            (Integer) row.getField("partition"),
            row.getField(Companions.STREAM_COLUMN).toString(),
            (Long) row.getField("offset"));
    return "Stopped at "
        + place
        + ". "
        + (Objects.toString(row.getField("reason"), "") + " " + more).strip();
  }

  /** An encoded reject, with {@code more} added to its reason. */
  public static Change withReason(ByteReader encoded, String more) {
    Change reject = Change.read(encoded.copy());
    Record row = new CellRecords(Companions.REJECTS.asStruct()).read(reject.row());
    String reason = (Objects.toString(row.getField("reason"), "") + " " + more).strip();
    Map<Integer, byte[]> cells = Cells.split(reject.row());
    ByteWriter cell = new ByteWriter();
    Cells.writeBlock(cell, reason.getBytes(UTF_8));
    cells.put(REASON, cell.toBytes());
    return new Change(
        Change.REJECT, 0, reject.key(), ONCE, new ByteReader(Cells.join(cells)), Change.NOTHING);
  }

  static ByteReader encoded(Change reject) {
    ByteWriter out = new ByteWriter();
    reject.write(out);
    return out.view();
  }

  private static Change of(
      Origin origin, long offset, long line, String about, Printed bytes, @Nullable String reason) {
    // A file can hold many records on one line.
    byte[] stream =
        ((origin.isFile() ? origin.id() + "/" + offset : origin.id()) + about).getBytes(UTF_8);
    ByteWriter key = new ByteWriter();
    Cells.writeWhole(key, origin.partition());
    Cells.writeWhole(key, line);
    Cells.writeBlock(key, stream);
    ByteWriter row = new ByteWriter();
    block(row, 1, origin.name().getBytes(UTF_8));
    whole(row, 2, origin.partition());
    whole(row, 3, line);
    if (reason != null) {
      block(row, 4, bytes.key());
      block(row, 5, bytes.value());
      block(row, REASON, reason.getBytes(UTF_8));
    }
    whole(row, 7, RecordCells.micros(Instant.now()));
    block(row, 8, stream);
    return new Change(Change.REJECT, 0, key.view(), ONCE, row.view(), Change.NOTHING);
  }

  private static void whole(ByteWriter row, int id, long value) {
    row.writeUnsigned(id);
    Cells.writeWhole(row, value);
  }

  private static void block(ByteWriter row, int id, byte @Nullable [] value) {
    if (value != null) {
      row.writeUnsigned(id);
      Cells.writeBlock(row, value);
    }
  }
}
