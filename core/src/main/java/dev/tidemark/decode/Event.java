package dev.tidemark.decode;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.RejectCause;
import dev.tidemark.decode.json.JsonTape;
import dev.tidemark.decode.json.MemberNames;
import io.debezium.connector.AbstractSourceInfo;
import io.debezium.data.Envelope.FieldName;
import io.debezium.data.Envelope.Operation;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The parts of one record's value, whether it has Debezium's envelope or was flattened. */
final class Event {
  private static final MemberNames ENVELOPE =
      new MemberNames(
          List.of(
              FieldName.BEFORE,
              FieldName.AFTER,
              FieldName.SOURCE,
              FieldName.TRANSACTION,
              FieldName.OPERATION,
              FieldName.TIMESTAMP,
              FieldName.TIMESTAMP_US,
              FieldName.TIMESTAMP_NS,
              "__op",
              "__deleted",
              "_cdc",
              "iodebeziumop",
              "specversion",
              "_id"));
  private static final int BEFORE = 0;
  private static final int AFTER = 1;
  private static final int SOURCE = 2;
  private static final int OP = 4;
  private static final int TS_MS = 5;
  private static final int TS_US = 6;
  private static final int TS_NS = 7;
  private static final int FLAT_OP = 8;
  private static final int FLAT_DELETED = 9;
  private static final int ICEBERG_METADATA = 10;
  private static final int CLOUD_OP = 11;
  private static final int CLOUD_VERSION = 12;
  private static final int DOCUMENT_ID = 13;
  private static final @Nullable Operation[] BY_LETTER = new Operation[128];

  static {
    for (Operation operation : Operation.values()) {
      BY_LETTER[operation.code().charAt(0)] = operation;
    }
    BY_LETTER['i'] = Operation.CREATE;
  }

  private final Document document = new Document();
  private final int[] parts = new int[DOCUMENT_ID + 1];
  private SourceType envelopeType = SourceType.BARE;
  private SourceType envelopeRowType = SourceType.BARE;

  final JsonTape json = document.json;
  final EventClocks clocks = new EventClocks(json);

  /** {@code MESSAGE} stands for every record that changes no row. */
  Operation operation = Operation.MESSAGE;

  boolean flattened;

  /** Flattened, with neither a schema nor an added op: any JSON object looks like that. */
  boolean bare;

  /** Whether the event itself says that it is an update, which a flattened one need not. */
  boolean saysUpdate;

  /** Whether the envelope's schema gives {@code source.snapshot} a default, as Debezium's does. */
  boolean snapshotHasDefault;

  int before;
  int after;
  SourceType rowType = SourceType.BARE;

  /** Returns false for a tombstone, which a converter may have written as JSON null. */
  boolean parse(ByteBuffer value) {
    document.parse(value);
    int payload = document.payload();
    if (json.isNull(payload)) {
      return false;
    }
    if (json.kind(payload) != JsonTape.OBJECT) {
      throw new BadRecordException(
          "The value is JSON, but not an object, so it is no Debezium event.");
    }
    int others =
        ENVELOPE.find(json, payload, parts) + (parts[DOCUMENT_ID] == JsonTape.MISSING ? 0 : 1);
    boolean marked = parts[FLAT_OP] != JsonTape.MISSING || parts[FLAT_DELETED] != JsonTape.MISSING;
    boolean images = isObject(BEFORE) || isObject(AFTER);
    flattened = false;
    bare = false;
    saysUpdate = true;
    if (parts[CLOUD_VERSION] != JsonTape.MISSING && isCloudEvent(payload)) {
      readCloudEvent(payload);
    } else if (!marked
        && parts[OP] != JsonTape.MISSING
        && (images || isObject(SOURCE) || others == 0)) {
      readEnvelope();
    } else if (!marked && isNotice(payload)) {
      readNotice(payload);
    } else if (!marked && images && (isObject(SOURCE) || others == 0)) {
      throw new BadRecordException("The event has no op.");
    } else {
      readFlattened(payload, marked);
    }
    return true;
  }

  boolean mayBeDocument() {
    return flattened
        ? parts[DOCUMENT_ID] != JsonTape.MISSING
        : operation != Operation.MESSAGE && clocks.isConnector(Producers.MONGODB);
  }

  private boolean isObject(int part) {
    return json.kind(parts[part]) == JsonTape.OBJECT;
  }

  private void readEnvelope() {
    operation = operation(parts[OP]);
    readImages(parts[BEFORE], parts[AFTER], document.type());
    try {
      clocks.readEnvelope(parts[SOURCE], parts[TS_MS], parts[TS_US], parts[TS_NS]);
    } finally {
      // Such a producer's position may be unreadable too, and its name is the better reason.
      Producers.check(clocks);
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private void readImages(int beforeImage, int afterImage, SourceType type) {
    before = beforeImage;
    after = afterImage;
    if (type != envelopeType) {
      envelopeType = type;
      snapshotHasDefault =
          type.field(FieldName.SOURCE).fields().stream()
              .anyMatch(
                  field ->
                      field.name().equals(AbstractSourceInfo.SNAPSHOT_KEY)
                          && !field.required()
                          && "false".equals(field.defaultValue()));
      SourceType afterType = envelopeType.field(FieldName.AFTER);
      envelopeRowType =
          afterType.fields().isEmpty() ? envelopeType.field(FieldName.BEFORE) : afterType;
    }
    rowType = envelopeRowType;
  }

  private boolean isCloudEvent(int payload) {
    return parts[CLOUD_OP] != JsonTape.MISSING
        || json.text(json.member(payload, "type")).startsWith("io.debezium.connector.");
  }

  private void readCloudEvent(int event) {
    int data = json.member(event, "data");
    if (parts[CLOUD_OP] == JsonTape.MISSING || json.kind(data) != JsonTape.OBJECT) {
      throw new BadRecordException(
          RejectCause.FORMAT,
          "The record is in the CloudEvents format, but lacks Debezium's extension attributes or"
              + " has data that is not JSON. Set the converter's extension.attributes.enable to"
              + " true, and its data.serializer.type to json.");
    }
    operation = operation(parts[CLOUD_OP]);
    boolean wrapped = json.member(data, "payload") != JsonTape.MISSING;
    int images = wrapped ? json.member(data, "payload") : data;
    readImages(
        json.member(images, FieldName.BEFORE),
        json.member(images, FieldName.AFTER),
        document.innerSchema(json.member(data, "schema")));
    clocks.readCloudEvent(event);
  }

  private void readNotice(int payload) {
    operation = Operation.MESSAGE;
    int ddl = json.member(payload, "ddl");
    if (!json.isNull(ddl)) {
      clocks.readEnvelope(parts[SOURCE], parts[TS_MS], parts[TS_US], parts[TS_NS]);
      operation = Producers.ofStatement(clocks, json.text(ddl));
    }
  }

  private void readFlattened(int row, boolean marked) {
    // Iceberg's DebeziumTransform has the op in a struct of its own.
    int op = parts[FLAT_OP];
    if (op == JsonTape.MISSING
        && json.member(parts[ICEBERG_METADATA], "target") != JsonTape.MISSING) {
      op = json.member(parts[ICEBERG_METADATA], FieldName.OPERATION);
    }
    saysUpdate = !json.isNull(op);
    bare = !marked && !saysUpdate && document.type().fields().isEmpty();
    if (bare && letter(parts[OP]) != null) {
      throw new BadRecordException(
          "The record has an op, but neither before nor after. Send plain rows with publish or"
              + " apply.");
    }
    clocks.readFlattened(row);
    boolean deleted = json.text(parts[FLAT_DELETED]).equalsIgnoreCase("true");
    if (deleted || json.isNull(op)) {
      operation =
          deleted ? Operation.DELETE : clocks.saysSnapshot() ? Operation.READ : Operation.UPDATE;
    } else {
      operation = operation(op);
    }
    flattened = true;
    before = operation == Operation.DELETE ? row : JsonTape.MISSING;
    after = row;
    rowType = document.type();
  }

  /**
   * A heartbeat, a transaction's begin or end, a connector's notification, or a change of the
   * source's schema.
   */
  private boolean isNotice(int payload) {
    boolean heartbeat = parts[TS_MS] != JsonTape.MISSING && json.size(payload) == 1;
    boolean transaction =
        Set.of("BEGIN", "END").contains(json.text(json.member(payload, "status")))
            && json.member(payload, "event_count") != JsonTape.MISSING;
    boolean notification =
        json.member(payload, "aggregate_type") != JsonTape.MISSING
            && json.member(payload, "additional_data") != JsonTape.MISSING
            && json.member(payload, "timestamp") != JsonTape.MISSING
            && json.size(payload) == 5;
    return heartbeat
        || transaction
        || notification
        || (isObject(SOURCE) && json.member(payload, "ddl") != JsonTape.MISSING);
  }

  private Operation operation(int code) {
    Operation known = letter(code);
    if (known == null) {
      throw new BadRecordException("The event's op is none of c, r, u, d, t, m, I, U and D.");
    }
    return known;
  }

  private @Nullable Operation letter(int code) {
    if (json.kind(code) != JsonTape.STRING) {
      return null;
    }
    byte[] text = json.utf8(code);
    return text.length == 1 && text[0] >= 'A' ? BY_LETTER[text[0] | 0x20] : null;
  }
}
