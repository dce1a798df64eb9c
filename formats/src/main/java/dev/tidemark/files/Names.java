package dev.tidemark.files;

import java.text.Normalizer;
import java.util.Collection;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Column names as people write them. */
final class Names {
  private static final Pattern SPACES = Pattern.compile("[\\h\\v]+");
  private static final Pattern IGNORED = Pattern.compile("[ _]");
  private static final Pattern WORD_BREAK = Pattern.compile("(?<=\\p{Ll})(?=\\p{Lu})|[^\\p{L}]+");
  private static final Pattern CODE =
      Pattern.compile(
          "(.* )?(no|nr|number|sku|zip|tel|fax|mobile|ean|upc|gtin|isbn|iban|ssn|pin|plz)|.*(code|phone)|.*(invoice|order|account|serial|part|customer|item|phone|card)"
              + " ?(no|num|number)");
  private static final Pattern COUNTER =
      Pattern.compile("(.* )?(line|row|seq|sequence|page|version) ?(no|nr|number)|no|nr|number");

  private static final Pattern DATE =
      Pattern.compile(
          "(.* )?(date|datetime|timestamp|dob)|date of .*|.*ed (at|on)|(invoice|order|birth)date");

  private Names() {}

  static String trim(String text) {
    int start = 0;
    int end = text.length();
    while (start < end && isSpace(text.charAt(start))) {
      start++;
    }
    while (end > start && isSpace(text.charAt(end - 1))) {
      end--;
    }
    return text.substring(start, end);
  }

  private static boolean isSpace(char c) {
    return c <= ' ' || (c >= 0xa0 && (Character.isSpaceChar(c) || c == 0xfeff || c == 0x200b));
  }

  /** The name to store for a header cell. */
  static String clean(String name) {
    return Normalizer.normalize(SPACES.matcher(trim(name)).replaceAll(" "), Normalizer.Form.NFC);
  }

  static String fold(String name) {
    return IGNORED.matcher(clean(name)).replaceAll("").toLowerCase(Locale.ROOT);
  }

  /** Whether two names differ at most in case, spaces and underscores. */
  static boolean alike(String one, String other) {
    return one.equals(other) || fold(one).equals(fold(other));
  }

  /** The candidate that equals the name, else the first that is alike. */
  static @Nullable String find(String name, Collection<String> candidates) {
    if (candidates.contains(name)) {
      return name;
    }
    String folded = fold(name);
    return candidates.stream().filter(other -> fold(other).equals(folded)).findFirst().orElse(null);
  }

  /** Whether digits in a column of this name are a label rather than an amount or a position. */
  static boolean saysCode(String name) {
    String words = words(name);
    return CODE.matcher(words).matches() && !COUNTER.matcher(words).matches();
  }

  static boolean saysDate(String name) {
    return DATE.matcher(words(name)).matches();
  }

  private static String words(String name) {
    return String.join(" ", WORD_BREAK.splitAsStream(name).toList())
        .strip()
        .toLowerCase(Locale.ROOT);
  }
}
