package dev.tidemark.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import dev.tidemark.common.Utf8;

/** Checks one string, number, true, false or null. */
final class ScalarScanner {
  private static final long ONES = 0x0101010101010101L;
  private static final long HIGH_BITS = 0x8080808080808080L;
  private static final byte[] NULL = "null".getBytes(UTF_8);
  private static final byte[] TRUE = "true".getBytes(UTF_8);
  private static final byte[] FALSE = "false".getBytes(UTF_8);

  private int kind;

  /** Returns the position after the value that starts at {@code at}. */
  int scan(byte[] text, int at) {
    return switch (peek(text, at)) {
      case '"' -> string(text, at + 1);
      case 'n' -> literal(text, at, NULL, JsonTape.NULL);
      case 't' -> literal(text, at, TRUE, JsonTape.TRUE);
      case 'f' -> literal(text, at, FALSE, JsonTape.FALSE);
      default -> number(text, at);
    };
  }

  /** Of the value last scanned, as the tape stores it. */
  int kind() {
    return kind;
  }

  int quoteWidth() {
    return kind >= JsonTape.STRING ? 1 : 0;
  }

  private int literal(byte[] text, int at, byte[] word, int meaning) {
    for (int i = 1; i < word.length; i++) {
      if (peek(text, at + i) != word[i]) {
        throw JsonScanner.invalid(at);
      }
    }
    kind = meaning;
    return at + word.length;
  }

  private int number(byte[] text, int from) {
    int at = peek(text, from) == '-' ? from + 1 : from;
    at = peek(text, at) == '0' ? at + 1 : digits(text, at);
    kind = JsonTape.INTEGER;
    if (peek(text, at) == '.') {
      kind = JsonTape.FRACTION;
      at = digits(text, at + 1);
    }
    if ((peek(text, at) | 0x20) == 'e') {
      kind = JsonTape.FRACTION;
      int sign = peek(text, at + 1);
      at = digits(text, sign == '+' || sign == '-' ? at + 2 : at + 1);
    }
    if (at - from > Limits.NUMBER_CHARACTERS) {
      throw new BadRecordException(
          "A number is longer than the limit of " + Limits.NUMBER_CHARACTERS + " characters.");
    }
    return at;
  }

  private static int digits(byte[] text, int from) {
    int at = from;
    long others;
    do {
      long word = Swar.at(text, at);
      others = (word - ONES * '0' | word + ONES * (0x7f - '9') | word) & HIGH_BITS;
      at += Long.numberOfTrailingZeros(others) >>> 3;
    } while (others == 0);
    if (at == from) {
      throw JsonScanner.invalid(at);
    }
    return at;
  }

  private int string(byte[] text, int from) {
    kind = JsonTape.STRING;
    int at = skipOrdinary(text, from);
    while (peek(text, at) != '"') {
      at = skipOrdinary(text, special(text, at));
    }
    return at + 1;
  }

  /** Eight bytes at a time, up to a quote, a backslash, a control or a non-ASCII byte. */
  private static int skipOrdinary(byte[] text, int from) {
    int at = from;
    long special;
    do {
      long word = Swar.at(text, at);
      special =
          ((word ^ ONES * '"') - ONES | (word ^ ONES * '\\') - ONES | word - ONES * ' ' | word)
              & HIGH_BITS;
      at += Long.numberOfTrailingZeros(special) >>> 3;
    } while (special == 0);
    return at;
  }

  private int special(byte[] text, int at) {
    int next = peek(text, at);
    if (next == '\\') {
      kind |= JsonTape.ESCAPED;
      return peek(text, at + 1) == '"' ? at + 2 : JsonEscapes.check(text, at);
    }
    if (next < 0x80) {
      throw JsonScanner.invalid(at);
    }
    int after = Utf8.afterMultiByte(text, at);
    if (after < 0) {
      throw new BadRecordException(
          "The record is not valid JSON: it is not UTF-8 at byte " + at + ".");
    }
    return after;
  }

  static int peek(byte[] text, int at) {
    return at < text.length ? text[at] & 0xff : -1;
  }
}
