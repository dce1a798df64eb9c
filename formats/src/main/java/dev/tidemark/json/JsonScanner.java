package dev.tidemark.json;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import dev.tidemark.event.ValueTape;

/** Checks a document against RFC 8259, UTF-8 and {@link Limits}, and fills the tape. */
final class JsonScanner {
  private final ScalarScanner scalars = new ScalarScanner();
  private final int[] open = new int[Limits.NESTING];
  private int[] tape = new int[256 * JsonTape.WIDTH];
  private int size;
  private byte[] text = new byte[0];

  int[] scan(byte[] document, int known) {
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
          at = scalar(at);
          afterValue = true;
          continue;
        }
        ValueTape.checkDepth(depth + 1);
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
    int at = skipSpace(scalar(from));
    if (peek(at) != ':') {
      throw invalid(at);
    }
    return at + 1;
  }

  private int scalar(int from) {
    int to = scalars.scan(text, from);
    int quote = scalars.quoteWidth();
    add(scalars.kind(), from + quote, to - quote);
    return to;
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
    return ScalarScanner.peek(text, at);
  }

  private int add(int kind, int start, int end) {
    int at = size;
    if (at == tape.length) {
      tape = ValueTape.grown(tape);
    }
    int[] values = tape;
    values[at] = kind;
    values[at + 1] = start;
    values[at + 2] = end;
    values[at + 3] = at + JsonTape.WIDTH;
    size = at + JsonTape.WIDTH;
    return at;
  }

  static BadRecordException invalid(int at) {
    return new BadRecordException("The record is not valid JSON, at byte " + at + ".");
  }
}
