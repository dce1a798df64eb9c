package dev.tidemark.dialect.mysql;

import dev.tidemark.database.QualifiedName;
import java.util.regex.Pattern;

/** Tells from the text of one of MySQL's statements whether it may have changed a table's rows. */
final class Statements {
  private static final Pattern HARMLESS =
      Pattern.compile(
          "(?is)\\s*+(?:/\\*.*?\\*/\\s*+)*+(?:(?:CREATE\\s+(?:\\w+\\s+)?|DROP\\s+)(?:INDEX|VIEW|TRIGGER)|ANALYZE|OPTIMIZE|GRANT|REVOKE)\\b.*");
  private static final Pattern REWRITES =
      Pattern.compile("(?i)\\b(DROP|RENAME|MODIFY|CHANGE|CONVERT|PARTITION|TABLESPACE)\\b");

  private Statements() {}

  /**
   * It errs towards yes, which only costs a snapshot. An added column shows in the table's shape.
   */
  static boolean mayChange(String ddl, String database, QualifiedName table) {
    if (HARMLESS.matcher(ddl).matches() || !REWRITES.matcher(ddl).find()) {
      return false;
    }
    boolean inSchema = database.equalsIgnoreCase(table.schema()) || names(ddl, table.schema());
    return inSchema
        && (names(ddl, table.table()) || ddl.matches("(?is).*\\bDROP\\s+(DATABASE|SCHEMA)\\b.*"));
  }

  private static boolean names(String ddl, String name) {
    return Pattern.compile(
            "(?iu)(?<![\\w$])" + Pattern.quote(name.replace("`", "``")) + "(?![\\w$])")
        .matcher(ddl)
        .find();
  }
}
