package dev.tidemark.json;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.MemberNames;
import dev.tidemark.event.ValueTape;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/** One parsed document, whose values are ranges of its text. */
public final class JsonTape extends ValueTape {
  /** Set beside {@link #STRING} when the text holds a backslash. */
  static final int ESCAPED = 8;

  private static final double[] POWERS_OF_TEN = {
    1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15
  };

  private final JsonScanner scanner = new JsonScanner();
  private final Outlines outlines = new Outlines();
  private @Nullable Outline outline;

  /** Returns the root, or throws {@link BadRecordException}. */
  public int parse(byte[] document) {
    return parse(ByteBuffer.wrap(document), 0);
  }

  /**
   * Parses a document on the heap. If {@code known} is not zero, that many bytes are already known
   * to be an opening brace and one whole member, which the root object then lacks.
   */
  public int parse(ByteBuffer document, int known) {
    checkSize(document.remaining());
    int base = document.arrayOffset();
    outline =
        outlines.find(
            document.array(),
            base + document.position() + known,
            base + document.limit(),
            known > 0);
    if (outline != null) {
      text = outlines.text();
      entries = outline.tape();
    } else {
      text = ByteBuffers.toByteArray(document);
      entries = scanner.scan(text, known);
      outlines.learn(text, known, entries);
    }
    return ROOT;
  }

  /** Null if the document had to be scanned in full. */
  @Nullable Outline outline() {
    return outline;
  }

  @Override
  protected int resolve(int stored) {
    return requireNonNull(outline).position(stored);
  }

  /** What was found in one document is known for all that have its outline. */
  @Override
  public int find(MemberNames names, int object, int[] values) {
    Outline.LookUp known = outline == null ? null : outline.recall(names, object);
    if (known != null) {
      System.arraycopy(known.values(), 0, values, 0, values.length);
      return known.others();
    }
    int others = super.find(names, object, values);
    if (outline != null) {
      outline.remember(new Outline.LookUp(names, object, values.clone(), others));
    }
    return others;
  }

  @Override
  public byte[] utf8(int value) {
    if (entries[value] == (STRING | ESCAPED)) {
      return JsonEscapes.decode(text, start(value), end(value));
    }
    return Arrays.copyOfRange(text, start(value), end(value));
  }

  @Override
  public long toLong(int value) {
    int at = start(value);
    int end = end(value);
    boolean negative = text[at] == '-';
    if (negative) {
      at++;
    }
    if (end - at > 19 || (end - at == 19 && text[at] == '9')) {
      return Long.parseLong(text(value));
    }
    long sum = Swar.digits(text, at, end);
    return negative ? -sum : sum;
  }

  @Override
  public double toDouble(int value) {
    int at = start(value);
    int end = end(value);
    boolean negative = text[at] == '-';
    if (negative) {
      at++;
    }
    if (end - at > 15) {
      return Double.parseDouble(text(value));
    }
    // Up to 15 digits and their power of ten are both exact, so one division rounds correctly.
    long digits = 0;
    int scale = 0;
    for (; at < end; at++) {
      byte next = text[at];
      if (next == '.') {
        scale = end - at - 1;
      } else if (next > '9') {
        return Double.parseDouble(text(value));
      } else {
        digits = digits * 10 + (next - '0');
      }
    }
    double magnitude = (double) digits / POWERS_OF_TEN[scale];
    return negative ? -magnitude : magnitude;
  }
}
