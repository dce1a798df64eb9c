package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;

/**
 * What one record does to one key.
 *
 * @param row for an upsert, the columns that it sets; for a truncate nothing; for a delete as much
 *     of the row as it shows; else the key
 * @param inserts whether the row starts with this change
 * @param before as much as an update shows of the row that it has found
 */
record ReferenceChange(
    Kind kind, ReferenceClocks clocks, ObjectNode row, boolean inserts, ObjectNode before) {
  enum Kind {
    UPSERT,
    DELETE,
    TOMBSTONE,
    TRUNCATE
  }

  ReferenceChange(Kind kind, ReferenceClocks clocks, ObjectNode row) {
    this(kind, clocks, row, false);
  }

  ReferenceChange(Kind kind, ReferenceClocks clocks, ObjectNode row, boolean inserts) {
    this(kind, clocks, row, inserts, Trees.object());
  }
}
