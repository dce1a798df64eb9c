package dev.tidemark.alter;

import dev.tidemark.change.ColumnType;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What {@code alter} is asked to do. Renames come first, so the rest uses the new names.
 *
 * @param fills by column, the value for the rows that have null in it
 * @param key empty to keep it
 * @param partitionBy null to keep it
 * @param nullMisfits whether a value that its new type cannot hold becomes null
 * @param rules table properties that change no column
 */
public record Alteration(
    Map<String, String> renames,
    Map<String, ColumnType> retypes,
    List<String> drops,
    List<String> excludes,
    List<String> hashes,
    Map<String, String> fills,
    List<String> key,
    @Nullable List<String> partitionBy,
    boolean nullMisfits,
    Map<String, String> rules) {
  public boolean changesColumns() {
    return needsTable() || !excludes.isEmpty() || !hashes.isEmpty();
  }

  /** A rule for a private column can also wait for a table that does not exist yet. */
  boolean needsTable() {
    return !(renames.isEmpty()
        && retypes.isEmpty()
        && drops.isEmpty()
        && fills.isEmpty()
        && partitionBy == null);
  }
}
