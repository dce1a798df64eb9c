package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.ordering.Change;
import dev.tidemark.ordering.Version;
import dev.tidemark.row.Cells;
import dev.tidemark.row.RecordCells;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Makes rows of the rejects table. The field ids are those of {@link Companions#REJECTS}. */
final class Rejects {
  /** All rejects share one version, so the first of a record stays however often it is read. */
  private static final Version ONCE = new Version(Version.STREAMED, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

  private Rejects() {}

  static Change of(RawRecord record, String reason) {
    Origin origin = record.origin();
    // A file can hold many records on one line.
    byte[] stream =
        (origin.isFile() ? origin.id() + "/" + record.offset() : origin.id()).getBytes(UTF_8);
    ByteWriter key = new ByteWriter();
    Cells.writeWhole(key, origin.partition());
    Cells.writeWhole(key, record.line());
    Cells.writeBlock(key, stream);
    ByteWriter row = new ByteWriter();
    block(row, 1, origin.name().getBytes(UTF_8));
    whole(row, 2, origin.partition());
    whole(row, 3, record.line());
    block(row, 4, record.key());
    block(row, 5, record.value());
    block(row, 6, reason.getBytes(UTF_8));
    whole(row, 7, RecordCells.micros(Instant.now()));
    block(row, 8, stream);
    return new Change(
        Change.REJECT,
        0,
        new ByteReader(key.toBytes()),
        ONCE,
        new ByteReader(row.array(), 0, row.size()),
        Change.NOTHING);
  }

  /** Names the format of a value that is not JSON, where its first bytes tell. */
  static @Nullable String foreignFormat(byte @Nullable [] value) {
    if (value == null) {
      return null;
    }
    if (value.length > 5 && value[0] == 0) {
      return "The value looks like Avro or Protobuf from a schema registry, not JSON. Set the"
          + " connector's key.converter and value.converter to"
          + " org.apache.kafka.connect.json.JsonConverter.";
    }
    if (new String(value, 0, Math.min(value.length, 7), ISO_8859_1).equals("Struct{")) {
      return "The value was written by StringConverter, not as JSON. Set the connector's"
          + " key.converter and value.converter to"
          + " org.apache.kafka.connect.json.JsonConverter.";
    }
    return null;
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
