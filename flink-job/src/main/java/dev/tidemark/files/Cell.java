package dev.tidemark.files;

/** A value as the file has it, before its column's type is known. */
record Cell(Kind kind, String text) {
  static final Cell NULL = new Cell(Kind.NULL, "");

  enum Kind {
    NULL,
    /** Text of a CSV file or a worksheet, which may spell a value of any type. */
    TEXT,
    /** A JSON string. */
    STRING,
    /** A number of JSON or of a worksheet, always spelled with a point. */
    NUMBER,
    BOOLEAN,
    /** A JSON object or array. */
    NESTED
  }

  static Cell typed(String text) {
    return text.isEmpty() ? NULL : new Cell(Kind.TEXT, text);
  }

  /** The text without the spaces around it, no-break ones included. */
  String trimmed() {
    return Names.trim(text);
  }

  boolean isBlank() {
    return trimmed().isEmpty();
  }
}
