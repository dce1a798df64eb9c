package dev.tidemark.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Checks a document against RFC 8259, UTF-8 and {@link Limits}, and fills the tape. */
final class JsonScanner {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101010101010101L;
  private static final long HIGH_BITS = 0x8080808080808080L;
  private static final byte[] NULL = "null".getBytes(UTF_8);
  private static final byte[] TRUE = "true".getBytes(UTF_8);
  private static final byte[] FALSE = "false".getBytes(UTF_8);

  private final int[] open = new int[Limits.NESTING];
  private int[] tape = new int[256 * JsonTape.WIDTH];
  private int size;
  private byte[] text = new byte[0];

  int[] scan(byte[] document, int known) {
    if (document.length > Limits.RECORD_BYTES) {
      throw new BadRecordException(
          "The record is larger than the limit of " + (Limits.RECORD_BYTES >> 20) + " MiB.");
    }
    text = document;
    size = JsonTape.WIDTH;
    int depth = 0;
    int at = known;
    boolean afterValue = known > 0;
    if (afterValue) {
      open[depth++] = add(JsonTape.OBJECT, 0, 0);
    } else if (peek(0) == 0xef && peek(1) == 0xbb && peek(2) == 0xbf) {
      at = 3;
    }
    while (true) {
      at = skipSpace(at);
      if (!afterValue) {
        int first = peek(at);
        if (first != '{' && first != '[') {
          at = scalar(first, at);
          afterValue = true;
          continue;
        }
        if (depth == open.length) {
          throw new BadRecordException(
              "The record is nested deeper than the limit of " + Limits.NESTING + " levels.");
        }
        open[depth++] = add(first == '{' ? JsonTape.OBJECT : JsonTape.ARRAY, at, at);
        at = skipSpace(at + 1);
        afterValue = peek(at) == (first == '{' ? '}' : ']');
        if (first == '{' && !afterValue) {
          at = name(at);
        }
      } else if (depth == 0) {
        if (at != document.length) {
          throw invalid(at);
        }
        return tape;
      } else {
        int container = open[depth - 1];
        boolean object = tape[container] == JsonTape.OBJECT;
        int next = peek(at++);
        if (next == ',') {
          at = object ? name(skipSpace(at)) : at;
          afterValue = false;
        } else if (next == (object ? '}' : ']')) {
          tape[container + 2] = at;
          tape[container + 3] = size;
          depth--;
        } else {
          throw invalid(at - 1);
        }
      }
    }
  }

  private int name(int from) {
    if (peek(from) != '"') {
      throw invalid(from);
    }
    int at = skipSpace(string(from + 1));
    if (peek(at) != ':') {
      throw invalid(at);
    }
    return at + 1;
  }

  private int scalar(int first, int at) {
    return switch (first) {
      case '"' -> string(at + 1);
      case 'n' -> literal(NULL, JsonTape.NULL, at);
      case 't' -> literal(TRUE, JsonTape.TRUE, at);
      case 'f' -> literal(FALSE, JsonTape.FALSE, at);
      default -> number(at);
    };
  }

  private int literal(byte[] word, int kind, int at) {
    for (int i = 1; i < word.length; i++) {
      if (peek(at + i) != word[i]) {
        throw invalid(at);
      }
    }
    add(kind, at, at + word.length);
    return at + word.length;
  }

  private int number(int from) {
    int at = peek(from) == '-' ? from + 1 : from;
    at = peek(at) == '0' ? at + 1 : digits(at);
    int kind = JsonTape.INTEGER;
    if (peek(at) == '.') {
      kind = JsonTape.FRACTION;
      at = digits(at + 1);
    }
    if ((peek(at) | 0x20) == 'e') {
      kind = JsonTape.FRACTION;
      at = digits(peek(at + 1) == '+' || peek(at + 1) == '-' ? at + 2 : at + 1);
    }
    if (at - from > Limits.NUMBER_CHARACTERS) {
      throw new BadRecordException(
          "A number is longer than the limit of " + Limits.NUMBER_CHARACTERS + " characters.");
    }
    add(kind, from, at);
    return at;
  }

  private int digits(int from) {
    byte[] bytes = text;
    int at = from;
    while (at < bytes.length && (char) (bytes[at] - '0') <= 9) {
      at++;
    }
    if (at == from) {
      throw invalid(at);
    }
    return at;
  }

  private int string(int from) {
    int kind = JsonTape.STRING;
    int at = from;
    while (true) {
      at = skipOrdinary(at);
      int next = peek(at);
      if (next == '"') {
        add(kind, from, at);
        return at + 1;
      } else if (next == '\\') {
        kind |= JsonTape.ESCAPED;
        at = JsonEscapes.check(text, at);
      } else if (next >= 0x80) {
        at = multiByte(next, at);
      } else if (next < ' ') {
        throw invalid(at);
      } else {
        at++;
      }
    }
  }

  /** Eight bytes at a time, up to a quote, a backslash, a control or a non-ASCII byte. */
  private int skipOrdinary(int from) {
    byte[] bytes = text;
    int at = from;
    for (; at + Long.BYTES <= bytes.length; at += Long.BYTES) {
      long word = (long) LONGS.get(bytes, at);
      long special =
          ((word ^ ONES * '"') - ONES | (word ^ ONES * '\\') - ONES | word - ONES * ' ' | word)
              & HIGH_BITS;
      if (special != 0) {
        return at + (Long.numberOfTrailingZeros(special) >>> 3);
      }
    }
    return at;
  }

  private int multiByte(int lead, int at) {
    int length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    int second = peek(at + 1);
    int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    boolean valid = lead >= 0xc2 && lead <= 0xf4 && second >= lowest && second <= highest;
    for (int i = 2; i < length; i++) {
      valid &= (peek(at + i) & 0xc0) == 0x80;
    }
    if (!valid) {
      throw new BadRecordException(
          "The record is not valid JSON: it is not UTF-8 at byte " + at + ".");
    }
    return at + length;
  }

  private int skipSpace(int from) {
    int at = from;
    for (int next = peek(at);
        next <= ' ' && (next == ' ' || next == '\n' || next == '\r' || next == '\t'); ) {
      next = peek(++at);
    }
    return at;
  }

  private int peek(int at) {
    return at < text.length ? text[at] & 0xff : -1;
  }

  private int add(int kind, int start, int end) {
    int at = size;
    if (at == tape.length) {
      grow();
    }
    int[] values = tape;
    values[at] = kind;
    values[at + 1] = start;
    values[at + 2] = end;
    values[at + 3] = at + JsonTape.WIDTH;
    size = at + JsonTape.WIDTH;
    return at;
  }

  private void grow() {
    int most = Limits.JSON_VALUES * JsonTape.WIDTH;
    if (tape.length == most) {
      throw new BadRecordException(
          "The record holds more than the limit of " + Limits.JSON_VALUES + " JSON values.");
    }
    tape = Arrays.copyOf(tape, Math.min(tape.length * 2, most));
  }

  static BadRecordException invalid(int at) {
    return new BadRecordException("The record is not valid JSON, at byte " + at + ".");
  }
}
