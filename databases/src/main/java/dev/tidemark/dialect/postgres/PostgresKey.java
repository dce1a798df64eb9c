package dev.tidemark.dialect.postgres;

import dev.tidemark.common.Hash;
import dev.tidemark.database.DatabaseTable;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Writes SQL that finds rows of a table {@code t} by the index of its primary key. Keys are given
 * as {@link TextRow#spell} has them for {@link DatabaseTable#key}.
 *
 * <p>It names no type, since the user may have no right to a type's schema. A literal takes its
 * type and collation from the column beside it.
 */
final class PostgresKey {
  private static final String PARTS =
      """
      SELECT a.attname, o.opcnamespace::regnamespace::text, concat_ws(' ', a.attrelid, a.attnum, a.attcollation, o.oid)
      FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) place
      JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[place] JOIN pg_opclass o ON o.oid = i.indclass[place]
      WHERE i.indrelid = ?::oid AND i.indisprimary ORDER BY place
      """;

  /** In the index's order, which need not be the table's. */
  private final List<Part> parts;

  private final String table;

  /**
   * @param place where a spelled key has its value
   * @param schema that of its operators. An extension's need not be on the search path.
   */
  private record Part(String column, int place, String schema, String order) {
    /** It has the type that a domain rests on, since a domain of an enum has no operators. */
    String value() {
      return "CASE WHEN true THEN t." + column + " END";
    }
  }

  PostgresKey(PostgresDatabase database, DatabaseTable table) {
    this.table = TableCopy.whole(database, table);
    parts =
        database.query(
            PARTS,
            row ->
                new Part(
                    database.login().quote(row.getString(1)),
                    table.key().indexOf(row.getString(1)),
                    row.getString(2),
                    row.getString(3)),
            Long.toString(Publishing.of(table).oid()));
  }

  /** Whether the table still has a primary key of the described columns. */
  boolean isAsDescribed() {
    return !parts.isEmpty() && parts.stream().allMatch(part -> part.place() >= 0);
  }

  /** It differs for another table, and if the keys are sorted in another way. */
  long order() {
    return Hash.of(each(Part::order, ", "));
  }

  /** What follows {@code FROM} for the rows that have these keys. */
  String rowsWith(List<byte[]> keys) {
    // The first row matches nothing, and gives the others their types.
    StringBuilder sql = new StringBuilder("(VALUES (");
    sql.append(each(part -> "(SELECT t." + part.column() + " FROM " + table + " LIMIT 0)", ", "));
    for (byte[] key : keys) {
      List<String> values = literals(key);
      sql.append("), (").append(each(part -> values.get(part.place()), ", "));
    }
    return sql.append(")) k (%s) JOIN %s ON ".formatted(each(Part::column, ", "), table))
        .append(
            each(
                part ->
                    "%s OPERATOR(%s.=) k.%s".formatted(part.value(), part.schema(), part.column()),
                " AND "))
        .toString();
  }

  /** What follows {@code FROM} for the rows after a key, in order. An empty key is no bound. */
  String rowsAfter(byte[] after) {
    return table + " WHERE " + bound(">", after) + inOrder();
  }

  /**
   * The same for at most so many rows, up to a last key. The index would not stop at that, but only
   * where the key's first column has another value.
   */
  String rowsBetween(byte[] after, byte[] last, long most) {
    return "(SELECT * FROM %s LIMIT %s) t WHERE %s%s"
        .formatted(rowsAfter(after), most, bound("<=", last), inOrder());
  }

  /** An operator without a schema may not be the index's, and the order has to be that of it. */
  private String inOrder() {
    return " ORDER BY "
        + each(part -> hasOneSchema() ? "t." + part.column() : part.value() + " USING <", ", ");
  }

  private String bound(String comparison, byte[] key) {
    if (key.length == 0) {
      return "true";
    }
    List<String> values = literals(key);
    return "(%s) %s (%s)"
        .formatted(
            each(Part::value, ", "),
            operator(comparison),
            each(
                part -> "coalesce(%s, t.%s)".formatted(values.get(part.place()), part.column()),
                ", "));
  }

  /** A comparison of rows has one name for the operators of all columns. */
  private String operator(String name) {
    return hasOneSchema() ? "OPERATOR(%s.%s)".formatted(parts.get(0).schema(), name) : name;
  }

  private boolean hasOneSchema() {
    return parts.stream().map(Part::schema).distinct().count() == 1;
  }

  private String each(Function<Part, String> text, String separator) {
    return parts.stream().map(text).collect(Collectors.joining(separator));
  }

  /** Only letters and digits stand for themselves. An escape is a byte in the server's encoding. */
  private static List<String> literals(byte[] key) {
    List<String> literals = new ArrayList<>();
    StringBuilder literal = new StringBuilder();
    for (byte next : key) {
      if (next == TextRow.END_OF_VALUE) {
        literals.add("E'" + literal + "'");
        literal.setLength(0);
      } else if (next > 0 && Character.isLetterOrDigit(next)) {
        literal.append((char) next);
      } else {
        HexFormat.of().toHexDigits(literal.append("\\x"), next);
      }
    }
    return literals;
  }
}
