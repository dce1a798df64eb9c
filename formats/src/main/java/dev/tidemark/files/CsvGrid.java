package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A file of separated values.
 *
 * @param padded whether a space follows each separator
 * @param quotesAll whether empty quotes are a mere empty cell, rather than empty text
 */
record CsvGrid(Text text, char separator, boolean padded, boolean quotesAll) implements Grid {
  private static final String SEPARATORS = ",;\t|";
  private static final Pattern SEPARATOR_LINE =
      Pattern.compile("\"?sep=([^\"\\r\\n])", Pattern.CASE_INSENSITIVE);

  /** Takes the separator under which the header has the key, and then the most columns. */
  static HeadedGrid find(Text text, FileOptions options, List<String> notes) throws IOException {
    HeaderSearch best = null;
    char chosen = ',';
    for (char separator : separators(text).toCharArray()) {
      HeaderSearch search = HeaderSearch.in(new CsvGrid(text, separator, false, true), options);
      if (best == null || search.beats(best)) {
        best = search;
        chosen = separator;
      }
    }
    HeaderSearch search = Objects.requireNonNull(best);
    return search.table(new CsvGrid(text, chosen, search.isPadded(), search.isQuoted()), notes);
  }

  private static String separators(Text text) throws IOException {
    try (InputStream in = text.utf8()) {
      Matcher line = SEPARATOR_LINE.matcher(new String(in.readNBytes(8), UTF_8));
      return line.lookingAt() ? line.group(1) : SEPARATORS;
    }
  }

  @Override
  public RawRows open() throws IOException {
    return new CsvReader(text.reader(), separator, padded, quotesAll);
  }

  @Override
  public RowSource.Dialect dialect() {
    return separator == ';' ? RowSource.Dialect.SEMICOLON : RowSource.Dialect.POINT;
  }

  @Override
  public boolean writesEmptyCells() {
    return true;
  }
}
