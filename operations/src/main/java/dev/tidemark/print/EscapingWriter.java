package dev.tidemark.print;

import java.io.FilterWriter;
import java.io.IOException;
import java.io.Writer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Keeps control characters from a terminal, where they could move the cursor or hide text. */
public final class EscapingWriter extends FilterWriter {
  private static final Pattern WITHIN_A_LINE = Pattern.compile("[^\\t\\r\\n]++|\\r(?!\\n)");

  public EscapingWriter(Writer out) {
    super(out);
  }

  /** As {@link TextTable#escape}, but line ends and tabs stay. */
  public static String escapeLines(String text) {
    return WITHIN_A_LINE
        .matcher(text)
        .replaceAll(run -> Matcher.quoteReplacement(TextTable.escape(run.group())));
  }

  @Override
  public void write(int character) throws IOException {
    write(String.valueOf((char) character));
  }

  @Override
  public void write(char[] text, int offset, int length) throws IOException {
    write(new String(text, offset, length));
  }

  @Override
  public void write(String text, int offset, int length) throws IOException {
    out.write(escapeLines(text.substring(offset, offset + length)));
  }
}
