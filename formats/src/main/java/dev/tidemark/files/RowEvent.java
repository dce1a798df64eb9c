package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.ConnectSchemaWriter;
import dev.tidemark.change.Version;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.event.Clocks;
import dev.tidemark.event.Event;
import dev.tidemark.event.Image;
import dev.tidemark.event.Printed;
import dev.tidemark.event.SourceType;
import dev.tidemark.json.ConnectSchemaReader;
import io.debezium.data.Envelope.Operation;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * A change that a file of plain rows makes.
 *
 * @param row the new row, or what a delete names
 * @param schemas null if the values have no types
 */
public record RowEvent(
    Operation operation, Clocks clocks, @Nullable Image key, Image row, @Nullable Schemas schemas)
    implements Event {

  /** Kafka Connect's schemas as JSON, and the types that they give the key and the row. */
  public record Schemas(String key, String envelope, SourceType keyType, SourceType rowType) {
    static Schemas of(List<NestedField> keyColumns, List<NestedField> columns) {
      String key = ConnectSchemaWriter.key(keyColumns).toString();
      String envelope = ConnectSchemaWriter.envelope(columns).toString();
      return new Schemas(
          key,
          envelope,
          ConnectSchemaReader.read(key.getBytes(UTF_8)),
          ConnectSchemaReader.read(envelope.getBytes(UTF_8)).field("after"));
    }
  }

  public RowEvent withoutKey() {
    return new RowEvent(operation, clocks, null, row, schemas);
  }

  @Override
  public Operation read() {
    return operation;
  }

  @Override
  public Image before() {
    return operation == Operation.DELETE ? row : Image.NONE;
  }

  @Override
  public Image after() {
    return operation == Operation.DELETE ? Image.NONE : row;
  }

  @Override
  public boolean has(Trait trait) {
    return trait == Trait.PLAIN_ROW;
  }

  @Override
  public Printed print(UnaryOperator<Image> step) {
    return new DebeziumEvent().of(print()).print(step);
  }

  @Override
  public Printed print() {
    long micros = clocks.emissionNanos() / 1000;
    String sent =
        (schemas == null ? "" : "\"ts_ms\":" + micros / 1000 + ",") + "\"ts_us\":" + micros;
    String envelope =
        "{\"before\":"
            + before().jsonText()
            + ",\"after\":"
            + after().jsonText()
            + ",\"source\":{\"connector\":\"tidemark\","
            + (clocks.log() == Version.COLUMN ? position() : sent)
            + ",\"row\":"
            + (clocks.row() - 1)
            + "},\"op\":\""
            + operation.code()
            + "\","
            + sent
            + "}";
    return new Printed(
        key == null ? null : Printed.behind(schemas == null ? null : schemas.key, key.jsonText()),
        Printed.behind(schemas == null ? null : schemas.envelope, envelope));
  }

  /** The members of {@code source} that date the event by a version column. */
  private String position() {
    return "\"lsn\":"
        + clocks.position1()
        + (clocks.sourceMicros() == 0 ? "" : ",\"ts_us\":" + clocks.sourceMicros())
        + (clocks.position3() == 0 ? "" : ",\"pos\":" + clocks.position3());
  }
}
