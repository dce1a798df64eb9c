package dev.tidemark.files;

import java.util.regex.Pattern;

/** A value as the file has it, before its column's type is known. */
record Cell(Kind kind, String text) {
  static final Cell NULL = new Cell(Kind.NULL, "");

  private static final Pattern GUARDED = Pattern.compile("'++([\\t\\r\\n]|\\s*+[=+@-])");
  private static final Pattern ERROR =
      Pattern.compile("#(N/A|DIV/0!|NAME\\?|(NULL|NUM|REF|VALUE|SPILL|CALC)!)");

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

  /** Whether this is a formula behind an apostrophe, as {@code show} writes it in CSV. */
  boolean isGuardedFormula() {
    return kind == Kind.TEXT && text.startsWith("'") && GUARDED.matcher(text).lookingAt();
  }

  /** Whether a spreadsheet wrote this for a formula that failed. */
  boolean isSpreadsheetError() {
    return kind == Kind.TEXT && text.startsWith("#") && ERROR.matcher(text).matches();
  }

  boolean isBlank() {
    return trimmed().isEmpty();
  }
}
