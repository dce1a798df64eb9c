package dev.tidemark.files;

import dev.tidemark.common.Limits;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Splits RFC 4180 text into rows. Unlike a library's parser, it keeps each row's raw text, goes on
 * after a row with a misplaced quote, and bounds the memory that an unclosed one can take.
 */
final class CsvReader implements RawRows {
  private final Reader in;
  private final char separator;
  private final boolean padded;
  private final boolean quotesAll;
  private final char[] buffer = new char[FileBytes.BUFFER_BYTES];
  private final StringBuilder raw = new StringBuilder();
  private final StringBuilder unquoted = new StringBuilder();
  private int position;
  private int limit;
  private long line = 1;
  private long rowLine;

  CsvReader(Reader in, char separator, boolean padded, boolean quotesAll) {
    this.quotesAll = quotesAll;
    this.in = in;
    this.separator = separator;
    this.padded = padded;
  }

  @Override
  public @Nullable RawRow next() throws IOException {
    if (peek() < 0) {
      return null;
    }
    raw.setLength(0);
    rowLine = line;
    List<@Nullable Cell> cells = new ArrayList<>();
    String problem = null;
    while (true) {
      int start = raw.length();
      while (peek() == ' ' && separator != ' ') {
        take();
      }
      String value;
      boolean quoted = peek() == '"';
      if (quoted) {
        value = readQuoted();
        int closed = raw.length();
        takeToCellEnd();
        if (!raw.substring(closed).isBlank()) {
          if (line > rowLine) {
            throw unclosedQuote(rowLine);
          }
          problem = "Cell " + (cells.size() + 1) + " has text after its closing quote.";
        }
      } else {
        takeToCellEnd();
        boolean pad = padded && start > 0 && start < raw.length() && raw.charAt(start) == ' ';
        value = raw.substring(pad ? start + 1 : start);
      }
      if (cells.size() < Limits.COLUMNS) {
        cells.add(quoted && !quotesAll ? new Cell(Cell.Kind.TEXT, value) : Cell.typed(value));
      } else if (!value.isEmpty()) {
        problem = "The row has more than " + Limits.COLUMNS + " cells.";
      }
      if (peek() != separator) {
        break;
      }
      take();
    }
    RawRow row = new RawRow(rowLine, cells, raw.toString(), problem);
    if (peek() >= 0 && take() == '\r' && peek() == '\n') {
      take();
    }
    line++;
    return row;
  }

  static Refusal unclosedQuote(long line) {
    return new Refusal(
        "a quote on line "
            + line
            + " is not closed where its cell ends, so the rows after it cannot be told apart. Close"
            + " it, and double any quote inside a quoted cell.");
  }

  private String readQuoted() throws IOException {
    take();
    unquoted.setLength(0);
    while (true) {
      if (peek() < 0) {
        throw unclosedQuote(rowLine);
      }
      char c = take();
      if (c == '"') {
        if (peek() != '"') {
          return unquoted.toString();
        }
        take();
      } else if (c == '\n' || (c == '\r' && peek() != '\n')) {
        line++;
      }
      unquoted.append(c);
    }
  }

  private void takeToCellEnd() throws IOException {
    while (peek() >= 0) {
      int end = position;
      while (end < limit
          && buffer[end] != separator
          && buffer[end] != '\n'
          && buffer[end] != '\r') {
        end++;
      }
      raw.append(buffer, position, end - position);
      position = end;
      if (end < limit) {
        return;
      }
    }
  }

  private char take() {
    char c = buffer[position++];
    raw.append(c);
    return c;
  }

  private int peek() throws IOException {
    if (position == limit) {
      if (raw.length() > Limits.RECORD_BYTES) {
        throw new Refusal(
            "the row on line "
                + rowLine
                + " is longer than "
                + (Limits.RECORD_BYTES >> 20)
                + " MiB. Look for a quote that is never closed.");
      }
      position = 0;
      limit = Math.max(0, in.read(buffer));
      if (limit == 0) {
        return -1;
      }
    }
    return buffer[position];
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
