package dev.tidemark.decode;

import dev.tidemark.change.Change;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.decode.Evolution.Image;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Erasures;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.util.Arrays;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** The row images and the key of the record that is being decoded. */
final class RecordImages {

  /** A table property, set once a bare Kafka key has differed from its row's key. */
  private static final String BARE_KEYS_DIFFER = "tidemark.bare-keys-differ";

  final Event event = new Event();
  final RowEncoder encoder;

  private final SchemaStore store;
  private final TableSpec spec;
  private @Nullable Map<String, String> properties;
  private TableRules rules = new TableRules(Map.of());
  private @Nullable RecordScrubber scrubber;
  private final @Nullable ErasedRecords erased;
  private @Nullable Schema judged;
  private boolean appendOnly;
  private final KeyedRows keyedRows;
  private final KafkaKey kafkaKey = new KafkaKey();
  private final ByteWriter oldKey = new ByteWriter();

  RecordImages(TableSpec spec, SchemaStore store) {
    this.store = store;
    this.spec = spec;
    this.encoder = new RowEncoder(spec, store);
    this.keyedRows = new KeyedRows(spec, store);
    Erasures erasures = store.erasures();
    this.erased =
        erasures.isEmpty()
            ? null
            : new ErasedRecords(erasures, TableRules.of(spec, store.properties()));
  }

  /** Whether the table's key has a column that this record's Kafka key lacks. */
  boolean keyIsWider() {
    return kafkaKey.isPresent() && encoder.keyIsWider;
  }

  @SuppressWarnings("ReferenceEquality")
  TableRules rules() {
    if (store.properties() != properties) {
      properties = store.properties();
      rules = TableRules.of(spec, properties);
      scrubber = rules.privateColumns().isEmpty() ? null : new RecordScrubber(rules, placeholder());
    }
    return rules;
  }

  @Nullable String placeholder() {
    return spec.properties()
        .getOrDefault(
            TableSpec.UNAVAILABLE_VALUE, store.properties().get(TableSpec.UNAVAILABLE_VALUE));
  }

  @SuppressWarnings("ReferenceEquality")
  boolean isAppendOnly(RawRecord record) {
    Schema table = store.schema();
    if (table != null && !table.identifierFieldIds().isEmpty()) {
      if (table != judged) {
        judged = table;
        appendOnly = Companions.isAppendOnly(table);
      }
      return appendOnly;
    }
    return new KeyChoice(spec, rules(), table)
        .isAppendOnly(!kafkaKey.parse(record.keyView()).isEmpty());
  }

  /** The record as a reject, without its private columns. */
  Change rejected(RawRecord record, String reason) {
    rules();
    if (erased != null && erased.matches(record.key(), record.value())) {
      return RejectRows.of(record.with(null, null), reason + " " + ErasedRecords.REASON);
    }
    RawRecord kept = scrubber == null ? record : scrubber.scrub(record, store.unmatched());
    return kept == null
        ? RejectRows.of(record.with(null, null), reason + " " + RecordScrubber.NOT_KEPT)
        : RejectRows.of(kept, reason);
  }

  /** The reject to store if the record cannot be applied in full. */
  ByteReader reject(RawRecord record, String reason) {
    return RejectRows.encoded(rejected(record, reason));
  }

  void readKafkaKey(RawRecord record) {
    encoder.useKafkaKey(kafkaKey.parse(record.keyView()));
  }

  Image image(int object) {
    return keyedRows.complete(
        new Image(event.json, object, event.rowType, event.flattened, event.clocks.isPlainRow()),
        kafkaKey,
        encoder.keyFields());
  }

  @Nullable Image kafkaKeyImage(RawRecord record) {
    return !kafkaKey.isPresent() && store.properties().containsKey(BARE_KEYS_DIFFER)
        ? null
        : keyedRows.ofKey(kafkaKey, record);
  }

  boolean writeKey(@Nullable Image image, ByteWriter out, RawRecord record) {
    return encoder.writeKey(image, out, kafkaKey.isPresent(), record);
  }

  boolean isRowsKey(ByteWriter other) {
    return Arrays.equals(
        other.array(), 0, other.size(), encoder.key.array(), 0, encoder.key.size());
  }

  /** A bare key can be any column's value. It names rows only while it is their key's. */
  void checkBareKey(RowBinding binding, RawRecord record) {
    Image bare = kafkaKey.isPresent() || record.keyView() == null ? null : kafkaKeyImage(record);
    if (bare == null) {
      return;
    }
    boolean same;
    try {
      same = binding.writeKey(bare.json(), bare.object(), oldKey.clear()) && isRowsKey(oldKey);
    } catch (BadRecordException otherType) {
      // A key column's text can be written in the key as a number, and the other way round.
      String column = bare.fields().get(0).name();
      same =
          event
              .json
              .text(event.json.member(event.after, column))
              .equals(bare.json().text(bare.json().member(bare.object(), column)));
    }
    if (!same) {
      store.setProperty(BARE_KEYS_DIFFER, "true");
    }
  }

  static int contentOf(ByteWriter row) {
    return (int) Hash.of(row.array(), 0, row.size());
  }
}
