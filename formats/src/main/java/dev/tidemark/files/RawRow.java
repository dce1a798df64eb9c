package dev.tidemark.files;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A plain row as read.
 *
 * @param cells by column; one that is null or past the end is absent from a JSON row
 * @param raw the row's text, for the rejects table
 */
record RawRow(long line, List<@Nullable Cell> cells, String raw, @Nullable String problem) {
  @Nullable Cell cell(int column) {
    return column >= 0 && column < cells.size() ? cells.get(column) : null;
  }

  String trimmed(int column) {
    Cell cell = cell(column);
    return cell == null ? "" : cell.trimmed();
  }

  /** The number of cells up to the last that holds something. */
  int usedWidth() {
    int width = cells.size();
    while (width > 0 && trimmed(width - 1).isEmpty()) {
      width--;
    }
    return width;
  }

  RawRow withProblem(String reason) {
    return new RawRow(line, cells, raw, reason);
  }
}
