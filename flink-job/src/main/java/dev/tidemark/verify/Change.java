package dev.tidemark.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;

/**
 * What one record does to one key.
 *
 * @param row for an upsert, the columns that it sets; for a truncate nothing; else the key
 */
record Change(Kind kind, Clocks clocks, ObjectNode row) {
  enum Kind {
    UPSERT,
    DELETE,
    TOMBSTONE,
    TRUNCATE
  }
}
