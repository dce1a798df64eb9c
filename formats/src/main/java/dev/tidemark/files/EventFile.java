package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.event.Printed;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A file of Debezium events, whose keys and values are handed on byte for byte. */
record EventFile(Text text, JsonLayout layout, List<String> key, long records) implements Content {

  /** Counts the file's events. Returns null if it holds plain rows instead. */
  static @Nullable EventFile inspect(Text text, JsonLayout layout, FileOptions options)
      throws IOException {
    List<String> rowKey = options.key().isEmpty() ? List.of("InvoiceNo", "id") : options.key();
    long records = 0;
    long events = 0;
    long rows = 0;
    long undecided = 0;
    long eventLine = 0;
    long rowLine = 0;
    boolean keyedRow = false;
    try (JsonSplitter pieces = new JsonSplitter(text, layout)) {
      for (JsonSplitter.Piece piece = pieces.next(); piece != null; piece = pieces.next()) {
        JsonMembers object = piece.members();
        if (object == null) {
          records++;
          continue;
        }
        JsonShape shape = JsonShape.of(object, options.key());
        records += shape == JsonShape.WRAPPER ? unwrap(object, piece.line()).size() : 1;
        if (shape == JsonShape.ROW) {
          boolean firstKeyed = !keyedRow && JsonShape.holdsAny(object, rowKey);
          rowLine = rows++ == 0 || firstKeyed ? piece.line() : rowLine;
          keyedRow |= firstKeyed;
        } else if (shape == JsonShape.KEYED_OR_ROW || shape == JsonShape.EVENT_OR_ROW) {
          undecided +=
              shape == JsonShape.KEYED_OR_ROW || JsonShape.holdsAny(object, options.key()) ? 1 : 0;
        } else if (events++ == 0) {
          eventLine = piece.line();
        }
      }
    }
    // A stray object with no key among many events is a bad record, not a second kind of content.
    if (events > 0 && (keyedRow || rows > events)) {
      throw new Refusal(
          "it mixes Debezium events (line "
              + eventLine
              + ") and plain rows (line "
              + rowLine
              + "). Put them in separate files.");
    }
    if (events + rows + undecided == 0 && !text.isValid()) {
      throw text.invalid();
    }
    return events == 0 && rows + undecided > 0
        ? null
        : new EventFile(text, layout, options.key(), records);
  }

  @Override
  public boolean read(Instant stamp, Predicate<FileRecord> action) throws IOException {
    DebeziumEvent event = new DebeziumEvent();
    try (JsonSplitter pieces = new JsonSplitter(text, layout)) {
      JsonSplitter.Piece piece = pieces.next();
      while (piece != null && read(piece, event, action)) {
        piece = pieces.next();
      }
      return piece == null;
    }
  }

  private boolean read(
      JsonSplitter.Piece piece, DebeziumEvent event, Predicate<FileRecord> action) {
    JsonMembers object = piece.members();
    String problem = piece.problem();
    Printed json =
        object == null && problem == null ? Printed.NOTHING : new Printed(null, piece.bytes());
    if (object != null) {
      JsonShape shape = JsonShape.of(object, key);
      if (shape == JsonShape.WRAPPER) {
        return unwrap(object, piece.line()).stream().allMatch(inner -> read(inner, event, action));
      } else if (shape == JsonShape.KEYED || shape == JsonShape.KEYED_OR_ROW) {
        json = new Printed(part(object, "key"), part(object, "value"));
      } else if (shape == JsonShape.ROW) {
        problem = "The record is not a Debezium event.";
      }
    }
    return action.test(new FileRecord(piece.line(), event.of(json), problem));
  }

  private static List<JsonSplitter.Piece> unwrap(JsonMembers wrapper, long firstLine) {
    List<JsonSplitter.Piece> records = new ArrayList<>();
    long line = firstLine;
    int offset = 0;
    for (JsonMembers.Member member : wrapper.all()) {
      line += wrapper.lineEnds(offset, member.start());
      offset = member.start();
      JsonMembers inner = wrapper.inside(member);
      records.addAll(
          member.isObject()
              ? List.of(new JsonSplitter.Piece(line, wrapper.bytes(member), inner, null))
              : unwrap(inner, line));
    }
    return records;
  }

  /**
   * A string stands for the raw text of a value, or of a key that is or was meant to be an object.
   */
  private static byte @Nullable [] part(JsonMembers object, String name) {
    JsonMembers.Member member = object.get(name);
    if (member == null || member.isNull()) {
      return null;
    }
    boolean raw = member.isString() && (name.equals("value") || member.text().startsWith("{"));
    return raw ? member.text().getBytes(UTF_8) : object.bytes(member);
  }
}
