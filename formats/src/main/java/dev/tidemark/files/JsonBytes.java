package dev.tidemark.files;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;

/** UTF-8 bytes with look-ahead and a line count. */
final class JsonBytes implements Closeable {
  private static final int LOOK_AHEAD = 4096;

  private final InputStream in;
  private final byte[] buffer = new byte[FileBytes.BUFFER_BYTES];
  private int position;
  private int limit;
  private long line = 1;

  JsonBytes(InputStream in) {
    this.in = in;
  }

  long line() {
    return line;
  }

  /** The byte so far ahead, or -1 past the end. */
  int peek(int ahead) throws IOException {
    if (position + ahead >= limit) {
      System.arraycopy(buffer, position, buffer, 0, limit - position);
      limit -= position;
      position = 0;
      limit += in.readNBytes(buffer, limit, buffer.length - limit);
      if (ahead >= limit) {
        return -1;
      }
    }
    return buffer[position + ahead] & 0xff;
  }

  int read() throws IOException {
    int b = peek(0);
    if (b >= 0) {
      position++;
      if (b == '\n' || (b == '\r' && peek(0) != '\n')) {
        line++;
      }
    }
    return b;
  }

  boolean atLineEnd() throws IOException {
    int b = peek(0);
    return b < 0 || b == '\n' || b == '\r';
  }

  boolean startsWith(String ascii) throws IOException {
    for (int i = 0; i < ascii.length(); i++) {
      if (peek(i) != ascii.charAt(i)) {
        return false;
      }
    }
    return true;
  }

  /** The first byte from {@code ahead} on that is neither a space nor a line end. */
  int peekPastSpace(int ahead) throws IOException {
    int at = ahead;
    while (at < LOOK_AHEAD && peek(at) >= 0 && peek(at) <= ' ') {
      at++;
    }
    return peek(at);
  }

  /** Whether the line goes on with nothing but commas, a comment or another object. */
  boolean atRecordEnd() throws IOException {
    int at = 0;
    while (at < LOOK_AHEAD && (peek(at) == ' ' || peek(at) == '\t' || peek(at) == ',')) {
      at++;
    }
    int b = peek(at);
    return b < ' '
        || b == '{'
        || b == '#'
        || b == 0xef
        || (b == '/' && (peek(at + 1) == '/' || peek(at + 1) == '*'));
  }

  /** Skips what may stand between records: space, comments, code fences and byte-order marks. */
  void skipFiller() throws IOException {
    while (true) {
      int b = peek(0);
      if (b == ' ' || b == '\t' || b == '\n' || b == '\r' || b == 0x1a || b == 0x1e) {
        read();
      } else if (b == 0xef && peek(1) == 0xbb && peek(2) == 0xbf) {
        position += 3;
      } else if (b == '#' || startsWith("//") || startsWith("```")) {
        while (!atLineEnd()) {
          read();
        }
      } else if (startsWith("/*")) {
        skipBlockComment();
      } else {
        return;
      }
    }
  }

  private void skipBlockComment() throws IOException {
    long start = line;
    position += 2;
    while (!startsWith("*/")) {
      if (read() < 0) {
        throw new Refusal("the comment that opens on line " + start + " is never closed.");
      }
    }
    position += 2;
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
