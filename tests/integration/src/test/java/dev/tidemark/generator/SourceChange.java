package dev.tidemark.generator;

import static java.util.Objects.requireNonNull;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An insert, an update or a delete, by which of its rows it has. A truncate has neither.
 *
 * @param unchanged the columns that an update leaves alone
 */
record SourceChange(
    ModelTable table,
    @Nullable ModelRow before,
    @Nullable ModelRow after,
    Set<ModelColumn> unchanged) {
  boolean truncates() {
    return before == null && after == null;
  }

  boolean changesKey() {
    return before != null && after != null && !before.get(table.key).equals(after.get(table.key));
  }

  /** The row by which its key is known: the new one, if there is one. */
  ModelRow row() {
    return requireNonNull(after == null ? before : after);
  }

  @Override
  public String toString() {
    if (truncates()) {
      return "truncate " + table.name;
    }
    return before == null
        ? "insert " + table.name + " " + after
        : (after == null ? "delete " : "update ")
            + table.name
            + " "
            + before.get(table.key)
            + (after == null ? "" : " to " + after);
  }
}
