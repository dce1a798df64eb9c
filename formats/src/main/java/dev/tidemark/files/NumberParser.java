package dev.tidemark.files;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Numbers as people write them. */
final class NumberParser {
  private static final int LONGEST = 400;
  private static final Pattern WITH_POINT = spelling("\\.", ",");
  private static final Pattern WITH_COMMA = spelling(",", ".");
  private static final Pattern NOT_DIGITS = Pattern.compile("\\D");

  /** How much a spelling says that its column holds numbers. */
  enum Look {
    ORDINARY,
    /** Brackets, a trailing minus or the like: a number only beside ordinary ones. */
    UNUSUAL,
    /** A leading zero or plus, which a number would lose. */
    IDENTIFIER
  }

  /** A number that was read, spelled as in JSON. */
  record Parsed(String json, boolean integer, Look look) {}

  private NumberParser() {}

  private static Pattern spelling(String mark, String group) {
    String grouped =
        "[1-9]\\d{0,2}(?<group>["
            + group
            + " '])(?:\\d{3}(?:\\k<group>\\d{3})*|(?:\\d{2},)+\\d{3})";
    return Pattern.compile(
        "(?<sign>[-+]?)(?<whole>\\d*|"
            + grouped
            + ")(?:"
            + mark
            + "(?<fraction>\\d+))?(?<exponent>[eE][-+]?\\d{1,3})?");
  }

  static boolean isNumber(String text) {
    return parse(text, false) != null || parse(text, true) != null;
  }

  /** The JSON spelling of a floating-point value that is not a number, or null. */
  static @Nullable String notFinite(String text) {
    if (text.length() > 9) {
      return null;
    }
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "nan" -> "NaN";
      case "inf", "+inf", "infinity", "+infinity" -> "Infinity";
      case "-inf", "-infinity" -> "-Infinity";
      default -> null;
    };
  }

  /** Reads trimmed text. Returns null if it is not a number under that decimal mark. */
  static @Nullable Parsed parse(String text, boolean decimalComma) {
    if (text.isEmpty() || text.length() > LONGEST) {
      return null;
    }
    int start = text.charAt(0) == '-' ? 1 : 0;
    int end = digitsEnd(text, start);
    if (end > start && (text.charAt(start) != '0' || end == start + 1)) {
      if (end == text.length()) {
        return new Parsed(text, true, Look.ORDINARY);
      }
      if (!decimalComma
          && text.charAt(end) == '.'
          && end + 1 < text.length()
          && digitsEnd(text, end + 1) == text.length()) {
        return new Parsed(text, false, Look.ORDINARY);
      }
    }
    return parseDressed(text, decimalComma);
  }

  private static int digitsEnd(String text, int from) {
    int end = from;
    while (end < text.length() && text.charAt(end) >= '0' && text.charAt(end) <= '9') {
      end++;
    }
    return end;
  }

  private static @Nullable Parsed parseDressed(String typed, boolean decimalComma) {
    String text = toAscii(typed);
    if (text == null) {
      return null;
    }
    boolean brackets = text.startsWith("(") && text.endsWith(")");
    boolean negated = brackets || text.endsWith("-");
    String bare = negated ? text.substring(brackets ? 1 : 0, text.length() - 1) : text;
    Matcher parts = (decimalComma ? WITH_COMMA : WITH_POINT).matcher(bare);
    if (!parts.matches()) {
      return null;
    }
    String sign = parts.group("sign");
    String whole = NOT_DIGITS.matcher(parts.group("whole")).replaceAll("");
    String fraction = parts.group("fraction");
    String exponent = parts.group("exponent");
    if ((whole.isEmpty() && fraction == null) || (negated && !sign.isEmpty())) {
      return null;
    }
    Look look = Look.ORDINARY;
    if ((sign.equals("+") && fraction == null) || (whole.length() > 1 && whole.startsWith("0"))) {
      look = Look.IDENTIFIER;
    } else if (negated
        || (fraction == null
            && (typed.contains(" ")
                || (exponent != null && Character.isDigit(exponent.charAt(1)))))) {
      look = Look.UNUSUAL;
    }
    String json =
        (negated || sign.equals("-") ? "-" : "")
            + (whole.isEmpty() ? "0" : whole.replaceFirst("^0+(?=\\d)", ""))
            + (fraction == null ? "" : "." + fraction)
            + (exponent == null ? "" : exponent);
    return new Parsed(json, fraction == null && exponent == null, look);
  }

  /** Maps typographic and full-width signs. Returns null at a sign that no number has. */
  private static @Nullable String toAscii(String text) {
    char[] out = new char[text.length()];
    for (int i = 0; i < out.length; i++) {
      char c = text.charAt(i);
      if (c >= 0xff01 && c <= 0xff5e) {
        c = (char) (c - 0xff01 + '!');
      } else if (c == '−' || c == '–') {
        c = '-';
      } else if (c == '’') {
        c = '\'';
      } else if (c > 0x7f && Character.isSpaceChar(c)) {
        c = ' ';
      }
      if ((c < '0' || c > '9') && "+-.,' ()eE".indexOf(c) < 0) {
        return null;
      }
      out[i] = c;
    }
    return new String(out);
  }

  /** Whether a double gives back every digit of the number. */
  static boolean fitsDouble(BigDecimal number) {
    double value = number.doubleValue();
    if (!Double.isFinite(value)) {
      return false;
    }
    MathContext digits =
        new MathContext(number.stripTrailingZeros().precision(), RoundingMode.HALF_EVEN);
    return new BigDecimal(value).round(digits).compareTo(number) == 0
        || new BigDecimal(NumberOutput.toString(value, true)).compareTo(number) == 0;
  }
}
