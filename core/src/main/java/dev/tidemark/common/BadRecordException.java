package dev.tidemark.common;

/** One record cannot be used. The message is stored as the reason, and quotes no row value. */
public final class BadRecordException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final RejectCause about;
  private final String field;

  public BadRecordException(String reason) {
    this(RejectCause.CONTENT, reason);
  }

  public BadRecordException(RejectCause about, String reason) {
    this(about, reason, "");
  }

  private BadRecordException(RejectCause about, String reason, String field) {
    super(reason, null, false, false);
    this.about = about;
    this.field = field;
  }

  /** The same, as the fault of this field's value. */
  public BadRecordException ofValue(String name) {
    return new BadRecordException(RejectCause.VALUE, String.valueOf(getMessage()), name);
  }

  /** A value that no type of column could hold. */
  public static BadRecordException unreadable(String field, String reason) {
    return new BadRecordException(RejectCause.CONTENT, reason, field);
  }

  /** The same, as the fault of this field's size, unless it names a field already. */
  public BadRecordException ofSize(String name) {
    return !field.isEmpty()
        ? this
        : new BadRecordException(
            RejectCause.SIZE,
            getMessage() + " It is the column " + name + " that passes it.",
            name);
  }

  /** The field whose value is at fault; empty if none is. */
  public String field() {
    return field;
  }

  public RejectCause rejectCause() {
    return about;
  }
}
