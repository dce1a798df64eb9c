package dev.tidemark.database;

import java.util.Iterator;
import java.util.function.Predicate;

/** Some tables as they were at one position of the log. */
public interface SourceSnapshot extends AutoCloseable {
  /** It has every transaction before this position. */
  long position();

  /** As {@link ChangeLog#offset}. */
  String offset();

  /**
   * The table's rows may hold some of the changes up to here too, so they are a state that the
   * source had only once the log has been applied that far.
   */
  default long wholeFrom(DatabaseTable table) {
    return position();
  }

  /**
   * Passes on each row, for as long as {@code rows} returns true. What is wrong with this table
   * alone is a {@code TidemarkException}, after which the others can still be read.
   *
   * @return false, with no row passed on, if a statement since the snapshot opened keeps it from
   *     showing the table, which then needs a newer one
   */
  boolean read(DatabaseTable table, Predicate<SourceRow> rows);

  /**
   * As {@link #read}, for the rows that have these keys. A key may have none.
   *
   * @param keys as {@link SourceRow#spell} has given them for the primary key, each once
   */
  default boolean read(DatabaseTable table, Iterator<byte[]> keys, Predicate<SourceRow> rows) {
    throw new UnsupportedOperationException("This database logs every value");
  }

  @Override
  void close();
}
