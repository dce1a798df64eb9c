package dev.tidemark.files;

import java.io.IOException;

/** Why a whole file is unusable. {@link ChangeFile} adds the file's name. */
final class Refusal extends IOException {
  private static final long serialVersionUID = 1L;

  Refusal(String message) {
    super(message);
  }

  /** A value, short and printable enough for a message on the terminal. */
  static String quote(String value) {
    String start = value.length() > 60 ? value.substring(0, 60) + "..." : value;
    return "'" + start.replaceAll("\\p{Cc}", " ") + "'";
  }
}
