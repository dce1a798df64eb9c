package dev.tidemark.fileformats;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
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
        records += shape == JsonShape.WRAPPER ? recordsOf(piece, options.key()).size() : 1;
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
  public FileRecords open(Instant stamp) throws IOException {
    JsonSplitter pieces = new JsonSplitter(text, layout);
    Deque<FileRecord> ready = new ArrayDeque<>();
    return new FileRecords() {
      @Override
      public @Nullable FileRecord next() throws IOException {
        JsonSplitter.Piece piece = ready.isEmpty() ? pieces.next() : null;
        if (piece != null) {
          ready.addAll(recordsOf(piece, key));
        }
        return ready.poll();
      }

      @Override
      public void close() throws IOException {
        pieces.close();
      }
    };
  }

  private static List<FileRecord> recordsOf(JsonSplitter.Piece piece, List<String> key) {
    JsonMembers object = piece.members();
    long line = piece.line();
    if (object == null) {
      return List.of(
          new FileRecord(
              line, null, piece.problem() == null ? null : piece.bytes(), piece.problem()));
    }
    return switch (JsonShape.of(object, key)) {
      case EVENT, EVENT_OR_ROW -> List.of(new FileRecord(line, null, piece.bytes(), null));
      case KEYED, KEYED_OR_ROW ->
          List.of(new FileRecord(line, part(object, "key"), part(object, "value"), null));
      case WRAPPER -> unwrap(object, line, key);
      case ROW ->
          List.of(new FileRecord(line, null, piece.bytes(), "The record is not a Debezium event."));
    };
  }

  private static List<FileRecord> unwrap(JsonMembers wrapper, long firstLine, List<String> key) {
    List<FileRecord> records = new ArrayList<>();
    long line = firstLine;
    int offset = 0;
    for (JsonMembers.Member member : wrapper.all()) {
      line += wrapper.lineEnds(offset, member.start());
      offset = member.start();
      JsonMembers inner = wrapper.inside(member);
      records.addAll(
          member.isObject()
              ? recordsOf(new JsonSplitter.Piece(line, wrapper.bytes(member), inner, null), key)
              : unwrap(inner, line, key));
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
