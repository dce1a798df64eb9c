package dev.tidemark.generator;

import java.util.List;

/**
 * What the generator can do and the product does not promise yet. {@code -Dtidemark.waiting=NAME}
 * turns an entry on. The feature that makes it pass deletes it.
 */
enum Waiting {
  /** From a database: several migrations of one table between two runs. */
  MIGRATIONS_IN_A_ROW,
  /** From a database: a migration that no change of a row follows. */
  QUIET_MIGRATIONS,
  /** From a database: a renamed column leaves no twin, which the user now has to merge. */
  RENAMES_WITHOUT_A_TWIN,
  /**
   * From MySQL: the history keeps the versions between a migration and the load that follows it,
   * and those before a migration that no job saw happen.
   */
  HISTORY_ACROSS_MYSQL_MIGRATIONS,
  /**
   * From MySQL: the source changes an erased row and then loses a column, before the mirror has
   * that change. The load that follows takes the row for the erased one.
   */
  ERASED_ROWS_RETURN_ACROSS_A_MIGRATION,
  /** A new key whose column the mirror still has nulls in. The printed remedy is then refused. */
  NEW_KEY_AFTER_A_BACKFILL,
  /** Text in a column of numbers that partitions the mirror. The printed remedy is refused. */
  NEW_TYPE_OF_A_PARTITION_COLUMN,
  /** Through Kafka: no snapshot of the table cuts a transaction. */
  WHOLE_TRANSACTIONS_THROUGH_KAFKA;

  boolean isOn() {
    return List.of(System.getProperty("tidemark.waiting", "").split(",")).contains(name());
  }
}
