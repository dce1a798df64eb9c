package dev.tidemark.print;

import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jline.utils.WCWidth;

/** Prints cells in aligned columns. No cell can move the cursor or recolour the terminal. */
public final class TextTable {
  private TextTable() {}

  /**
   * Reads {@code rows} twice.
   *
   * @param numeric the positions of the columns that are aligned to the right
   */
  public static void print(
      List<String> header, Set<Integer> numeric, Iterable<List<String>> rows, PrintWriter out) {
    int[] widths = new int[header.size()];
    measure(header, widths);
    rows.forEach(row -> measure(row, widths));
    line(header, numeric, widths, out);
    StringBuilder rule = new StringBuilder();
    for (int width : widths) {
      rule.append("-".repeat(width)).append("  ");
    }
    out.println(rule.toString().stripTrailing());
    rows.forEach(row -> line(row, numeric, widths, out));
  }

  /** Spells out control characters, line separators and changes of writing direction. */
  public static String escape(String text) {
    StringBuilder safe = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      switch (c) {
        case '\n' -> safe.append("\\n");
        case '\r' -> safe.append("\\r");
        case '\t' -> safe.append("\\t");
        default -> {
          if (Character.isISOControl(c)
              || (c >= 0x2028 && c <= 0x202e)
              || (c >= 0x2066 && c <= 0x2069)) {
            safe.append(String.format(Locale.ROOT, "\\u%04x", (int) c));
          } else {
            safe.append(c);
          }
        }
      }
    }
    return safe.toString();
  }

  /** The text, ending in three dots if it had more than {@code characters}. */
  public static String shorten(String text, int characters) {
    return text.codePointCount(0, text.length()) <= characters
        ? text
        : text.substring(0, text.offsetByCodePoints(0, characters - 3)) + "...";
  }

  private static void measure(List<String> row, int[] widths) {
    for (int i = 0; i < widths.length; i++) {
      widths[i] = Math.max(widths[i], width(escape(row.get(i))));
    }
  }

  private static void line(List<String> row, Set<Integer> numeric, int[] widths, PrintWriter out) {
    StringBuilder line = new StringBuilder();
    for (int i = 0; i < widths.length; i++) {
      String cell = escape(row.get(i));
      String padding = " ".repeat(widths[i] - width(cell));
      line.append(numeric.contains(i) ? padding + cell : cell + padding).append("  ");
    }
    out.println(line.toString().stripTrailing());
  }

  private static int width(String text) {
    return text.codePoints().map(WCWidth::wcwidth).sum();
  }
}
