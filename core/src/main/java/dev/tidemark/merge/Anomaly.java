package dev.tidemark.merge;

import dev.tidemark.common.Doubt;
import org.jspecify.annotations.Nullable;

/**
 * A sign that a change would leave the table unequal to its source. It pauses the table. Once its
 * doubt is accepted, the table goes on and the record is stored as a reject.
 */
public enum Anomaly {
  REPEATED_KEY(
      Doubt.REPEATED_KEY,
      "The table's key is not unique in the source, or its primary key was dropped: this row has"
          + " the key of another. Mirror into a new table, with a --key that is unique or with"
          + " --append-only. If the key is unique but deferrable, set the connector's"
          + " message.key.columns to it. A mask, or a type that loses a part of a value, can make"
          + " two keys equal too.",
      "Only the later of the two rows is kept."),
  SHARED_KEY(
      Doubt.REPEATED_KEY,
      "Several rows had this key within one transaction, as a deferrable constraint allows, and it"
          + " cannot be told which one is left, or with what values. Have the source log old rows,"
          + " with REPLICA IDENTITY FULL, and send a key's events unflattened and to one"
          + " partition.",
      "The key has no row, until verify --jdbc-url --fixes mends the table."),
  OVERTAKEN_INSERT(
      Doubt.REPEATED_KEY,
      "This row took a key that another row left later in the same transaction, as a deferrable"
          + " constraint allows, and their events came in two partitions. Set the connector's"
          + " message.key.columns to the table's key.",
      "The row is missing, until verify --jdbc-url --fixes mends the table."),
  MOVED_KEY(
      Doubt.UNMATCHED_CHANGE,
      "The update matched no row. The table's key goes beyond the source's, and without REPLICA"
          + " IDENTITY FULL an update does not say which key the row had. Set it, or give the table"
          + " the source's key with alter --key.",
      "The old row may still be there, until verify --jdbc-url --fixes mends the table."),
  UNMATCHED_DELETE(
      Doubt.UNMATCHED_CHANGE,
      "The delete matched no row. The table's key goes beyond the source's, and without REPLICA"
          + " IDENTITY FULL a delete holds defaults in the other columns. Set it, or give the table"
          + " the source's key with alter --key.",
      "The row stays, until verify --jdbc-url --fixes mends the table."),
  FILLER_KEY(
      Doubt.UNMATCHED_CHANGE,
      "The delete's key holds a filler such as 0, and not the deleted row's. That happens under"
          + " REPLICA IDENTITY USING INDEX. Set the source's REPLICA IDENTITY to DEFAULT or FULL.",
      "The row stays, until verify --jdbc-url --fixes mends the table."),
  MISSING_VALUE(
      Doubt.MISSING_VALUE,
      "No earlier value is known. If the row's key has changed and its earlier events can still be"
          + " read, replay finds the value. Have the source log whole rows, with REPLICA IDENTITY"
          + " FULL on PostgreSQL or binlog_row_image=FULL on MySQL.",
      "The value is null, until a new snapshot or verify --jdbc-url --fixes mends the row."),
  ERASED_VALUE(null, "The earlier value was erased.", "The value is null."),
  TOMBSTONE_ON_UNKNOWN_TOPIC(
      Doubt.IGNORED_TOMBSTONE,
      "The tombstone deletes its row only if the topic is compacted, and Kafka does not let this"
          + " user see whether it is. Grant the user DescribeConfigs on the topic, and start the"
          + " job again.",
      "The tombstone is not applied, until a replay after that grant."),
  TRUNCATE_OF_UNKNOWN_ROWS(
      Doubt.SEPARATE_SOURCES,
      "The events are of several source tables, and this truncate of one also reaches rows whose"
          + " source table is not known.",
      "Those rows are removed, until Debezium takes a new snapshot of the other tables."),
  SECOND_SNAPSHOT(
      Doubt.SKIPPED_APPEND,
      "The table is append-only, and has rows from both sides of a snapshot that may hold them too."
          + " To have exactly the source's rows, mirror one snapshot, with no older events, into a"
          + " new table.",
      "The row is not stored, and verify --jdbc-url shows whether it is missing."),
  NO_DOCUMENT(
      Doubt.MISSING_VALUE,
      "The update's event has no document, and no delete has followed it. Set the connector's"
          + " capture.mode to change_streams_update_full.",
      "The update is not applied, until a new snapshot mends the row."),
  /** The retention is the user's own answer. */
  BEHIND_HORIZON(
      null,
      "The change is older than --deleted-key-retention, and a delete of its key may have been"
          + " forgotten.",
      "It is not applied. Check the table with verify --jdbc-url, and mend it with --fixes."),
  TWIN_OR_REPEAT(
      Doubt.SKIPPED_APPEND,
      "The row equals the one before it and has the same place in the log, and the time at which it"
          + " was sent does not tell whether it is a redelivery.",
      "The row is not stored, and verify --jdbc-url shows whether it is missing.");

  private final @Nullable Doubt doubt;
  private final String cause;
  private final String outcome;

  Anomaly(@Nullable Doubt doubt, String cause, String outcome) {
    this.doubt = doubt;
    this.cause = cause;
    this.outcome = outcome;
  }

  /** Null if it needs no answer. */
  public @Nullable Doubt doubt() {
    return doubt;
  }

  /** What is stored in the rejects table. */
  public String reason() {
    return cause + " " + outcome;
  }

  /** What a pause says. */
  public String question() {
    return cause + " The table can also go on and store such records as rejects. " + outcome;
  }
}
