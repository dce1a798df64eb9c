package dev.tidemark.dialect.mysql;

import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Utf8;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns text in one of the server's character sets into UTF-8. Java's sets of the same names differ
 * from them, so the server is asked what its bytes mean, once for each 256 of them.
 */
final class CharacterSet {
  static final CharacterSet UTF8 = new CharacterSet("utf8mb4", 4, sql -> List.of());

  private static final int NONE = -1;
  private static final int REPLACEMENT = 0xfffd;

  private final String name;
  private final int longest;
  private final Function<String, List<String>> server;
  private final boolean utf8;

  /** The size of a unit of UTF-16 or UTF-32; zero for any other set. */
  private final int unit;

  private @Nullable Page first;

  /** What each byte means after some others, with which it does not yet make a character. */
  private final class Page {
    private final String before;
    private final int[] characters;
    private final @Nullable Page[] next = new Page[256];

    Page(String before) {
      this.before = before;
      List<String> bytes = IntStream.range(0, 256).mapToObj(this::followedBy).toList();
      List<String> answers =
          server.apply(
              bytes.stream()
                  .map(
                      hex -> "hex(convert(convert(x'" + hex + "' USING " + name + ") USING utf32))")
                  .collect(Collectors.joining(", ", "SELECT ", "")));
      characters =
          IntStream.range(0, 256).map(i -> character(bytes.get(i), answers.get(i))).toArray();
    }

    private String followedBy(int last) {
      return before + HexFormat.of().toHexDigits((byte) last);
    }

    /** Null if no character is that long. */
    @Nullable Page after(int last) {
      if (next[last] == null && before.length() / 2 + 1 < longest) {
        next[last] = new Page(followedBy(last));
      }
      return next[last];
    }
  }

  /**
   * @param longest the most bytes of a character
   * @param server gives the values of a query's one row, with empty text for null
   */
  CharacterSet(String name, int longest, Function<String, List<String>> server) {
    this.name = name;
    this.longest = longest;
    this.server = server;
    utf8 = name.startsWith("utf8") || name.equals("binary");
    unit = name.equals("utf32") ? 4 : Set.of("ucs2", "utf16", "utf16le").contains(name) ? 2 : 0;
  }

  static CharacterSet of(String name, MySqlDatabase database) {
    String longest =
        database.text(
            "SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = ?",
            name);
    return new CharacterSet(
        name,
        Integer.parseInt(longest),
        sql ->
            database
                .query(
                    sql,
                    row -> {
                      List<String> values = new ArrayList<>();
                      for (int i = 1; i <= 256; i++) {
                        values.add(row.getString(i) == null ? "" : row.getString(i));
                      }
                      return values;
                    })
                .get(0));
  }

  /** The server answers for bytes that mean nothing with a question mark, U+FFFD, or no text. */
  private int character(String bytes, String answer) {
    int code = answer.length() == 8 ? Integer.parseInt(answer, 16) : NONE;
    boolean standsIn = code == '?' ? !bytes.equals("3f") : code == REPLACEMENT && longest < 4;
    return standsIn ? NONE : code;
  }

  /** Whether these bytes need no decoding. */
  boolean isUtf8(byte[] bytes, int from, int to) {
    return utf8 && Utf8.isValid(bytes, from, to);
  }

  /** Returns false if some of the bytes are no character. */
  boolean decode(byte[] bytes, int from, int to, ByteWriter out) {
    if (utf8) {
      out.writeRaw(bytes, from, to);
      return isUtf8(bytes, from, to);
    }
    if (unit > 0) {
      return decodeUnits(bytes, from, to, out);
    }
    first = first == null ? new Page("") : first;
    Page page = first;
    for (int at = from; at < to && page != null; at++) {
      int next = bytes[at] & 0xff;
      page = append(page.characters[next], out) ? first : page.after(next);
    }
    return page != null && page.before.isEmpty();
  }

  private boolean decodeUnits(byte[] bytes, int from, int to, ByteWriter out) {
    int at = from;
    for (; at + unit <= to; at += unit) {
      int code = unitAt(bytes, at);
      if (unit == 2 && at + 4 <= to) {
        char low = (char) unitAt(bytes, at + 2);
        if (Character.isSurrogatePair((char) code, low)) {
          code = Character.toCodePoint((char) code, low);
          at += unit;
        }
      }
      if (!append(code, out)) {
        return false;
      }
    }
    return at == to;
  }

  private int unitAt(byte[] bytes, int at) {
    return (int)
        (name.endsWith("le")
            ? BinlogBytes.little(bytes, at, unit)
            : BinlogBytes.big(bytes, at, unit));
  }

  /** Returns false, and writes nothing, for what UTF-8 cannot hold. */
  private static boolean append(int code, ByteWriter out) {
    if (!Character.isValidCodePoint(code) || (code >= 0xd800 && code <= 0xdfff)) {
      return false;
    }
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    out.writeByte(more == 0 ? code : 0xff80 >> more | code >> (6 * more));
    for (int i = more - 1; i >= 0; i--) {
      out.writeByte(0x80 | (code >> (6 * i) & 0x3f));
    }
    return true;
  }
}
