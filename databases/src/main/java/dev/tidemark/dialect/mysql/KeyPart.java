package dev.tidemark.dialect.mysql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.DatabaseLogin;
import java.util.HexFormat;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * A column of a primary key, and how to have the server compare it in the order of the index.
 *
 * @param collation empty if it holds no text
 * @param prefix whether the index has only the beginning of each value
 */
record KeyPart(MySqlColumn column, String collation, boolean prefix, boolean descending) {
  /** For an enum or a set, an index serves only equality, so a range has to list its values. */
  private static final int MOST_LISTED = 256;

  /** Whether a comparison agrees with the order of the index, and can use it. */
  boolean hasRanges() {
    return !prefix
        && switch (MySqlConverter.kindOf(column)) {
          // Years of two digits, and floats with a scale, are not compared as they are stored.
          case YEAR -> !column.declared().endsWith("(2)");
          case FLOAT, DOUBLE -> !column.declared().contains(",");
          // MariaDB pads these in the index, but not in a comparison.
          case CHAR -> !collation.contains("nopad");
          case LABELS -> highestLabel() < MOST_LISTED;
          case JSON, GEOMETRY, VECTOR -> false;
          default -> true;
        };
  }

  private long highestLabel() {
    int labels = ColumnLabels.count(column);
    return column.type().equals("set") ? (1L << Math.min(labels, Integer.SIZE)) - 1 : labels;
  }

  /** What to select for a value that it can be compared with. */
  String selected(DatabaseLogin login) {
    String name = login.quote(column.name());
    return switch (MySqlConverter.kindOf(column)) {
      case LABELS -> "CAST(" + name + " AS UNSIGNED)";
      case UUID, INET4, INET6 -> name;
      default -> QueriedRow.selected(column, login);
    };
  }

  String equalTo(byte[] value, DatabaseLogin login) {
    return login.quote(column.name()) + " = " + literal(value);
  }

  /** The condition for the values on one side of this one, in the order of the index. */
  String beside(byte[] value, boolean after, DatabaseLogin login) {
    String name = login.quote(column.name());
    boolean greater = after != descending;
    if (MySqlConverter.kindOf(column) != MySqlConverter.Kind.LABELS) {
      return name + (greater ? " > " : " < ") + literal(value);
    }
    long number = Long.parseLong(literal(value));
    String listed =
        (greater ? LongStream.rangeClosed(number + 1, highestLabel()) : LongStream.range(0, number))
            .mapToObj(Long::toString)
            .collect(Collectors.joining(", "));
    // A plain FALSE could leave an equality alone, and the server would read all of that label.
    return name + " IN (" + (listed.isEmpty() ? "NULL, NULL" : listed) + ")";
  }

  /** A literal takes the collation of the column that it is compared with. */
  private String literal(byte[] value) {
    return switch (MySqlConverter.kindOf(column)) {
      case CHAR, TEXT -> "_" + column.charset() + " x'" + HexFormat.of().formatHex(value) + "'";
      case BINARY, BYTES -> "_binary x'" + HexFormat.of().formatHex(value) + "'";
      case DATE, DATETIME, TIME, TIMESTAMP, UUID, INET4, INET6 ->
          "'" + checked(value, "[-0-9a-f:. ]+") + "'";
      // Without an exponent, it would be a decimal.
      case FLOAT, DOUBLE -> checked(value, "-?[0-9.]+(e-?\\d+)?").replaceFirst("^[^e]+$", "$0e0");
      default -> checked(value, "-?[0-9.]+");
    };
  }

  /** The value may come from a file. */
  private String checked(byte[] value, String form) {
    String text = new String(value, ISO_8859_1);
    if (!text.matches(form)) {
      throw TidemarkException.failed(
          "A chunk of the load has a boundary that is no value of the column "
              + column.name()
              + ". Run reload, to start it anew.");
    }
    return text;
  }
}
