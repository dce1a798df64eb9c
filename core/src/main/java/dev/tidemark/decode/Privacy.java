package dev.tidemark.decode;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Event;
import dev.tidemark.event.Event.Trait;
import dev.tidemark.event.Image;
import dev.tidemark.event.Printed;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.SourceType.Field;
import dev.tidemark.event.SourceType.Wire;
import dev.tidemark.event.TypedTape;
import dev.tidemark.event.ValueTape;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.ColumnHash;
import io.debezium.data.Envelope.Operation;
import java.util.List;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Hashes the values of hashed columns, and takes the private columns out of an event that is to be
 * stored or sent as it is, whatever its format. Not safe for many threads.
 */
public final class Privacy {
  public static final String NOT_KEPT =
      "Its bytes were not kept, because the private columns could not be taken out.";

  private static final SourceType HASH =
      new SourceType(Wire.TEXT, new ColumnType(Types.StringType.get(), Form.HASHED), 0, List.of());

  private final Mirror mirror;
  private final Placeholders placeholders;
  private final TypedTape hidden = new TypedTape();
  private @Nullable ColumnHash hash;

  /** Refuses rules for hashed columns if their secret is not there. */
  public Privacy(Mirror mirror, @Nullable String placeholder) {
    this.mirror = mirror;
    this.placeholders = new Placeholders(placeholder);
    this.hash = mirror.members(Chosen.HASHED).isEmpty() ? null : new ColumnHash(mirror);
  }

  /** What a hashed column holds for a value that is not null. */
  String hash(ValueTape tape, int value, SourceType type, String name) {
    hash = hash == null ? new ColumnHash(mirror) : hash;
    return hash.of(ValueCells.textToHash(tape, value, type, name));
  }

  /** As below, where some rules have yet to find their columns, and may be mistyped. */
  @Nullable Printed scrub(RawRecord record, List<String> unmatched) {
    if (!unmatched.isEmpty()) {
      SentFields sent = new SentFields();
      sent.add(record);
      if (!Mirror.without(unmatched, sent.names()).isEmpty()) {
        return null;
      }
    }
    return record.problem() == null ? scrub(record.event()) : null;
  }

  /**
   * The event without its private columns. A hashed value is marked, so that the event can be
   * applied later. Null if its columns cannot be found for sure, so that nothing of it may be kept.
   */
  public @Nullable Printed scrub(Event event) {
    hidden.clear();
    try {
      Operation operation = event.read();
      boolean understood =
          operation == null
              || (showsColumns(event.before(), operation)
                  && showsColumns(event.after(), operation)
                  && (!event.has(Trait.BARE)
                      || namesOf(event.after()).stream().anyMatch(mirror::isPrivate)));
      return understood && !hasPrivateDocumentId(event) ? event.print(this::hide) : null;
    } catch (BadRecordException e) {
      return null;
    }
  }

  /** In a key, MongoDB's connector calls a document's {@code _id} just {@code id}. */
  private boolean hasPrivateDocumentId(Event event) {
    Image key = mirror.isPrivate("_id") ? event.key() : null;
    return key != null && key.isRow() && namesOf(key).contains("id");
  }

  /**
   * Without a private column that the source is known to have, another field may be that column.
   */
  private boolean showsColumns(Image image, Operation operation) {
    return image.isRow()
        ? mirror.missingPrivate(namesOf(image)).isEmpty()
            || (operation == Operation.DELETE && !image.isTyped())
        : image.tape().isNull(image.object());
  }

  private static List<String> namesOf(Image row) {
    return row.tape().names(row.object());
  }

  /** Of what is no row only the type is left, since a bare key could be any column's value. */
  private Image hide(Image image) {
    SourceType type =
        image
            .type()
            .withFields(
                image.type().fields().stream()
                    .filter(field -> !mirror.isExcluded(field.name()))
                    .map(
                        field ->
                            mirror.isHashed(field.name()) ? new Field(field.name(), HASH) : field)
                    .toList());
    if (!image.isRow()) {
      return new Image(hidden, ValueTape.MISSING, type);
    }
    ValueTape tape = image.tape();
    int row = hidden.beginObject();
    for (int at = tape.first(image.object());
        at < tape.next(image.object());
        at = tape.nextName(at)) {
      hideField(image, tape.text(at), tape.valueOf(at));
    }
    hidden.close(row);
    return new Image(hidden, row, type);
  }

  private void hideField(Image row, String name, int value) {
    ValueTape tape = row.tape();
    if (mirror.isHashed(name)) {
      if (tape.isNull(value) || placeholders.matches(tape, value)) {
        hidden.name(name).copy(tape, value);
      } else {
        hidden
            .name(name)
            .writeString(ColumnHash.MARK + hash(tape, value, row.type().field(name), name));
      }
    } else if (name.equals(Mirror.TRANSFORM_METADATA) && tape.kind(value) == ValueTape.OBJECT) {
      int metadata = hidden.name(name).beginObject();
      tape.names(value).stream()
          .filter(member -> !member.equals("key"))
          .forEach(member -> hidden.name(member).copy(tape, tape.member(value, member)));
      hidden.close(metadata);
    } else if (!mirror.isPrivate(name.strip())
        && !(name.startsWith("__") && mirror.privateColumns().stream().anyMatch(name::endsWith))) {
      hidden.name(name).copy(tape, value);
    }
  }
}
