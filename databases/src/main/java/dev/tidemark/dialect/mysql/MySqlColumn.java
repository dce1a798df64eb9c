package dev.tidemark.dialect.mysql;

/**
 * A column as the information schema describes it.
 *
 * @param type without sizes, such as {@code decimal}
 * @param declared with them, such as {@code decimal(6,2) unsigned}
 * @param charset empty if it holds no text
 * @param length the most characters or bytes that it holds, or zero
 * @param precision a decimal's digits, or the number of bits
 * @param scale the digits after the point, also of seconds
 * @param definition all that is said of it. Stored shapes hold its hash, so it must stay as it is.
 * @param endsVersion whether it says until when MariaDB's versioned table had the row
 */
record MySqlColumn(
    String name,
    String type,
    String declared,
    String charset,
    long length,
    int precision,
    int scale,
    boolean inKey,
    String definition,
    boolean endsVersion) {
  boolean isUnsigned() {
    return declared.contains(" unsigned");
  }

  /** Whether releases before 0.2.0, which read through Debezium, may have stored wrong values. */
  boolean wasMisread() {
    return switch (type) {
      // They respelled JSON, took times in the zone of the job or of the server's machine, and
      // stored another date for one that is zero or does not exist.
      case "json", "timestamp", "datetime", "date" -> true;
      // They parsed labels from the definition, which has escapes, and a ? for what it cannot show.
      case "enum", "set" ->
          !charset.matches("utf8.*|ascii|latin1")
              || !declared.matches("\\w+\\((?:'[^'\",?\\\\]++'[,)])++");
      // They decoded the log with Java's character sets, which differ even for latin1.
      default -> !charset.matches("|utf8.*|ascii");
    };
  }
}
