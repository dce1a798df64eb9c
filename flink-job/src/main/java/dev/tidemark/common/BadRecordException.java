package dev.tidemark.common;

/** One record cannot be used. The message is stored as the reason, and quotes no row value. */
public final class BadRecordException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** A fault of the key or the format is most likely one of the whole stream. */
  public enum About {
    CONTENT,
    KEY,
    FORMAT
  }

  private final About about;

  public BadRecordException(String reason) {
    this(About.CONTENT, reason);
  }

  public BadRecordException(About about, String reason) {
    super(reason, null, false, false);
    this.about = about;
  }

  public About about() {
    return about;
  }
}
