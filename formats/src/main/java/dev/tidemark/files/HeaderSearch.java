package dev.tidemark.files;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the header among a grid's first rows. A file is unusable without its key, so the header is
 * the fullest row that names the key's columns; titles and comments above it need no other sign.
 */
final class HeaderSearch {
  private static final int SAMPLE_ROWS = 200;
  private static final int SAMPLE_CHARACTERS = 4 << 20;
  private static final int LONGEST_NAME = 1000;
  private static final Pattern COMMENT = Pattern.compile("\\s*(#|//|/\\*|\\*|--)");

  private final FileOptions options;
  private final List<RawRow> sample = new ArrayList<>();
  private @Nullable Refusal broken;
  private List<String> names = List.of();
  private int header = -1;
  private long score = -1;
  private boolean hasKey;
  private boolean headerIsComment;

  private HeaderSearch(FileOptions options) {
    this.options = options;
  }

  static HeaderSearch in(Grid grid, FileOptions options) throws IOException {
    HeaderSearch search = new HeaderSearch(options);
    try (RawRows rows = grid.open()) {
      long characters = 0;
      for (RawRow row = rows.next(); row != null; row = rows.next()) {
        if (row.usedWidth() > 0) {
          search.consider(row);
          characters += row.raw().length();
        }
        if (search.sample.size() == SAMPLE_ROWS || characters > SAMPLE_CHARACTERS) {
          break;
        }
      }
    } catch (Refusal e) {
      // Under a wrong separator quotes do not pair up. Under the right one, a full pass says so
      // again.
      search.broken = e;
    }
    return search;
  }

  private void consider(RawRow row) {
    sample.add(row);
    List<String> cells = new ArrayList<>();
    for (int i = 0; i < row.usedWidth(); i++) {
      if (row.trimmed(i).length() > LONGEST_NAME) {
        return;
      }
      cells.add(Names.clean(row.trimmed(i)));
    }
    boolean comment = COMMENT.matcher(row.raw()).lookingAt() && !cells.get(0).equals("#");
    if (comment
        && cells.get(0).startsWith("#")
        && Names.find(cells.get(0), options.key()) == null) {
      cells.set(0, Names.clean(cells.get(0).substring(1)));
    }
    List<String> key = options.keyInFile();
    long found = key.stream().filter(name -> Names.find(name, cells) != null).count();
    long filled = cells.stream().filter(name -> !name.isEmpty()).count();
    boolean allFound = found == key.size() && row.problem() == null;
    long rowScore = (found << 32) + (comment ? 0 : 1L << 16) + filled;
    // A row of data may hold the key's name as a value, and be wider than the header by mistake.
    boolean likeData =
        hasKey
            && (key.isEmpty()
                ? names.size() > 1
                : filled <= names.size() + 1 && cells.stream().anyMatch(NumberParser::isNumber));
    if (rowScore > score && !(likeData && !headerIsComment)) {
      headerIsComment = comment;
      score = rowScore;
      header = sample.size() - 1;
      names = cells;
      hasKey = allFound;
    }
  }

  boolean hasKey() {
    return hasKey;
  }

  boolean beats(HeaderSearch other) {
    return score > other.score;
  }

  /** Whether each name after the first has a space before it. */
  boolean isPadded() {
    if (header < 0 || names.size() < 2) {
      return false;
    }
    RawRow row = sample.get(header);
    return row.cells().subList(1, names.size()).stream()
        .allMatch(cell -> cell != null && cell.text().startsWith(" "));
  }

  /** Whether the header starts with a quote, as from a program that quotes all text. */
  boolean isQuoted() {
    return header >= 0 && sample.get(header).raw().startsWith("\"");
  }

  HeadedGrid table(Grid grid, List<String> notes) throws Refusal {
    if (broken != null && !hasKey) {
      throw broken;
    }
    if (header < 0) {
      throw new Refusal("it has no header row.");
    }
    RawRow row = sample.get(header);
    if (row.raw().indexOf(0) >= 0 && !hasKey) {
      throw new Refusal(
          "it is not CSV, JSON or xlsx. If it is text, name its encoding with --encoding.");
    }
    if (row.problem() != null) {
      throw new Refusal("its header on line " + row.line() + " is unreadable. " + row.problem());
    }
    if (!hasKey) {
      throw ColumnMatcher.noKey(options, names);
    }
    if (header > 0) {
      notes.add(
          "Took line "
              + row.line()
              + " as the header, and skipped "
              + header
              + (header == 1 ? " row" : " rows")
              + " above it.");
    }
    Map<Integer, Integer> widths = new HashMap<>();
    sample
        .subList(header, sample.size())
        .forEach(below -> widths.merge(below.cells().size(), 1, Integer::sum));
    int usual = row.cells().size();
    for (Map.Entry<Integer, Integer> width : widths.entrySet()) {
      usual =
          width.getValue() * 2 >= sample.size() - header && width.getValue() > 1
              ? width.getKey()
              : usual;
    }
    return new HeadedGrid(grid, row.line(), List.copyOf(names), row.cells().size(), usual);
  }
}
