package dev.tidemark.files;

import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The rows below a grid's header. Empty cells past the last named column are harmless only where
 * the header or most rows have them too; elsewhere they betray a separator inside a value.
 */
record HeadedGrid(Grid grid, long headerLine, List<String> names, int headerWidth, int usualWidth)
    implements RowSource {
  private static final Pattern TOTAL =
      Pattern.compile("(grand )?totals?:?|sum:?", Pattern.CASE_INSENSITIVE);

  @Override
  public Dialect dialect() {
    return grid.dialect();
  }

  @Override
  public RawRows open() throws IOException {
    return new Body(this, grid.open());
  }

  private boolean isFiller(RawRow row) {
    int used = row.usedWidth();
    if (row.line() <= headerLine || (used == 0 && row.problem() == null)) {
      return true;
    }
    if (used == 1 && row.trimmed(0).equals("```")) {
      return true;
    }
    // Files that were joined repeat their header.
    boolean repeatsHeader = used == names.size() && used > 1;
    for (int i = 0; repeatsHeader && i < used; i++) {
      repeatsHeader = row.trimmed(i).equals(names.get(i));
    }
    return repeatsHeader;
  }

  private RawRow fit(RawRow row) throws Refusal {
    int width = row.cells().size();
    boolean ragged =
        row.usedWidth() > names.size()
            || (grid.writesEmptyCells()
                && width != names.size()
                && (width < names.size() || (width != headerWidth && width != usualWidth)));
    if (ragged && grid.writesEmptyCells() && row.raw().lines().skip(1).findAny().isPresent()) {
      throw CsvReader.unclosedQuote(row.line());
    }
    if (ragged && row.problem() == null) {
      return row.withProblem(
          "The row has " + width + " cells, but the header names " + names.size() + ".");
    }
    while (row.cells().size() < names.size()) {
      row.cells().add(Cell.NULL);
    }
    return row;
  }

  /** A label and sums, with a gap or in a column of numbers. */
  private boolean isTotal(RawRow row, RawRow above) {
    int label = -1;
    boolean gap = false;
    for (int i = 0; i < names.size(); i++) {
      String text = row.trimmed(i);
      if (text.isEmpty()) {
        gap = true;
      } else if (label < 0 && TOTAL.matcher(text).matches()) {
        label = i;
      } else if (label < 0 || !NumberParser.isNumber(text)) {
        return false;
      }
    }
    return label >= 0 && (gap || NumberParser.isNumber(above.trimmed(label)));
  }

  /** Reads one row ahead, to know the last. */
  private static final class Body implements RawRows {
    private final HeadedGrid table;
    private final RawRows rows;
    private @Nullable RawRow ahead;
    private @Nullable RawRow above;

    Body(HeadedGrid table, RawRows rows) {
      this.table = table;
      this.rows = rows;
    }

    @Override
    public @Nullable RawRow next() throws IOException {
      RawRow row = above == null ? read() : ahead;
      if (row == null) {
        return null;
      }
      ahead = read();
      boolean total = ahead == null && above != null && table.isTotal(row, above);
      above = row;
      return total
          ? row.withProblem(
              "The last row looks like a total, not like data. Delete it from the file.")
          : row;
    }

    private @Nullable RawRow read() throws IOException {
      RawRow row = rows.next();
      while (row != null && table.isFiller(row)) {
        row = rows.next();
      }
      return row == null ? null : table.fit(row);
    }

    @Override
    public void close() throws IOException {
      rows.close();
    }
  }
}
