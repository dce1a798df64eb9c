package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.RejectCause;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.event.Event;
import dev.tidemark.event.Printed;
import dev.tidemark.json.Document;
import dev.tidemark.table.DraftSchema;
import dev.tidemark.table.TableSpec;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Runs records through a decoder and keeps what comes out. */
public final class Decoding implements EventDecoder.Listener {
  final DraftSchema schema = new DraftSchema(null);
  final Counts counts = new Counts();
  final List<Change> changes = new ArrayList<>();
  final List<String> reasons = new ArrayList<>();

  private final DebeziumEvent event = new DebeziumEvent();
  private final EventDecoder decoder;

  public Decoding(List<String> key, Map<String, ColumnType> types) {
    decoder =
        new EventDecoder(
            new TableSpec("silver.test", key, false, types, List.of(), Map.of()),
            schema,
            OnBadRecord.REJECT,
            this,
            counts);
  }

  public Decoding() {
    this(List.of("id"), Map.of());
  }

  /** Single quotes stand for double ones. */
  public Decoding send(@Nullable String key, @Nullable String value) {
    return send(bytes(key), bytes(value));
  }

  public Decoding send(String value) {
    return send(null, bytes(value));
  }

  public Decoding send(byte @Nullable [] key, byte @Nullable [] value) {
    return send(event.of(new Printed(key, value)));
  }

  public Decoding send(Document value) {
    return send(event.of(null, null, null, value));
  }

  private Decoding send(Event sent) {
    decoder.decode(new RawRecord(Origin.partition("topic", "", 0, false, false), 0, 0, 0, sent));
    return this;
  }

  private static byte @Nullable [] bytes(@Nullable String text) {
    return text == null ? null : text.replace('\'', '"').getBytes(UTF_8);
  }

  /** An insert whose column v has the given Connect schema. */
  public static String typed(String field, String value) {
    return "{'schema':{'type':'struct','fields':[{'field':'after','type':'struct','fields':[{'field':'id','type':'int32'},{'field':'v',"
        + field
        + "}]}]},'payload':"
        + bare(value)
        + "}";
  }

  public static String bare(String value) {
    return "{'op':'c','after':{'id':1,'v':" + value + "}}";
  }

  public Change last() {
    return changes.get(changes.size() - 1);
  }

  /** The type of the column v and its last value. */
  public String column() {
    assertThat(reasons).isEmpty();
    NestedField column = requireNonNull(schema.schema()).findField("v");
    byte[] cell = Cells.split(last().row()).getOrDefault(column.fieldId(), new byte[] {Cells.NULL});
    return column.type().toString().replaceAll("\\d+: ", "")
        + " "
        + spell(new ByteReader(cell), column.type());
  }

  private static String spell(ByteReader in, Type type) {
    int tag = in.readByte();
    if (tag < Cells.WHOLE || tag == Cells.UNCHANGED) {
      return tag == Cells.UNCHANGED ? "unchanged" : List.of("null", "false", "true").get(tag);
    }
    return switch (type.typeId()) {
      case DATE -> LocalDate.ofEpochDay(in.readSigned()).toString();
      case TIMESTAMP -> DateTimeUtil.timestampFromMicros(in.readSigned()).toString();
      case INTEGER, LONG -> Long.toString(in.readSigned());
      case FLOAT, DOUBLE -> Double.toString(Double.longBitsToDouble(in.readFixed()));
      case STRING -> new String(in.readBlock().remaining(), UTF_8);
      case BINARY -> HexFormat.of().formatHex(in.readBlock().remaining());
      case DECIMAL ->
          new BigDecimal(
                  new BigInteger(in.readBlock().remaining()), ((Types.DecimalType) type).scale())
              .toPlainString();
      default -> {
        List<String> parts = new ArrayList<>();
        List<NestedField> fields = type.asNestedType().fields();
        for (ByteReader block = in.readBlock(); block.hasMore(); ) {
          parts.add(
              spell(
                  block,
                  type.isStructType()
                      ? type.asStructType().field(block.readCount()).type()
                      : fields.get(parts.size() % fields.size()).type()));
        }
        yield parts.toString();
      }
    };
  }

  @Override
  public void accept(Change change) {
    if (change.kind() == Change.SNAPSHOT) {
      return;
    }
    ByteWriter copy = new ByteWriter();
    change.write(copy);
    changes.add(Change.read(new ByteReader(copy.toBytes())));
  }

  @Override
  public void rejected(RejectCause about, String reason) {
    reasons.add(reason);
  }
}
