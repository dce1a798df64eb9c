package dev.tidemark.common;

/** One record cannot be used. The message is stored as the reason, and quotes no row value. */
public final class BadRecordException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public BadRecordException(String reason) {
    super(reason, null, false, false);
  }
}
