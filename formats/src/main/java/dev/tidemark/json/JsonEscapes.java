package dev.tidemark.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.ByteWriter;
import java.util.HexFormat;

/** Backslash escapes. Half a surrogate pair is invalid here, since UTF-8 cannot hold it. */
final class JsonEscapes {
  private static final String LETTERS = "\"\\/bfnrt";
  private static final String MEANINGS = "\"\\/\b\f\n\r\t";

  private JsonEscapes() {}

  /** Returns the position after the escape that starts at {@code at}. */
  static int check(byte[] text, int at) {
    if (at + 1 < text.length && LETTERS.indexOf(text[at + 1]) >= 0) {
      return at + 2;
    }
    return at + 6 * Character.charCount(codePoint(text, at));
  }

  static byte[] decode(byte[] text, int from, int to) {
    ByteWriter out = new ByteWriter(to - from);
    for (int at = from; at < to; ) {
      if (text[at] != '\\') {
        out.writeByte(text[at++]);
        continue;
      }
      if (text[at + 1] == 'u') {
        byte[] character = Character.toString(codePoint(text, at)).getBytes(UTF_8);
        out.writeRaw(character, 0, character.length);
      } else {
        out.writeByte(MEANINGS.charAt(LETTERS.indexOf(text[at + 1])));
      }
      at = check(text, at);
    }
    return out.toBytes();
  }

  private static int codePoint(byte[] text, int at) {
    char first = unit(text, at);
    if (!Character.isSurrogate(first)) {
      return first;
    }
    char second = unit(text, at + 6);
    if (!Character.isSurrogatePair(first, second)) {
      throw JsonScanner.invalid(at);
    }
    return Character.toCodePoint(first, second);
  }

  private static char unit(byte[] text, int at) {
    if (at + 6 > text.length || text[at] != '\\' || text[at + 1] != 'u') {
      throw JsonScanner.invalid(at);
    }
    int unit = 0;
    for (int i = at + 2; i < at + 6; i++) {
      if (!HexFormat.isHexDigit(text[i])) {
        throw JsonScanner.invalid(at);
      }
      unit = unit << 4 | HexFormat.fromHexDigit(text[i]);
    }
    return (char) unit;
  }
}
