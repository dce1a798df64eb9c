package dev.tidemark.database;

import java.util.List;

/**
 * Something about a database that matters to its mirror.
 *
 * @param blocks whether nothing can be mirrored until it is mended
 * @param sql the statements that mend it, if any do
 */
public record Advice(boolean blocks, String text, List<String> sql) {
  public static Advice problem(String text, String... sql) {
    return new Advice(true, text, List.of(sql));
  }

  public static Advice note(String text, String... sql) {
    return new Advice(false, text, List.of(sql));
  }

  /** {@code columns} names each with its type. Nothing is to be said if there are none. */
  public static List<Advice> becomeText(QualifiedName table, List<String> columns) {
    String text = "Iceberg has no type for these columns of %s, which become text: %s.";
    return columns.isEmpty()
        ? List.of()
        : List.of(note(text.formatted(table, String.join(", ", columns))));
  }

  public String inOneLine() {
    return text + (sql.isEmpty() ? "" : " In the database, run: " + String.join("; ", sql) + ";");
  }
}
