package dev.tidemark.common;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.IntStream;

/** Finds the valid name that a mistyped one most likely stands for. */
public final class Nearest {
  private Nearest() {}

  /**
   * A sentence, with a space before it, that suggests a name; empty if there is none to suggest.
   */
  public static String hint(String typed, Collection<String> valid) {
    String lower = typed.toLowerCase(Locale.ROOT);
    return valid.stream()
        .sorted()
        .min(Comparator.comparingInt(name -> cost(lower, name.toLowerCase(Locale.ROOT))))
        .map(name -> " Did you mean " + name + "?")
        .orElse("");
  }

  private static int cost(String typed, String name) {
    int edits = distance(typed, name);
    return name.startsWith(typed) || typed.startsWith(name) ? Math.min(edits, 2) : edits;
  }

  private static int distance(String a, String b) {
    int[] row = IntStream.rangeClosed(0, b.length()).toArray();
    for (int i = 1; i <= a.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 1; j <= b.length(); j++) {
        int replace = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[b.length()];
  }
}
