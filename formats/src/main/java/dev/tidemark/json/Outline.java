package dev.tidemark.json;

import dev.tidemark.event.MemberNames;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A valid document with its scalar values taken out. Another document that has the same text around
 * valid scalars is valid too and has the same members in the same places, so only its scalars need
 * scanning, and a member that was looked up once is known for all.
 */
final class Outline {
  private static final int LOOK_UPS = 16;

  private final boolean afterMember;
  private final int[] tape;

  /** The tape's scalars in order. A stretch of fixed text lies before each, and after the last. */
  private final int[] scalars;

  private final int[] stretchLengths;
  private final long[] stretchWords;
  private final int[] stretchStarts;

  /** For each start or end of a name or a container, its stretch and its place in it. */
  private final int[] places;

  private final List<LookUp> lookUps = new ArrayList<>();

  /** What {@link JsonTape#find} gave for one object. */
  @SuppressWarnings("ArrayRecordComponent")
  record LookUp(MemberNames names, int object, int[] values, int others) {}

  /** Takes the outline of {@code text} after its first {@code known} bytes. */
  Outline(byte[] text, int known, int[] scanned) {
    afterMember = known > 0;
    tape = Arrays.copyOf(scanned, scanned[JsonTape.ROOT + 3]);
    IntStream.Builder found = IntStream.builder();
    findScalars(JsonTape.ROOT, found);
    scalars = found.build().toArray();
    stretchStarts = new int[scalars.length + 1];
    stretchLengths = new int[scalars.length + 1];
    LongStream.Builder words = LongStream.builder();
    for (int i = 0; i <= scalars.length; i++) {
      int from = i == 0 ? known : tape[scalars[i - 1] + 2] + quoteWidth(scalars[i - 1]);
      int to = i == scalars.length ? text.length : tape[scalars[i] + 1] - quoteWidth(scalars[i]);
      stretchStarts[i] = from;
      stretchLengths[i] = to - from;
      for (int at = from; at <= to; at += Long.BYTES) {
        words.add(to - at < Long.BYTES ? lowBytes(Swar.at(text, at), to - at) : Swar.at(text, at));
      }
    }
    stretchWords = words.build().toArray();
    places = new int[tape.length];
    for (int value = JsonTape.ROOT; value < tape.length; value += JsonTape.WIDTH) {
      if (Arrays.binarySearch(scalars, value) < 0) {
        makeRelative(value + 1, value, known);
        makeRelative(value + 2, value + 2, known);
      }
    }
  }

  private void findScalars(int value, IntStream.Builder found) {
    boolean object = tape[value] == JsonTape.OBJECT;
    if (!object && tape[value] != JsonTape.ARRAY) {
      found.add(value);
    }
    for (int child = value + JsonTape.WIDTH; child < tape[value + 3]; child = tape[child + 3]) {
      child += object ? JsonTape.WIDTH : 0;
      findScalars(child, found);
    }
  }

  private int quoteWidth(int scalar) {
    return tape[scalar] >= JsonTape.STRING ? 1 : 0;
  }

  private void makeRelative(int cell, int place, int known) {
    int position = Math.max(known, tape[cell]);
    int found = Arrays.binarySearch(stretchStarts, position);
    int stretch = found >= 0 ? found : -found - 2;
    places[place] = stretch;
    places[place + 1] = position - stretchStarts[stretch];
    tape[cell] = ~place;
  }

  private static long lowBytes(long word, int count) {
    return word & ((1L << (8 * count)) - 1);
  }

  /**
   * Whether the document has this outline. If so, {@link #tape} now describes it.
   *
   * @param text the document, and then a zero, at which every scan and comparison stops
   */
  boolean fits(byte[] text, int length, boolean isAfterMember, ScalarScanner scanner) {
    if (isAfterMember != afterMember) {
      return false;
    }
    int word = 0;
    for (int i = 0, at = 0; ; i++) {
      stretchStarts[i] = at;
      int left = stretchLengths[i];
      for (; left >= Long.BYTES; left -= Long.BYTES, at += Long.BYTES) {
        if (Swar.at(text, at) != stretchWords[word++]) {
          return false;
        }
      }
      if (lowBytes(Swar.at(text, at), left) != stretchWords[word++]) {
        return false;
      }
      at += left;
      if (i == scalars.length) {
        return at == length;
      }
      if (text[at] == '{' || text[at] == '[') {
        return false;
      }
      int to = scanner.scan(text, at);
      int value = scalars[i];
      tape[value] = scanner.kind();
      tape[value + 1] = at + scanner.quoteWidth();
      tape[value + 2] = to - scanner.quoteWidth();
      at = to;
    }
  }

  /** Where this holds a negative position, {@link #position} gives the real one. */
  int[] tape() {
    return tape;
  }

  int position(int relative) {
    return stretchStarts[places[~relative]] + places[~relative + 1];
  }

  @Nullable LookUp recall(MemberNames names, int object) {
    for (int i = 0; i < lookUps.size(); i++) {
      LookUp known = lookUps.get(i);
      if (known.names() == names && known.object() == object) {
        return known;
      }
    }
    return null;
  }

  void remember(LookUp lookUp) {
    if (lookUps.size() == LOOK_UPS) {
      lookUps.clear();
    }
    lookUps.add(lookUp);
  }
}
