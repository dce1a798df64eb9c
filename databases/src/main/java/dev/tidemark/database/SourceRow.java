package dev.tidemark.database;

import dev.tidemark.event.TypedTape;
import java.util.List;

/** A row as the database has sent it. It is valid only during the call that it is given to. */
public interface SourceRow {
  /** The very same list for as long as the table's columns stay the same. */
  List<SourceColumn> columns();

  /** False for a column that the log leaves out of an old row. */
  default boolean has(int column) {
    return true;
  }

  /**
   * Writes the column's one value, as {@code JsonConverter} would spell it under its schema. Hashed
   * and text columns store that spelling, so it must never change. It can be asked for twice.
   *
   * <p>A large value that an update has left alone is {@link TypedTape#writeUnchanged}. A value
   * that the schema cannot hold exactly, or of which it cannot hold a part, is {@link
   * TypedTape#writeUnfit} as a whole.
   */
  void write(int column, TypedTape tape);

  /**
   * These columns' values, in a form by which a snapshot finds the row again. It is asked only of a
   * row with a value that is unchanged.
   */
  default byte[] spell(List<String> key) {
    throw new UnsupportedOperationException("This database logs every value");
  }
}
