package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import dev.tidemark.common.Utf8;
import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a file into its JSON records by counting brackets. A parser cannot do this job: it neither
 * finds its way back after a broken line nor passes an oversized record in bounded memory.
 */
final class JsonSplitter implements Closeable {
  private static final int KEPT_OF_OVERSIZED = 4096;

  /** A record's text, with its members if it is a well-formed object. */
  @SuppressWarnings("ArrayRecordComponent")
  record Piece(long line, byte[] bytes, @Nullable JsonMembers members, @Nullable String problem) {}

  private final JsonBytes in;
  private final boolean byLine;
  private byte[] kept = new byte[8192];
  private long length;
  private long arrayLine;

  JsonSplitter(Text text, JsonLayout layout) throws IOException {
    in = new JsonBytes(text.utf8());
    byLine = layout == JsonLayout.LINES;
  }

  @Nullable Piece next() throws IOException {
    if (!skipToRecord()) {
      return null;
    }
    long line = in.line();
    length = 0;
    boolean closed = false;
    if (in.peek(0) == '{' || (!byLine && (in.peek(0) == '[' || in.peek(0) == '"'))) {
      closed = readBalanced();
      if (!closed && !byLine) {
        throw new Refusal(
            "the JSON record that starts on line "
                + line
                + " is broken or cut short, and the records after it cannot be told apart. Mend it,"
                + " or write one record a line.");
      }
    }
    if (byLine && !(closed && in.atRecordEnd()) && (closed || length == 0)) {
      while (!in.atLineEnd()) {
        keep(in.read());
      }
    } else if (length == 0) {
      readWord(line);
    }
    Piece piece = piece(line);
    int after = in.peekPastSpace(0);
    if (arrayLine > 0 && after >= 0 && ",]{/#".indexOf(after) < 0) {
      throw strayText(in.line());
    }
    return piece;
  }

  private boolean skipToRecord() throws IOException {
    while (true) {
      in.skipFiller();
      int b = in.peek(0);
      if (b < 0 && arrayLine > 0) {
        throw new Refusal(
            "the JSON array that opens on line "
                + arrayLine
                + " is never closed, so the file seems cut short.");
      } else if (b == '[' && !byLine && arrayLine == 0) {
        arrayLine = in.line();
      } else if (b == ']' && arrayLine > 0) {
        arrayLine = 0;
      } else if (b != ',') {
        if (b >= 0 && b != '{' && !byLine && arrayLine == 0 && !in.startsWith("null")) {
          throw strayText(in.line());
        }
        return b >= 0;
      }
      in.read();
    }
  }

  private static Refusal strayText(long line) {
    return new Refusal(
        "line "
            + line
            + " has text outside any JSON record, so the records cannot be told apart. Check the"
            + " brackets before it.");
  }

  private void readWord(long line) throws IOException {
    while (in.peek(0) > ' ' && ",[]{}\"".indexOf(in.peek(0)) < 0) {
      keep(in.read());
    }
    if (length == 0) {
      throw strayText(line);
    }
  }

  /** Reads up to the bracket that closes the first. Returns false if the record breaks off. */
  private boolean readBalanced() throws IOException {
    // Even among one-line records, a lone brace opens a pretty-printed one.
    boolean pretty = (in.peek(1) == '\n' || in.peek(1) == '\r') && in.peekPastSpace(1) == '"';
    boolean quoted = false;
    boolean escaped = false;
    long depth = 0;
    do {
      int b = in.peek(0);
      if (b < 0) {
        return false;
      }
      if (b == '\n' || b == '\r') {
        if (byLine ? !pretty || in.peek(1) == '{' : quoted) {
          return false;
        }
      }
      keep(in.read());
      if (escaped) {
        escaped = false;
      } else if (b == '"') {
        quoted = !quoted;
      } else if (quoted) {
        escaped = b == '\\';
      } else if (b == '{' || b == '[') {
        depth++;
      } else if (b == '}' || b == ']') {
        depth--;
      }
    } while (depth > 0 || quoted);
    return true;
  }

  private void keep(int b) {
    if (length < Limits.RECORD_BYTES) {
      if (length == kept.length) {
        kept = Arrays.copyOf(kept, Math.min(kept.length * 2, Limits.RECORD_BYTES));
      }
      kept[(int) length] = (byte) b;
    }
    length++;
  }

  private Piece piece(long line) {
    if (length > Limits.RECORD_BYTES) {
      return new Piece(
          line,
          Arrays.copyOf(kept, KEPT_OF_OVERSIZED),
          null,
          "The record is longer than "
              + (Limits.RECORD_BYTES >> 20)
              + " MiB; only its start is kept.");
    }
    byte[] bytes = Arrays.copyOf(kept, (int) length);
    if (!Utf8.isValid(bytes, 0, bytes.length)) {
      String problem = "The record is not valid UTF-8. Name the file's encoding with --encoding.";
      return new Piece(line, bytes, null, problem);
    }
    try {
      if (bytes[0] == '{') {
        return new Piece(line, bytes, JsonMembers.of(bytes), null);
      }
      boolean isNull = new String(bytes, UTF_8).strip().equals("null");
      return new Piece(line, bytes, null, isNull ? null : "The record is not a JSON object.");
    } catch (BadRecordException e) {
      return new Piece(line, bytes, null, e.getMessage());
    }
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
