package dev.tidemark.debezium;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.BadRecordException.About;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.Hash;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.debezium.Evolution.Image;
import dev.tidemark.json.JsonTape;
import dev.tidemark.ordering.Change;
import dev.tidemark.ordering.Version;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableSpec;
import io.debezium.data.Envelope.Operation;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Decodes the records of one table. Each becomes changes or a reject, or is counted as ignored. */
public final class EventDecoder {
  private static final int FOREIGN_IN_A_ROW = 100;
  private static final int REJECTS_BEFORE_ANY_ROW = 1_000;
  private static final int SHAPES = 32;

  private final SchemaStore store;
  private final OnBadRecord onBadRecord;
  private final Listener listener;
  private final Counts counts;
  private final Evolution evolution;
  private final Event event = new Event();
  private final KafkaKey kafkaKey = new KafkaKey();
  private final ByteWriter row = new ByteWriter();
  private final ByteWriter key = new ByteWriter();
  private final ByteWriter oldKey = new ByteWriter();
  private final Map<Integer, byte[]> justDeleted = new HashMap<>();

  @SuppressWarnings("IdentityHashMapUsage")
  private final Map<SourceType, RowBinding> bindings = new IdentityHashMap<>();

  private @Nullable Schema boundSchema;
  private List<String> keyFields = List.of();
  private boolean flattened;
  private boolean enveloped;
  private boolean unchanged;
  private int foreignInARow;
  private int rejectsInARow;

  /** Gets each change while its bytes are valid; they are reused for the next record. */
  public interface Listener {
    void accept(Change change);

    default void read(Operation operation) {}

    default void rejected(About about, String reason) {}
  }

  public EventDecoder(
      TableSpec spec,
      SchemaStore store,
      OnBadRecord onBadRecord,
      Listener listener,
      Counts counts) {

    this.store = store;
    this.onBadRecord = onBadRecord;
    this.listener = listener;
    this.counts = counts;
    this.evolution = new Evolution(spec, store);
  }

  /** In a flattened stream, a tombstone may be the only sign of a delete. */
  public boolean hasSeenFlattened() {
    return flattened;
  }

  /** Among a connector's envelopes, a bare object is a stray and not a flattened row. */
  public boolean hasSeenEnvelopes() {
    return enveloped;
  }

  /** Takes over what earlier readers have seen of the stream. */
  public void assume(boolean seenFlattened, boolean seenEnvelopes) {
    flattened |= seenFlattened;
    enveloped |= seenEnvelopes;
  }

  public Map<String, Type> inferredTypes() {
    return evolution.inferred();
  }

  public void decode(RawRecord record) {
    counts.add(Kind.EVENTS, 1);
    ByteBuffer value = record.valueView();
    try {
      if (record.problem() != null) {
        throw new BadRecordException(record.problem());
      }
      if (value == null || !event.parse(value)) {
        tombstone(record);
      } else {
        change(record);
      }
      foreignInARow = 0;
      rejectsInARow = 0;
    } catch (BadRecordException e) {
      String foreign = Rejects.foreignFormat(record.value());
      foreignInARow = foreign == null ? 0 : foreignInARow + 1;
      if (foreign == null) {
        reject(record, e.about(), String.valueOf(e.getMessage()));
      } else {
        reject(record, About.FORMAT, foreign);
      }
    }
  }

  private void reject(RawRecord record, About about, String reason) {
    if (onBadRecord == OnBadRecord.STOP) {
      throw TidemarkException.failed(
          "Stopped at "
              + record.place()
              + ". "
              + reason
              + " To store such records as rejects and go on, use --on-bad-record reject.");
    }
    boolean wrongAsAWhole =
        foreignInARow >= FOREIGN_IN_A_ROW
            || (++rejectsInARow >= REJECTS_BEFORE_ANY_ROW && store.schema() == null);
    if (wrongAsAWhole && onBadRecord == OnBadRecord.REJECT) {
      throw TidemarkException.failed(
          "No record up to "
              + record.place()
              + " can be used. "
              + reason
              + " To store them all as rejects instead, use --on-bad-record always-reject.");
    }
    counts.add(Kind.REJECTED, 1);
    listener.rejected(about, reason);
    listener.accept(Rejects.of(record, reason));
  }

  private void tombstone(RawRecord record) {
    boolean followsItsDelete =
        Arrays.equals(justDeleted.remove(record.origin().partition()), record.key());
    if (record.key() == null || followsItsDelete || !(flattened || record.origin().compacted())) {
      counts.add(Kind.IGNORED, 1);
      return;
    }
    readKafkaKey(record);
    if (!kafkaKey.isPresent() || !writeKey(kafkaKey.image(), key, record)) {
      throw new BadRecordException("The tombstone's key does not name a row of the table.");
    }
    Version arrival =
        new Version(
            Version.STREAMED,
            0,
            0,
            0,
            0,
            0,
            0,
            record.origin().stream(),
            record.offset(),
            record.arrivalMicros(),
            Change.TOMBSTONE);
    listener.read(Operation.DELETE);
    listener.accept(
        new Change(Change.TOMBSTONE, 0, key.view(), arrival, Change.NOTHING, Change.NOTHING));
  }

  private void change(RawRecord record) {
    if (!justDeleted.isEmpty()) {
      justDeleted.remove(record.origin().partition());
    }
    if (event.bare && enveloped && !flattened) {
      throw new BadRecordException(
          "The record has no op, unlike the events before it. If it is a flattened row, have the"
              + " transformation add the field op.");
    }
    switch (event.operation) {
      case MESSAGE -> {
        counts.add(Kind.IGNORED, 1);
        return;
      }
      case TRUNCATE ->
          listener.accept(
              new Change(
                  Change.TRUNCATE,
                  0,
                  Change.NOTHING,
                  event.clocks.version(
                      false,
                      record,
                      event.clocks.hasNone()
                          ? Long.hashCode(record.offset()) ^ record.origin().stream()
                          : Change.TRUNCATE),
                  Change.NOTHING,
                  Change.NOTHING));
      case DELETE -> delete(record);
      default -> upsert(record);
    }
    assume(event.flattened, !event.flattened && !event.clocks.isPlainRow());
    listener.read(event.operation);
  }

  private void delete(RawRecord record) {
    Version version = event.clocks.version(false, record, Change.DELETE);
    readKafkaKey(record);
    boolean named =
        writeKey(image(event.before), key, record)
            || writeKey(image(event.after), key, record)
            || (kafkaKey.isPresent() && writeKey(kafkaKey.image(), key, record));
    if (!named) {
      throw new BadRecordException(
          "The delete names no row: neither its before image nor its Kafka key holds the table's"
              + " key. Give the source table a primary key, or REPLICA IDENTITY FULL.");
    }
    byte[] rawKey = record.key();
    if (rawKey != null) {
      justDeleted.put(record.origin().partition(), rawKey);
    }
    ByteReader evidence = Change.NOTHING;
    if (!event.clocks.isMySql()
        && !event.clocks.isPlainRow()
        && kafkaKey.isPresent()
        && KeyCheck.exceeds(requireNonNull(store.schema()), keyFields)) {
      evidence =
          evidence(
              record,
              "The delete matched no row. The table's key goes beyond the Kafka key, and without"
                  + " REPLICA IDENTITY FULL a delete holds defaults in the other columns. Set it,"
                  + " and mend the table with verify --fixes.");
    }
    listener.accept(new Change(Change.DELETE, 0, key.view(), version, Change.NOTHING, evidence));
  }

  private void upsert(RawRecord record) {
    if (event.json.kind(event.after) != JsonTape.OBJECT) {
      throw new BadRecordException(
          "The event has no after image, so the row's values are unknown.");
    }
    readKafkaKey(record);
    boolean plain = event.clocks.isPlainRow();
    RowBinding binding =
        writeRow(
            record,
            new RowBinding.Reading(
                event.flattened,
                plain,
                plain && !record.origin().isFile(),
                !plain && !event.clocks.isMySql()));
    Version version =
        event.clocks.version(
            event.operation == Operation.READ, record, (int) Hash.of(row.array(), 0, row.size()));
    ByteReader evidence =
        !unchanged || plain
            ? Change.NOTHING
            : evidence(
                record,
                "The row was stored with null in "
                    + String.join(", ", binding.unchangedColumns(event.json))
                    + ": the source sent a placeholder for the unchanged value, and no earlier"
                    + " value is known. Set REPLICA IDENTITY FULL, and mend the row with verify"
                    + " --fixes.");
    boolean moved =
        event.json.kind(event.before) == JsonTape.OBJECT
            && binding.writeKey(event.json, event.before, oldKey.clear())
            && !Arrays.equals(oldKey.array(), 0, oldKey.size(), key.array(), 0, key.size());
    int flags =
        (plain ? Change.PARTIAL : 0)
            | (unchanged ? Change.HAS_UNCHANGED : 0)
            | (!plain && (moved || event.operation == Operation.CREATE) ? Change.CREATES : 0);
    listener.accept(new Change(Change.UPSERT, flags, key.view(), version, row.view(), evidence));
    if (moved) {
      listener.accept(
          new Change(
              Change.DELETE,
              Change.SECOND,
              oldKey.view(),
              event.clocks.version(false, record, Change.DELETE),
              Change.NOTHING,
              Change.NOTHING));
    }
  }

  private static ByteReader evidence(RawRecord record, String reason) {
    ByteWriter out = new ByteWriter();
    Rejects.of(record, reason).write(out);
    return out.view();
  }

  private RowBinding writeRow(RawRecord record, RowBinding.Reading reading) {
    RowBinding known = binding(event.rowType);
    if (known != null) {
      try {
        unchanged = known.writeRow(event.json, event.after, reading, row.clear(), key.clear());
        return known;
      } catch (BadRecordException misfit) {
        // The table may only have to change; fitting it finds out.
      }
    }
    return fit(
        image(event.after),
        record,
        trial ->
            unchanged = trial.writeRow(event.json, event.after, reading, row.clear(), key.clear()));
  }

  private boolean writeKey(Image image, ByteWriter out, RawRecord record) {
    if (image.json().kind(image.object()) != JsonTape.OBJECT) {
      return false;
    }
    RowBinding known = binding(image.type());
    if (known != null) {
      try {
        return known.writeKey(image.json(), image.object(), out.clear());
      } catch (BadRecordException misfit) {
        // The key's column may only have to widen.
      }
    }
    BadRecordException lacksKey = new BadRecordException("No key");
    try {
      fit(
          image,
          record,
          trial -> {
            if (!trial.writeKey(image.json(), image.object(), out.clear())) {
              throw lacksKey;
            }
          });
      return true;
    } catch (BadRecordException e) {
      if (e == lacksKey || (e.about() == About.KEY && kafkaKey.isPresent())) {
        return false;
      }
      throw e;
    }
  }

  private RowBinding fit(Image image, RawRecord record, Consumer<RowBinding> trial) {
    RowBinding binding = evolution.fit(image, keyFields, trial, record);
    if (binding(image.type()) == null && bindings.size() >= SHAPES) {
      bindings.clear();
    }
    bindings.put(image.type(), binding);
    return binding;
  }

  @SuppressWarnings("ReferenceEquality")
  private @Nullable RowBinding binding(SourceType type) {
    if (store.schema() != boundSchema) {
      boundSchema = store.schema();
      bindings.clear();
    }
    return bindings.get(type);
  }

  /** A change of the Kafka key's fields forgets the bindings, so that the key is checked again. */
  @SuppressWarnings("ReferenceEquality")
  private void readKafkaKey(RawRecord record) {
    List<String> fields = kafkaKey.parse(record.keyView());
    if (fields != keyFields && !fields.isEmpty()) {
      keyFields = fields;
      bindings.clear();
    } else if (fields.isEmpty() && store.schema() == null) {
      keyFields = fields;
    }
  }

  private Image image(int object) {
    return new Image(event.json, object, event.rowType, event.flattened, event.clocks.isPlainRow());
  }
}
