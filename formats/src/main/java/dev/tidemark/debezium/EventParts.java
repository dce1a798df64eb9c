package dev.tidemark.debezium;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.RejectCause;
import dev.tidemark.event.Clocks;
import dev.tidemark.event.Event.Trait;
import dev.tidemark.event.Image;
import dev.tidemark.event.MemberNames;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.ValueTape;
import dev.tidemark.json.JsonDocument;
import io.debezium.connector.AbstractSourceInfo;
import io.debezium.data.Envelope.FieldName;
import io.debezium.data.Envelope.Operation;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The parts of one record's value, whether it has Debezium's envelope or was flattened. */
final class EventParts {
  static final List<String> ENVELOPE_FIELDS =
      List.of(
          FieldName.BEFORE,
          FieldName.AFTER,
          FieldName.SOURCE,
          FieldName.TRANSACTION,
          FieldName.OPERATION,
          FieldName.TIMESTAMP,
          FieldName.TIMESTAMP_US,
          FieldName.TIMESTAMP_NS);
  private static final MemberNames ENVELOPE =
      new MemberNames(
          Stream.concat(
                  ENVELOPE_FIELDS.stream(),
                  Stream.of("__op", "__deleted", "_cdc", "iodebeziumop", "specversion", "_id"))
              .toList());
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

  final EventClocks clocks = new EventClocks();

  private final JsonDocument innerSchemas = new JsonDocument();
  private final int[] parts = new int[DOCUMENT_ID + 1];
  private ValueTape tape = Image.NONE.tape();
  private SourceType envelopeType = SourceType.BARE;
  private SourceType envelopeRowType = SourceType.BARE;
  private int traits;

  /** Whether the envelope's schema gives {@code source.snapshot} a default, as Debezium's does. */
  private boolean snapshotHasDefault;

  private Image before = Image.NONE;
  private Image after = Image.NONE;

  /** {@code MESSAGE} stands for every record that changes no row. */
  Operation read(Image value) {
    traits = 0;
    Operation operation = readLayout(value);
    if (operation != Operation.MESSAGE) {
      set(Trait.PLAIN_ROW, clocks.producer() == Producer.PLAIN_ROWS);
      set(Trait.WITHOUT_ROW, clocks.producer() == Producer.WITHOUT_DOCUMENT);
      set(Trait.FROM_CONNECTOR, clocks.isFromConnector());
      set(Trait.FROM_BINLOG, clocks.isMySql());
      set(Trait.UNDATED, clocks.hasNone());
      set(
          Trait.DEFAULTS_FOR_NULLS,
          snapshotHasDefault && !has(Trait.FLATTENED) && !clocks.keepsNull());
    }
    return operation;
  }

  @SuppressWarnings("EnumOrdinal")
  boolean has(Trait trait) {
    return (traits & 1 << trait.ordinal()) != 0;
  }

  @SuppressWarnings("EnumOrdinal") // It is never stored.
  private void set(Trait trait, boolean holds) {
    traits |= holds ? 1 << trait.ordinal() : 0;
  }

  private Operation readLayout(Image value) {
    tape = value.tape();
    int payload = value.object();
    if (tape.kind(payload) != ValueTape.OBJECT) {
      throw new BadRecordException(
          "The value is JSON, but not an object, so it is no Debezium event.");
    }
    int others =
        tape.find(ENVELOPE, payload, parts) + (parts[DOCUMENT_ID] == ValueTape.MISSING ? 0 : 1);
    boolean marked =
        parts[FLAT_OP] != ValueTape.MISSING || parts[FLAT_DELETED] != ValueTape.MISSING;
    boolean images = isObject(BEFORE) || isObject(AFTER);
    if (parts[CLOUD_VERSION] != ValueTape.MISSING && isCloudEvent(payload)) {
      return readCloudEvent(payload);
    }
    if (!marked && parts[OP] != ValueTape.MISSING && (images || isObject(SOURCE) || others == 0)) {
      return readEnvelope(value.type());
    }
    if (!marked && isNotice(payload)) {
      return readNotice(payload);
    }
    if (!marked && images && (isObject(SOURCE) || others == 0)) {
      throw new BadRecordException("The event has no op.");
    }
    return readFlattened(payload, value.type(), marked);
  }

  Image before() {
    return before;
  }

  Image after() {
    return after;
  }

  boolean hasDocumentId() {
    return parts[DOCUMENT_ID] != ValueTape.MISSING;
  }

  private boolean isObject(int part) {
    return tape.kind(parts[part]) == ValueTape.OBJECT;
  }

  private Operation readEnvelope(SourceType type) {
    Operation operation = operation(parts[OP]);
    readImages(parts[BEFORE], parts[AFTER], type);
    try {
      clocks.readEnvelope(tape, parts[SOURCE], parts[TS_MS], parts[TS_US], parts[TS_NS]);
    } finally {
      // Such a producer's position may be unreadable too, and its name is the better reason.
      clocks.producer().check();
    }
    return operation;
  }

  @SuppressWarnings("ReferenceEquality")
  private void readImages(int beforeImage, int afterImage, SourceType type) {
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
    before = new Image(tape, beforeImage, envelopeRowType);
    after = new Image(tape, afterImage, envelopeRowType);
  }

  private boolean isCloudEvent(int payload) {
    return parts[CLOUD_OP] != ValueTape.MISSING
        || tape.text(tape.member(payload, "type")).startsWith("io.debezium.connector.");
  }

  private Operation readCloudEvent(int event) {
    int data = tape.member(event, "data");
    if (parts[CLOUD_OP] == ValueTape.MISSING || tape.kind(data) != ValueTape.OBJECT) {
      throw new BadRecordException(
          RejectCause.FORMAT,
          "The record is in the CloudEvents format, but lacks Debezium's extension attributes or"
              + " has data that is not JSON. Set the converter's extension.attributes.enable to"
              + " true, and its data.serializer.type to json.");
    }
    Operation operation = operation(parts[CLOUD_OP]);
    boolean wrapped = tape.member(data, "payload") != ValueTape.MISSING;
    int images = wrapped ? tape.member(data, "payload") : data;
    readImages(
        tape.member(images, FieldName.BEFORE),
        tape.member(images, FieldName.AFTER),
        innerSchemas.innerSchema(tape, tape.member(data, "schema")));
    clocks.readCloudEvent(tape, event);
    return operation;
  }

  private Operation readNotice(int payload) {
    readImages(parts[BEFORE], parts[AFTER], SourceType.BARE);
    int ddl = tape.member(payload, "ddl");
    if (tape.isNull(ddl)) {
      return Operation.MESSAGE;
    }
    clocks.readEnvelope(tape, parts[SOURCE], parts[TS_MS], parts[TS_US], parts[TS_NS]);
    return clocks.producer().ofStatement(tape.text(ddl));
  }

  private Operation readFlattened(int row, SourceType type, boolean marked) {
    // Iceberg's DebeziumTransform has the op in a struct of its own.
    int op = parts[FLAT_OP];
    if (op == ValueTape.MISSING
        && tape.member(parts[ICEBERG_METADATA], "target") != ValueTape.MISSING) {
      op = tape.member(parts[ICEBERG_METADATA], FieldName.OPERATION);
    }
    set(Trait.FLATTENED, true);
    set(Trait.UNSAID_OPERATION, tape.isNull(op));
    set(Trait.BARE, !marked && tape.isNull(op) && type.fields().isEmpty());
    if (has(Trait.BARE) && letter(parts[OP]) != null) {
      throw new BadRecordException(
          "The record has an op, but neither before nor after. Send plain rows with publish or"
              + " apply.");
    }
    clocks.readFlattened(tape, row);
    boolean deleted = tape.text(parts[FLAT_DELETED]).equalsIgnoreCase("true");
    Operation operation;
    if (deleted || tape.isNull(op)) {
      operation =
          deleted
              ? Operation.DELETE
              : clocks.mark() != Clocks.Mark.STREAMED ? Operation.READ : Operation.UPDATE;
    } else {
      operation = operation(op);
    }
    after = new Image(tape, row, type, true, false);
    before =
        operation == Operation.DELETE
            ? after
            : new Image(tape, ValueTape.MISSING, type, true, false);
    return operation;
  }

  /**
   * A heartbeat, a transaction's begin or end, a connector's notification, or a change of the
   * source's schema.
   */
  private boolean isNotice(int payload) {
    boolean heartbeat = parts[TS_MS] != ValueTape.MISSING && tape.size(payload) == 1;
    boolean transaction =
        Set.of("BEGIN", "END").contains(tape.text(tape.member(payload, "status")))
            && tape.member(payload, "event_count") != ValueTape.MISSING;
    boolean notification =
        tape.member(payload, "aggregate_type") != ValueTape.MISSING
            && tape.member(payload, "additional_data") != ValueTape.MISSING
            && tape.member(payload, "timestamp") != ValueTape.MISSING
            && tape.size(payload) == 5;
    return heartbeat
        || transaction
        || notification
        || (isObject(SOURCE) && tape.member(payload, "ddl") != ValueTape.MISSING);
  }

  private Operation operation(int code) {
    Operation known = letter(code);
    if (known == null) {
      throw new BadRecordException("The event's op is none of c, r, u, d, t, m, I, U and D.");
    }
    return known;
  }

  private @Nullable Operation letter(int code) {
    if (tape.kind(code) != ValueTape.STRING) {
      return null;
    }
    if (tape.isPlainString(code)) {
      return tape.length(code) == 1 ? ofLetter(tape.bytes()[tape.start(code)]) : null;
    }
    byte[] text = tape.utf8(code);
    return text.length == 1 ? ofLetter(text[0]) : null;
  }

  private static @Nullable Operation ofLetter(byte letter) {
    return letter >= 'A' ? BY_LETTER[letter | 0x20] : null;
  }
}
