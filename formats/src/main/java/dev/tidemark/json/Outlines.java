package dev.tidemark.json;

import dev.tidemark.common.BadRecordException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The outlines of a stream's recent documents. A stream whose documents keep changing their shape
 * would only pay for the attempts, so after many misses none is made for a while.
 */
final class Outlines {
  private static final int MOST = 6;
  private static final int LONGEST_TEXT = 64 << 10;
  private static final int MISS_COST = 8;
  private static final int FULL_CREDIT = 2 * MOST * MISS_COST;
  private static final int PAUSE = 2_000;

  private final ScalarScanner scanner = new ScalarScanner();
  private final List<Outline> known = new ArrayList<>();
  private byte[] text = new byte[0];
  private int credit = FULL_CREDIT;
  private boolean missed;

  /** The outline that the document fits, with positions in {@link #text}. */
  @Nullable Outline find(byte[] bytes, int from, int to, boolean afterMember) {
    int length = to - from;
    missed = false;
    if (credit < 0) {
      credit = credit == -1 ? FULL_CREDIT : credit + 1;
      return null;
    }
    if (length > LONGEST_TEXT) {
      return null;
    }
    if (text.length < length + Long.BYTES) {
      text = new byte[2 * (length + Long.BYTES)];
    }
    System.arraycopy(bytes, from, text, 0, length);
    text[length] = 0;
    for (int i = 0; i < known.size(); i++) {
      if (fits(known.get(i), length, afterMember)) {
        credit = Math.min(FULL_CREDIT, credit + 1);
        return known.get(i);
      }
    }
    credit = credit < MISS_COST ? -PAUSE : credit - MISS_COST;
    missed = true;
    return null;
  }

  private boolean fits(Outline outline, int length, boolean afterMember) {
    try {
      return outline.fits(text, length, afterMember, scanner);
    } catch (BadRecordException e) {
      // The full scan decides whether the document is invalid, and says where.
      return false;
    }
  }

  byte[] text() {
    return text;
  }

  /** Takes note of the valid document that {@link #find} last found no outline for. */
  void learn(byte[] document, int skipped, int[] tape) {
    if (missed) {
      if (known.size() == MOST) {
        known.remove(MOST - 1);
      }
      known.add(0, new Outline(document, skipped, tape));
    }
  }
}
