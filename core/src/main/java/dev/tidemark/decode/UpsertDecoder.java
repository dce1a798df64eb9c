package dev.tidemark.decode;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.decode.Evolution.Image;
import dev.tidemark.decode.json.JsonTape;
import io.debezium.data.Envelope.Operation;

/** Makes changes of inserts, updates and snapshot reads. */
final class UpsertDecoder {

  private static final int MOST_COLUMN_SETS = 64;

  private final RecordImages images;
  private final Event event;
  private final RowEncoder encoder;
  private final DeleteDecoder deletes;
  private final EventDecoder.Listener listener;

  private final Placeholders placeholders;

  private final ColumnWatch columns = new ColumnWatch();

  private final ReplacedNulls nulls;
  private final ByteWriter oldKey = new ByteWriter();
  private final RowIds ids = new RowIds();

  UpsertDecoder(
      RecordImages images,
      DeleteDecoder deletes,
      Placeholders placeholders,
      EventDecoder.Listener listener) {
    this.images = images;
    this.event = images.event;
    this.encoder = images.encoder;
    this.deletes = deletes;
    this.placeholders = placeholders;
    this.listener = listener;
    this.nulls = new ReplacedNulls(listener::noted);
  }

  void flush() {
    columns.flush(listener::accept);
  }

  void upsert(RawRecord record) {
    if (event.json.kind(event.after) != JsonTape.OBJECT) {
      throw new BadRecordException(
          "The event has no after image, so the row's values are unknown.");
    }
    images.readKafkaKey(record);
    boolean plain = event.clocks.isPlainRow();
    boolean read = event.operation == Operation.READ;
    Image after = images.image(event.after);
    RowBinding binding =
        encoder.writeRow(
            after,
            new RowBinding.Reading(
                event.flattened,
                plain,
                plain && (!record.origin().isFile() || event.clocks.hasVersionColumn()),
                plain || read ? null : placeholders),
            record);
    Version version = event.clocks.version(read, record, RecordImages.contentOf(encoder.row));
    if (!plain && binding.addOlderValues(encoder.row, version)) {
      version = event.clocks.version(read, record, RecordImages.contentOf(encoder.row));
    }
    if (event.clocks.isConnector(Producers.WITHOUT_DOCUMENT)) {
      listener.accept(
          new Change(
              Change.UNSEEN,
              0,
              encoder.key.view(),
              version,
              Change.NOTHING,
              RejectRows.pointer(record, "")));
      return;
    }
    if (!plain && (after.isTyped() || event.clocks.isFromConnector())) {
      if (columns.size() == MOST_COLUMN_SETS) {
        flush();
      }
      columns.saw(after, binding, version, record);
    }
    nulls.saw(event, after.json(), binding);
    if (images.isAppendOnly(record)) {
      listener.accept(
          ids.append(
              version,
              encoder.row.view(),
              record,
              read ? images.reject(record, "") : RejectRows.pointer(record, "")));
      return;
    }
    ByteReader reject =
        !encoder.unchanged || plain
            ? Change.NOTHING
            : images.reject(
                record,
                "The source sent a placeholder for the unchanged value of "
                    + String.join(", ", binding.unchangedColumns(after.json(), placeholders))
                    + ".");
    Image before = images.image(event.before);
    boolean hasOldKey =
        before.json().kind(before.object()) == JsonTape.OBJECT
            && binding.writeKey(before.json(), before.object(), oldKey.clear());
    boolean moved = hasOldKey && !images.isRowsKey(oldKey);
    int flags =
        plain
            ? Change.PARTIAL
            : (moved || event.operation == Operation.CREATE ? Change.CREATES : 0)
                | anomalies(record, hasOldKey, moved);
    if (!reject.hasMore() && (flags & (Change.MAY_REPEAT_KEY | Change.MAY_MOVE_KEY)) != 0) {
      reject = RejectRows.pointer(record, "");
    }
    listener.accept(
        new Change(
            Change.UPSERT,
            flags | (encoder.unchanged ? Change.HAS_UNCHANGED : 0),
            encoder.key.view(),
            version,
            encoder.row.view(),
            reject,
            event.clocks.transaction()));
    if (moved) {
      listener.accept(deletes.deleteOf(oldKey, Change.SECOND, record));
    }
    if (read) {
      markSnapshot(version);
    }
    images.checkBareKey(binding, record);
  }

  private void markSnapshot(Version read) {
    boolean first = event.clocks.snapshotSays("first");
    if (first || event.clocks.snapshotSays("last")) {
      listener.accept(
          new Change(
              Change.SNAPSHOT,
              first ? Change.CREATES : 0,
              Change.NOTHING,
              read,
              Change.NOTHING,
              Change.NOTHING));
    }
  }

  /** What the merge has to check, because the table's key is not the source's own. */
  private int anomalies(RawRecord record, boolean hasOldKey, boolean moved) {
    if (event.operation != Operation.UPDATE || moved) {
      return record.keyView() == null || encoder.keyIsNarrower ? Change.MAY_REPEAT_KEY : 0;
    }
    return event.saysUpdate && !hasOldKey && images.keyIsWider() ? Change.MAY_MOVE_KEY : 0;
  }
}
