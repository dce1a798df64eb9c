package dev.tidemark.decode;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.event.Event;
import dev.tidemark.event.Event.Trait;
import io.debezium.data.Envelope.Operation;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.util.ByteBuffers;

/** Makes changes of delete events and of tombstones. */
final class DeleteDecoder {
  final InsertedKeys inserted = new InsertedKeys();

  private final RecordImages images;
  private final RowEncoder encoder;
  private final EventDecoder.Listener listener;

  private final ByteWriter oldRow = new ByteWriter();

  private final Map<Integer, ByteBuffer> justDeleted = new HashMap<>();

  DeleteDecoder(RecordImages images, EventDecoder.Listener listener) {
    this.images = images;
    this.encoder = images.encoder;
    this.listener = listener;
  }

  /** Takes note of a record that is no tombstone, so that a later one does not follow a delete. */
  void sawEvent(RawRecord record) {
    if (!justDeleted.isEmpty()) {
      justDeleted.remove(record.origin().partition());
    }
  }

  /** Returns false if the tombstone changes no row. */
  boolean tombstone(RawRecord record, boolean flattened) {
    ByteBuffer sentKey = record.event().sentKey();
    boolean followsItsDelete =
        Objects.equals(justDeleted.remove(record.origin().partition()), sentKey);
    boolean deletes = flattened || record.origin().compacted();
    if (sentKey == null || followsItsDelete || !(deletes || record.origin().policyUnknown())) {
      return false;
    }
    images.begin(record.event());
    if (!images.writeKey(images.key(), encoder.key, record)) {
      throw Objects.requireNonNullElse(
          encoder.keyProblem(),
          new BadRecordException("The tombstone's key does not name a row of the table."));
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
        new Change(
            Change.TOMBSTONE,
            0,
            encoder.key.view(),
            arrival,
            Change.NOTHING,
            deletes ? Change.NOTHING : images.reject(record, "")));
    return true;
  }

  void delete(RawRecord record) {
    images.begin(record.event());
    ByteWriter key = encoder.key;
    boolean named =
        images.writeKey(images.before(), key, record)
            || images.writeKey(images.after(), key, record)
            || images.writeKey(images.key(), key, record);
    if (!named) {
      throw Objects.requireNonNullElse(
          encoder.keyProblem(),
          new BadRecordException(
              "The delete names no row: neither its before image nor its own key holds the"
                  + " table's key. Give the source table a primary key, or REPLICA IDENTITY"
                  + " FULL."));
    }
    ByteBuffer sentKey = record.event().sentKey();
    if (sentKey != null) {
      justDeleted.put(
          record.origin().partition(), ByteBuffer.wrap(ByteBuffers.toByteArray(sentKey)));
    }
    listener.accept(deleteOf(key, 0, record));
  }

  /** Removes the row that a rejected change has replaced, if the change names it. */
  void outdated(RawRecord record) {
    try {
      images.begin(record.event());
      ByteWriter key = encoder.key;
      // The event's own key need not be the table's.
      if (!images.isAppendOnly(record)
          && (images.writeKey(images.before(), key, record)
              || images.writeKey(images.after(), key, record))) {
        // The row may have been rejected itself, so it is no anomaly if there is none.
        Version version = record.version(false, Change.DELETE);
        listener.accept(
            images.keyIsWider()
                ? new Change(Change.DELETE, 0, key.view(), version, Change.NOTHING, Change.NOTHING)
                : deleteOf(key, 0, record));
      }
    } catch (BadRecordException nameless) {
      // The table has no row with such a key.
    }
  }

  /** The delete of the row that the event's before image shows. */
  Change deleteOf(ByteWriter key, int flags, RawRecord record) {
    Event event = record.event();
    Version version = record.version(false, Change.DELETE);
    if (event.has(Trait.FROM_BINLOG) || event.has(Trait.PLAIN_ROW)) {
      return new Change(
          Change.DELETE,
          flags | (event.has(Trait.PLAIN_ROW) ? Change.PARTIAL : 0),
          key.view(),
          version,
          Change.NOTHING,
          Change.NOTHING);
    }
    RowBinding before = version.hasPosition() ? encoder.tryRow(images.before(), oldRow) : null;
    int transaction = event.clocks().transaction();
    int more = 0;
    ByteReader reject = Change.NOTHING;
    if (flags == 0 && images.keyIsWider() && !event.has(Trait.DIRECT)) {
      // A connector may have made up the part of the key that the log lacks.
      more = Change.MAY_MOVE_KEY;
      reject = images.reject(record, "");
    } else if (before != null && transaction != 0 && before.hasValueBesideKey(oldRow)) {
      // Only a connector makes up values that the log lacks.
      boolean mayBeFiller = !event.has(Trait.DIRECT) && hasFiller(key);
      more = Change.SHOWS_ROW | (mayBeFiller ? Change.MAY_BE_FILLER : 0);
      reject = RejectRows.pointer(record);
    } else if (version.log() == Version.PLAIN_LOG
        && (!images.hasKey()
            || encoder.keyIsNarrower
            || inserted.mayHave(record.origin().partition(), key, version.sourceMicros()))) {
      reject = RejectRows.pointer(record);
    }
    return new Change(
        Change.DELETE,
        flags | more,
        key.view(),
        version,
        Change.NOTHING,
        reject,
        transaction,
        before == null ? 0 : contentOf(before, version));
  }

  /** The update, with what its before image says of the row that it has found. */
  Change withBefore(Change update) {
    RowBinding before = encoder.tryRow(images.before(), oldRow);
    if (before == null) {
      return update;
    }
    return new Change(
        update.kind(),
        update.flags() | (before.hasValueBesideKey(oldRow) ? Change.SHOWS_ROW : 0),
        update.key(),
        update.version(),
        update.row(),
        update.reject(),
        update.transaction(),
        contentOf(before, update.version()));
  }

  /** The hash that the old row had when it was written. */
  private int contentOf(RowBinding before, Version version) {
    before.addOlderValues(oldRow, version);
    return RecordImages.contentOf(oldRow);
  }

  private static boolean hasFiller(ByteWriter key) {
    for (ByteReader cells = key.view(); cells.hasMore(); ) {
      if (Cells.skipFiller(cells)) {
        return true;
      }
    }
    return false;
  }
}
