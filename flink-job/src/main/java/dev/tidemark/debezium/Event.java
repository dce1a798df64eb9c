package dev.tidemark.debezium;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.json.JsonTape;
import dev.tidemark.json.MemberNames;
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
              "__deleted"));
  private static final int BEFORE = 0;
  private static final int AFTER = 1;
  private static final int SOURCE = 2;
  private static final int OP = 4;
  private static final int TS_MS = 5;
  private static final int TS_US = 6;
  private static final int TS_NS = 7;
  private static final int FLAT_OP = 8;
  private static final int FLAT_DELETED = 9;
  private static final @Nullable Operation[] BY_LETTER = new Operation[128];

  static {
    for (Operation operation : Operation.values()) {
      BY_LETTER[operation.code().charAt(0)] = operation;
    }
    BY_LETTER['i'] = Operation.CREATE;
  }

  private final Document document = new Document();
  private final int[] parts = new int[FLAT_DELETED + 1];
  private SourceType envelopeType = SourceType.BARE;
  private SourceType envelopeRowType = SourceType.BARE;

  final JsonTape json = document.json;
  final Clocks clocks = new Clocks(json);

  /** {@code MESSAGE} stands for every record that changes no row. */
  Operation operation = Operation.MESSAGE;

  boolean flattened;

  /** Flattened, with neither a schema nor an added op: any JSON object looks like that. */
  boolean bare;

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
    int others = ENVELOPE.find(json, payload, parts);
    boolean marked = parts[FLAT_OP] != JsonTape.MISSING || parts[FLAT_DELETED] != JsonTape.MISSING;
    boolean images = isObject(BEFORE) || isObject(AFTER);
    flattened = false;
    bare = false;
    if (!marked && parts[OP] != JsonTape.MISSING && (images || isObject(SOURCE) || others == 0)) {
      readEnvelope();
    } else if (!marked && isNotice(payload)) {
      operation = Operation.MESSAGE;
    } else if (!marked && images && (isObject(SOURCE) || others == 0)) {
      throw new BadRecordException("The event has no op.");
    } else {
      readFlattened(payload, marked);
    }
    return true;
  }

  private boolean isObject(int part) {
    return json.kind(parts[part]) == JsonTape.OBJECT;
  }

  @SuppressWarnings("ReferenceEquality")
  private void readEnvelope() {
    operation = operation(parts[OP]);
    before = parts[BEFORE];
    after = parts[AFTER];
    if (document.type() != envelopeType) {
      envelopeType = document.type();
      SourceType afterType = envelopeType.field(FieldName.AFTER);
      envelopeRowType =
          afterType.fields().isEmpty() ? envelopeType.field(FieldName.BEFORE) : afterType;
    }
    rowType = envelopeRowType;
    clocks.readEnvelope(parts[SOURCE], parts[TS_MS], parts[TS_US], parts[TS_NS]);
  }

  private void readFlattened(int row, boolean marked) {
    bare = !marked && document.type().fields().isEmpty();
    if (bare && letter(parts[OP]) != null) {
      throw new BadRecordException(
          "The record has an op, but neither before nor after. Send plain rows with publish or"
              + " apply.");
    }
    clocks.readFlattened(row);
    boolean deleted = json.text(parts[FLAT_DELETED]).equalsIgnoreCase("true");
    if (deleted || json.isNull(parts[FLAT_OP])) {
      operation =
          deleted ? Operation.DELETE : clocks.saysSnapshot() ? Operation.READ : Operation.UPDATE;
    } else {
      operation = operation(parts[FLAT_OP]);
    }
    flattened = true;
    before = operation == Operation.DELETE ? row : JsonTape.MISSING;
    after = row;
    rowType = document.type();
  }

  /** A heartbeat, a transaction's begin or end, or a change of the source's schema. */
  private boolean isNotice(int payload) {
    boolean heartbeat = parts[TS_MS] != JsonTape.MISSING && json.size(payload) == 1;
    boolean transaction =
        Set.of("BEGIN", "END").contains(json.text(json.member(payload, "status")))
            && json.member(payload, "event_count") != JsonTape.MISSING;
    return heartbeat
        || transaction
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
