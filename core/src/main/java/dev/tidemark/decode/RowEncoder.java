package dev.tidemark.decode;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.RejectCause;
import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableSpec;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Writes row images as cells of the table, which it changes where they do not fit yet. */
final class RowEncoder {
  private static final int SHAPES = 32;

  /** The row last written, and its key. */
  final ByteWriter row = new ByteWriter();

  final ByteWriter key = new ByteWriter();

  /** Whether that row left a value out as unchanged. */
  boolean unchanged;

  /** Whether the table's key has a column that the Kafka key lacks. */
  boolean keyIsWider;

  /** Whether the Kafka key has a field that the table's key lacks. */
  boolean keyIsNarrower;

  private final SchemaStore store;
  private final Evolution evolution;

  @SuppressWarnings("IdentityHashMapUsage")
  private final Map<SourceType, RowBinding> bindings = new IdentityHashMap<>();

  private @Nullable Schema boundSchema;
  private List<String> keyFields = List.of();
  private @Nullable BadRecordException keyProblem;

  RowEncoder(TableSpec spec, SchemaStore store) {
    this.store = store;
    this.evolution = new Evolution(spec, store);
  }

  Map<String, Type> inferredTypes() {
    return evolution.inferred();
  }

  List<String> keyFields() {
    return keyFields;
  }

  /** A change of the Kafka key's fields forgets the bindings, so that the key is checked again. */
  @SuppressWarnings("ReferenceEquality")
  void useKafkaKey(List<String> fields) {
    keyProblem = null;
    if (fields != keyFields && !fields.isEmpty()) {
      keyFields = fields;
      bindings.clear();
    } else if (fields.isEmpty() && store.schema() == null) {
      keyFields = fields;
    }
  }

  /** Why the present record's key could not be written, if the reason is about the key itself. */
  @Nullable BadRecordException keyProblem() {
    return keyProblem;
  }

  RowBinding writeRow(Image image, RowBinding.Reading reading, RawRecord record) {
    RowBinding known = binding(image.type());
    if (known != null) {
      try {
        unchanged = known.writeRow(image, reading, row.clear(), key.clear());
        return known;
      } catch (BadRecordException badRow) {
        // The table may only have to change; fitting it finds out.
      }
    }
    return fit(
        image,
        record,
        trial -> unchanged = trial.writeRow(image, reading, row.clear(), key.clear()));
  }

  /** Writes a before image if it fits the table as it is. Returns its binding, or else null. */
  @Nullable RowBinding tryRow(Image image, ByteWriter out) {
    RowBinding known = binding(image.type());
    try {
      if (known != null && image.isRow()) {
        known.writeRow(
            image, new RowBinding.Reading(false, false, null), out.clear(), new ByteWriter(16));
        return known;
      }
    } catch (BadRecordException badRow) {
      // The key was all that the delete needed.
    }
    return null;
  }

  /** Writes the key alone. Returns false if the image does not hold it. */
  boolean writeKey(@Nullable Image image, ByteWriter out, boolean hasKafkaKey, RawRecord record) {
    if (image == null || !image.isRow()) {
      return false;
    }
    RowBinding known = binding(image.type());
    if (known != null) {
      try {
        return known.writeKey(image, out.clear());
      } catch (BadRecordException badRow) {
        // The key's column may only have to widen.
      }
    }

    try {
      fit(
          image,
          record,
          trial -> {
            if (!trial.writeKey(image, out.clear())) {
              throw new BadRecordException(
                  RejectCause.PARTIAL_KEY, "The image does not hold the key.");
            }
          });
      return true;
    } catch (BadRecordException e) {
      if ((e.rejectCause() == RejectCause.KEY || e.rejectCause() == RejectCause.NO_KEY)
          && hasKafkaKey) {
        keyProblem = e;
      } else if (e.rejectCause() != RejectCause.PARTIAL_KEY) {
        throw e;
      }
      return false;
    }
  }

  RowBinding fit(Image image, RawRecord record, Consumer<RowBinding> trial) {
    store.expect(image.fieldNames());
    RowBinding binding = evolution.fit(image, keyFields, trial, record);
    if (binding(image.type()) == null && bindings.size() >= SHAPES) {
      bindings.clear();
    }
    bindings.put(image.type(), binding);
    Schema table = requireNonNull(store.schema());
    List<String> kafkaKey = store.mirror().columnsOf(keyFields);
    keyIsWider = SourceKeyCheck.exceeds(table, kafkaKey);
    keyIsNarrower = !SourceKeyCheck.lacking(table, kafkaKey).isEmpty();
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
}
