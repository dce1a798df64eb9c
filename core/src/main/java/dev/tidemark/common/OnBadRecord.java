package dev.tidemark.common;

/** What becomes of a record that cannot be used. */
public enum OnBadRecord {
  /** It goes to the rejects table, but a stream that is wrong as a whole stops. */
  REJECT,
  /** It goes to the rejects table, however many there are. */
  ALWAYS_REJECT,
  STOP
}
