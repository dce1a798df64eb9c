package dev.tidemark.files;

/** Why one record is unreadable. The message holds no value. */
final class Misfit extends Exception {
  private static final long serialVersionUID = 1L;

  Misfit(String reason) {
    super(reason, null, false, false);
  }

  String reason() {
    return String.valueOf(getMessage());
  }
}
