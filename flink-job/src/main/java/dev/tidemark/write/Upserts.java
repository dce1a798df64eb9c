package dev.tidemark.write;

import dev.tidemark.commit.TableWrites;
import dev.tidemark.merge.Write;
import java.util.List;
import org.apache.iceberg.Table;

/**
 * One task's writes to one table, with one of the two ways to remove the rows that they replace.
 */
interface Upserts extends AutoCloseable {
  BatchWriter files();

  /**
   * Of the writes of one key, any may be the one that stays. {@code table} is a handle of the
   * caller's own on the table as it is now.
   */
  void write(Table table, List<Write> writes);

  /** Closes the open files, and returns what is to be committed with this checkpoint. */
  TableWrites take(long checkpoint, boolean truncated);

  @Override
  default void close() {
    files().close();
  }
}
