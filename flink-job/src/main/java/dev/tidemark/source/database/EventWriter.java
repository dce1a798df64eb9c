package dev.tidemark.source.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Json;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import io.debezium.data.Envelope.FieldName;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Writes one table's records as the JSON events that the decoder reads, with the reader's own
 * clocks.
 */
final class EventWriter {
  private static final JsonConverter CONVERTER = new JsonConverter();
  private static final String SOURCE_TYPE = "__debezium.source.column.type";

  static {
    CONVERTER.configure(
        Map.of("schemas.enable", "false", "replace.null.with.default", "false"), false);
  }

  private final Part key = new Part(false);
  private final Part value = new Part(true);
  private final DebeziumEvent json = new DebeziumEvent();
  private final byte[] sourceEnd;
  private final List<String> binary;
  private final Consumer<String> onColumn;

  /**
   * Whether the records' keys are not the table's: a partition can have a key of its own, and the
   * log's key lacks generated columns.
   */
  private final boolean hidesKey;

  private boolean fromMySql;
  private boolean fromLog;

  /**
   * Where a change stands.
   *
   * @param after the position that its transaction comes after, or that of its snapshot
   * @param lsn its own place in the log
   * @param index its number within its transaction or snapshot
   * @param transaction the transaction's id, if the database gives one
   */
  record Place(long after, long lsn, long index, long micros, @Nullable Long transaction) {}

  /** A key or a value, whose schema is written out only when it changes. */
  private final class Part {
    final ByteWriter out = new ByteWriter();
    final boolean envelope;
    @Nullable Schema sent;
    byte[][] names = {};
    boolean[] areJson = {};
    byte[] head = {};

    Part(boolean envelope) {
      this.envelope = envelope;
    }

    @SuppressWarnings("ReferenceEquality")
    void begin(Schema row) {
      if (row != sent) {
        sent = row;
        names =
            row.fields().stream()
                .map(
                    field ->
                        ((field.index() == 0 ? "{" : ",") + Json.write(field.name()) + ":")
                            .getBytes(UTF_8))
                .toArray(byte[][]::new);
        SchemaBuilder struct = SchemaBuilder.struct().optional();
        areJson = new boolean[names.length];
        for (Field field : row.fields()) {
          String own =
              field.schema().parameters() == null
                  ? null
                  : field.schema().parameters().get(Connector.SCHEMA);
          areJson[field.index()] = own != null;
          struct.field(
              field.name(),
              own != null
                  ? CONVERTER.asConnectSchema(Json.read(own, JsonNode.class))
                  : isText(field) ? Schema.OPTIONAL_STRING_SCHEMA : field.schema());
          onColumn.accept(field.name());
        }
        Schema written = struct.build();
        Schema whole =
            envelope ? SchemaBuilder.struct().field(FieldName.AFTER, written).build() : written;
        head = ("{\"schema\":" + CONVERTER.asJsonSchema(whole) + ",\"payload\":").getBytes(UTF_8);
      }
      out.clear().writeRaw(head, 0, head.length);
    }

    void row(@Nullable Struct row) {
      if (row == null) {
        text("null");
        return;
      }
      List<Field> fields = row.schema().fields();
      for (int i = 0; i < names.length; i++) {
        Object cell = row.getWithoutDefault(fields.get(i).name());
        out.writeRaw(names[i], 0, names[i].length);
        if (areJson[i]) {
          text(String.valueOf(cell));
        } else {
          cell(
              fields.get(i),
              fromMySql ? MySqlValues.corrected(fields.get(i), cell, fromLog) : cell);
        }
      }
      text(names.length == 0 ? "{}" : "}");
    }

    /**
     * The converter builds a tree, so it is left only the values that take more than their text.
     */
    private void cell(Field field, @Nullable Object cell) {
      if (cell instanceof String text) {
        quoted(text);
      } else if (cell == null
          || cell instanceof Integer
          || cell instanceof Long
          || cell instanceof Short
          || cell instanceof Boolean) {
        text(String.valueOf(cell));
      } else if (cell instanceof Double real && Double.isFinite(real)) {
        text(NumberOutput.toString(real, true));
      } else if (isText(field)) {
        quoted(
            UTF_8
                .decode(
                    cell instanceof ByteBuffer bytes
                        ? bytes.duplicate()
                        : ByteBuffer.wrap((byte[]) cell))
                .toString());
      } else {
        byte[] json = CONVERTER.fromConnectData("", field.schema(), cell);
        out.writeRaw(json, 0, json.length);
      }
    }

    private void quoted(String text) {
      byte[] escaped = JsonStringEncoder.getInstance().quoteAsUTF8(text);
      out.writeByte('"');
      out.writeRaw(escaped, 0, escaped.length);
      out.writeByte('"');
    }

    void text(String json) {
      byte[] bytes = json.getBytes(UTF_8);
      out.writeRaw(bytes, 0, bytes.length);
    }

    ByteBuffer end() {
      text("}");
      return ByteBuffer.wrap(out.array(), 0, out.size());
    }
  }

  /** {@code onColumn} is told of the records' columns whenever those change. */
  EventWriter(DatabaseTable table, Consumer<String> onColumn) {
    this.onColumn = onColumn;
    this.binary = table.binary();
    this.hidesKey =
        (table.key().isEmpty() && table.publishing().byPartition()) || table.hasGeneratedKey();
    this.sourceEnd =
        (",\"schema\":"
                + Json.write(table.name().schema())
                + ",\"table\":"
                + Json.write(table.name().table())
                + "}")
            .getBytes(UTF_8);
  }

  /** Debezium gives the text of a type that it does not know as bytes. */
  private boolean isText(Field field) {
    Schema type = field.schema();
    return type.type() == Schema.Type.BYTES
        && type.name() == null
        && type.parameters() != null
        && !type.parameters().getOrDefault(SOURCE_TYPE, "bytea").equalsIgnoreCase("bytea")
        && !binary.contains(field.name());
  }

  /** The record is valid until the next call. */
  RawRecord write(SourceRecord record, Origin origin, Place place) {
    Struct event = (Struct) record.value();
    String operation = event.getString(FieldName.OPERATION);
    fromLog = !operation.equals("r");
    fromMySql = record.sourceOffset().containsKey("file");
    value.begin(event.schema().field(FieldName.AFTER).schema());
    value.text("{\"before\":");
    value.row(event.getStruct(FieldName.BEFORE));
    value.text(",\"after\":");
    value.row(event.getStruct(FieldName.AFTER));
    value.text(",");

    clocks(operation, place, operation.equals("r"));
    ByteBuffer keyView = null;
    if (!hidesKey && record.key() instanceof Struct fields) {
      key.begin(fields.schema());
      key.row(fields);
      keyView = key.end();
    }
    return new RawRecord(
        origin, place.index(), place.index(), place.micros(), json.of(keyView, value.end()));
  }

  /** The event that ends a snapshot, and removes the rows that it did not read. */
  RawRecord endOfSnapshot(Origin origin, Place place) {
    value.out.clear();
    value.text("{\"payload\":{");
    clocks("t", place, true);
    return new RawRecord(
        origin, place.index(), place.index(), place.micros(), json.of(null, value.end()));
  }

  private void clocks(String operation, Place place, boolean snapshot) {
    value.text(
        "\"op\":\""
            + operation
            + "\",\"ts_ns\":"
            + (place.micros() * 1_000 + place.index())
            + ",\"source\":{\"snapshot\":\""
            + snapshot
            + "\",\"ts_us\":"
            + place.micros()
            + ",\"sequence\":\"["
            + place.after()
            + ","
            + place.lsn()
            + "]\",\"row\":"
            + place.index()
            + ",\"txId\":"
            + place.transaction());
    value.out.writeRaw(sourceEnd, 0, sourceEnd.length);
    value.text("}");
  }
}
