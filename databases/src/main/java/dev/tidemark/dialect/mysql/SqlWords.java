package dev.tidemark.dialect.mysql;

import dev.tidemark.database.QualifiedName;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The words, names and signs of a statement, without its comments and the text of its strings. */
final class SqlWords {
  static final long ANSI_QUOTES = 1 << 2;
  static final long NO_BACKSLASH_ESCAPES = 1 << 20;

  /** What is in a comment with a {@code !} was run. The server blanks that sign if it was not. */
  private static final Pattern SKIPPED =
      Pattern.compile(
          "(?s)\\s++|/\\*M?!(?:\\d{5,6})?|\\*/|/\\*.*?\\*/|(?:#|--(?=[\\x00-\\x20]|$))[^\\n]*+");

  private static final Pattern BARE = Pattern.compile("[\\w$\\x{80}-\\x{10ffff}]++");

  /**
   * @param keyword in capitals; empty for what is quoted or follows a dot, and so is no keyword
   * @param name null for a sign or a string
   */
  private record Word(String keyword, @Nullable String name) {}

  private final List<Word> words = new ArrayList<>();
  private int next;

  SqlWords(String sql, long sqlMode) {
    Matcher skipped = SKIPPED.matcher(sql);
    Matcher bare = BARE.matcher(sql);
    for (int at = 0; at < sql.length(); ) {
      char first = sql.charAt(at);
      if (skipped.region(at, sql.length()).lookingAt()) {
        at = skipped.end();
      } else if (bare.region(at, sql.length()).lookingAt()) {
        boolean afterDot = keywordAt(words.size() - 1).equals(".");
        words.add(new Word(afterDot ? "" : bare.group().toUpperCase(Locale.ROOT), bare.group()));
        at = bare.end();
      } else if (first == '`' || first == '"' || first == '\'') {
        at = quoted(sql, at, sqlMode);
      } else {
        words.add(new Word(String.valueOf(first), null));
        at++;
      }
    }
  }

  /** Returns where it ends. */
  private int quoted(String sql, int start, long sqlMode) {
    String quote = sql.substring(start, start + 1);
    boolean isName = quote.equals("`") || (quote.equals("\"") && (sqlMode & ANSI_QUOTES) != 0);
    boolean escapes = !isName && (sqlMode & NO_BACKSLASH_ESCAPES) == 0;
    int at = start + 1;
    while (at < sql.length() && (!sql.startsWith(quote, at) || sql.startsWith(quote, at + 1))) {
      at += sql.startsWith(quote, at) || (escapes && sql.charAt(at) == '\\') ? 2 : 1;
    }
    words.add(
        new Word(
            "",
            isName
                ? sql.substring(start + 1, Math.min(at, sql.length())).replace(quote + quote, quote)
                : null));
    return at + 1;
  }

  boolean isAtEnd() {
    return next >= words.size();
  }

  /** Moves on by one, and returns what that was if it can be a keyword or is a sign. */
  String take() {
    return keywordAt(next++);
  }

  /** Moves past these keywords, if they come next. */
  boolean skip(String... keywords) {
    for (int i = 0; i < keywords.length; i++) {
      if (!keywordAt(next + i).equals(keywords[i])) {
        return false;
      }
    }
    next += keywords.length;
    return true;
  }

  /** Moves past the next such keyword, or to the end. */
  boolean skipThrough(String keyword) {
    while (!isAtEnd()) {
      if (take().equals(keyword)) {
        return true;
      }
    }
    return false;
  }

  /** Null if no name comes next. */
  @Nullable String takeName() {
    String name = isAtEnd() ? null : words.get(next).name();
    next += name == null ? 0 : 1;
    return name;
  }

  /** Null if no name comes next. */
  @Nullable QualifiedName takeTable(String defaultSchema) {
    String first = takeName();
    if (!skip(".")) {
      return first == null ? null : new QualifiedName(defaultSchema, first);
    }
    String second = takeName();
    return second == null ? null : new QualifiedName(first == null ? defaultSchema : first, second);
  }

  /** The keywords and signs that are left and outside any brackets, with spaces between them. */
  String outline() {
    StringBuilder outline = new StringBuilder();
    for (int at = next, depth = 0; at < words.size(); at++) {
      String keyword = keywordAt(at);
      depth += keyword.equals("(") ? 1 : 0;
      outline.append(depth > 0 ? "" : (keyword.isEmpty() ? "?" : keyword) + " ");
      depth -= keyword.equals(")") ? 1 : 0;
    }
    return outline.toString();
  }

  private String keywordAt(int index) {
    return index >= 0 && index < words.size() ? words.get(index).keyword() : "";
  }
}
