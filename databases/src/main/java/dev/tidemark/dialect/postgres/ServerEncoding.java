package dev.tidemark.dialect.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Reads text in the database's own encoding. If the server converted it, one value that has no form
 * in Unicode would end the log for all tables. Java's character sets differ from PostgreSQL's, so
 * the server is asked once for each character. For one thread.
 */
final class ServerEncoding {
  /** What stands in a name for bytes that mean nothing. */
  static final String UNKNOWN = "\ufffd";

  private static final int SHIFT_2 = 0x8e;
  private static final int SHIFT_3 = 0x8f;

  private final String name;
  private final boolean unicode;
  private final Function<String, Optional<String>> server;
  private final Map<String, Optional<String>> characters = new HashMap<>();
  private final CharsetDecoder decoder = UTF_8.newDecoder();
  private final CharBuffer decoded = CharBuffer.allocate(1024);

  /** {@code server} gives a character for the hex digits of its bytes, if Unicode has it. */
  ServerEncoding(String name, Function<String, Optional<String>> server) {
    this.name = name;
    this.server = server;
    // SQL_ASCII says nothing about bytes beyond ASCII.
    unicode = name.equals("UTF8") || name.equals("SQL_ASCII");
  }

  String name() {
    return name;
  }

  /** Whether these bytes are the text in UTF-8 as they are. */
  boolean isUtf8(byte[] text, int from, int to) {
    int at = from;
    while (at < to && text[at] >= 0) {
      at++;
    }
    return at == to || (unicode && isWellFormed(ByteBuffer.wrap(text, at, to - at)));
  }

  private boolean isWellFormed(ByteBuffer bytes) {
    decoder.reset();
    CoderResult result;
    do {
      result = decoder.decode(bytes, decoded.clear(), true);
    } while (result.isOverflow());
    return !result.isError();
  }

  /** Empty if Unicode has no such text. */
  Optional<String> decode(byte[] text, int from, int to) {
    if (isUtf8(text, from, to)) {
      return Optional.of(TextConverter.string(text, from, to));
    }
    if (unicode) {
      return Optional.empty();
    }
    StringBuilder out = new StringBuilder(to - from);
    for (int at = from; at < to; ) {
      if (text[at] >= 0) {
        out.append((char) text[at++]);
        continue;
      }
      int next = Math.min(to, at + width(text[at] & 0xff));
      Optional<String> character =
          characters.computeIfAbsent(HexFormat.of().formatHex(text, at, next), server);
      if (character.isEmpty()) {
        return character;
      }
      out.append(character.get());
      at = next;
    }
    return Optional.of(out.toString());
  }

  /** A name, which has {@link #UNKNOWN} in it if it is no text. */
  String decodeName(byte[] bytes) {
    return decode(bytes, 0, bytes.length).orElseGet(() -> new String(bytes, UTF_8));
  }

  /** A server's other encodings are the EUC family, or have one byte for each character. */
  private int width(int first) {
    if (!name.startsWith("EUC_")) {
      return 1;
    }
    return first == SHIFT_3 ? 3 : first == SHIFT_2 && name.equals("EUC_TW") ? 4 : 2;
  }
}
