package dev.tidemark.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The members of interest, which {@link ValueTape#find} finds in one pass and in any order. */
public final class MemberNames {
  private static final int[] NONE = {};

  private final byte[][] names;
  private final int[][] byLength;

  public MemberNames(List<String> wanted) {
    names = wanted.stream().map(name -> name.getBytes(UTF_8)).toArray(byte[][]::new);
    byLength = new int[Arrays.stream(names).mapToInt(name -> name.length).max().orElse(0) + 1][];
    Arrays.setAll(
        byLength,
        length ->
            IntStream.range(0, names.length).filter(i -> names[i].length == length).toArray());
  }

  /** The index of the member name at {@code name}, or -1. {@code guess} is tried first. */
  public int indexOf(ValueTape tape, int name, int guess) {
    if (guess < names.length && tape.is(name, names[guess])) {
      return guess;
    }
    int length = tape.isPlainString(name) ? tape.length(name) : tape.utf8(name).length;
    for (int candidate : length < byLength.length ? byLength[length] : NONE) {
      if (tape.is(name, names[candidate])) {
        return candidate;
      }
    }
    return -1;
  }
}
