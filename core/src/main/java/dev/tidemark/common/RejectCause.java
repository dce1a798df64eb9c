package dev.tidemark.common;

/** What about a record makes it unusable. Code decides by this, and never by the reason's text. */
public enum RejectCause {
  /** The shape of this one record. */
  CONTENT,
  /** A value does not fit its column. */
  VALUE,
  /** A value takes the record past a limit. */
  SIZE,
  /** A column of the table's key is not there, or cannot be part of a key. */
  KEY,
  /** Neither the record nor the user names a key. */
  NO_KEY,
  /** One of the record's images leaves the key null, although another may hold it. */
  PARTIAL_KEY,
  /** The table cannot take its new columns. */
  WIDTH,
  /** The serialization or the producer. */
  FORMAT;

  /** Whether every record of the stream most likely has the same fault. */
  public boolean isOfWholeStream() {
    return this == KEY || this == NO_KEY || this == FORMAT;
  }
}
