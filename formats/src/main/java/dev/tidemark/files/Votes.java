package dev.tidemark.files;

import org.jspecify.annotations.Nullable;

/** What a column's values say about two ways to read them, such as day or month first. */
final class Votes {
  private long onlyFirst;
  private long onlySecond;
  private String firstExample = "";
  private String secondExample = "";
  private @Nullable String openExample;

  /** Counts a value by its two readings, each null if it is impossible. */
  void add(@Nullable Object first, @Nullable Object second, long line, String text) {
    if (first != null && second != null) {
      if (openExample == null && !first.equals(second)) {
        openExample = example(line, text);
      }
    } else if (first != null && onlyFirst++ == 0) {
      firstExample = example(line, text);
    } else if (second != null && onlySecond++ == 0) {
      secondExample = example(line, text);
    }
  }

  private static String example(long line, String text) {
    return Refusal.quote(text) + " on line " + line;
  }

  boolean forFirst() {
    return onlyFirst > 0;
  }

  boolean forSecond() {
    return onlySecond > 0;
  }

  boolean isSplit() {
    return forFirst() && forSecond();
  }

  String splitExamples() {
    return firstExample + " and " + secondExample;
  }

  /** The first value that both readings allow, with different results. */
  @Nullable String openExample() {
    return openExample;
  }
}
