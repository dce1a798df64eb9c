package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ConnectSchemaWriter;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Writes the Debezium events that mend a table. Each is dated when its row was read and has no log
 * position, so it replaces what came before and gives way to any later change.
 */
final class Fixes {
  private final Consumer<String> lines;
  private long written;
  private long leftOut;

  /** When a row was read, by the source's clock and by this machine's. */
  record ReadAt(Instant source, Instant here) {}

  Fixes(Consumer<String> lines) {
    this.lines = lines;
  }

  long written() {
    return written;
  }

  long leftOut() {
    return leftOut;
  }

  void leaveOut() {
    leftOut++;
  }

  /** A null {@code row} deletes the key. */
  void write(ComparedColumns shape, ObjectNode key, @Nullable ObjectNode row, ReadAt readAt) {
    ObjectNode image = row == null ? key : row;
    // A column that has held only nulls would take the fix's type for good.
    List<Types.NestedField> columns =
        shape.schema().columns().stream()
            .filter(c -> image.has(c.name()) && ColumnType.of(c).form() != ColumnType.Form.UNTYPED)
            .toList();
    if (!shape.hasKey(image)) {
      leftOut++;
      return;
    }
    ObjectNode line = Trees.object();
    try {
      line.putObject("key")
          .<ObjectNode>set("schema", ConnectSchemaWriter.key(shape.key()))
          .set("payload", ConnectValues.row(shape.key(), key));
      line.putObject("value")
          .<ObjectNode>set("schema", ConnectSchemaWriter.envelope(columns))
          .set("payload", payload(row == null, ConnectValues.row(columns, image), readAt));
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
      // The source holds a value that the column's type cannot.
      leftOut++;
      return;
    }
    lines.accept(line.toString());
    written++;
  }

  private static JsonNode payload(boolean delete, JsonNode image, ReadAt readAt) {
    ObjectNode payload = Trees.object().putNull("before").putNull("after");
    payload.set(delete ? "before" : "after", image);
    stamp(
        payload.putObject("source").put("connector", ReferenceClocks.OWN_CONNECTOR), readAt.source);
    return stamp(payload.put("op", delete ? "d" : "r"), readAt.here);
  }

  private static ObjectNode stamp(ObjectNode node, Instant time) {
    return node.put("ts_ms", time.toEpochMilli())
        .put("ts_us", ChronoUnit.MICROS.between(Instant.EPOCH, time));
  }
}
