package dev.tidemark.sink;

import dev.tidemark.table.ForwardingOperations;
import dev.tidemark.table.WriteMark;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;

/**
 * Lets a commit through only onto the rows that it was worked out from, also when it is retried.
 */
final class GuardedOperations extends ForwardingOperations {
  private final String name;
  private final String expectedMark;

  GuardedOperations(TableOperations table, String name, String expectedMark) {
    super(table);
    this.name = name;
    this.expectedMark = expectedMark;
  }

  static void check(String name, String expectedMark, String mark) {
    if (!mark.equals(expectedMark)) {
      throw new IllegalStateException(
          name
              + " was rolled back or changed by another writer; starting again from what it holds"
              + " now");
    }
  }

  @Override
  public void commit(TableMetadata base, TableMetadata updated) {
    check(name, expectedMark, WriteMark.of(base));
    table.commit(base, updated);
  }

  @Override
  public TableOperations temp(TableMetadata uncommitted) {
    return table.temp(uncommitted);
  }
}
