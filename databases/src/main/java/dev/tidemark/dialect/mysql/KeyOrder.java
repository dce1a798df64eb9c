package dev.tidemark.dialect.mysql;

import dev.tidemark.common.Hash;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.QualifiedName;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/** The order in which a table's primary key has its rows now, and the queries for ranges of it. */
final class KeyOrder {
  private static final String OF_TABLE = " WHERE table_schema = ? AND table_name = ?";

  private static final String UNIQUE =
      "SELECT index_name, column_name, sub_part IS NOT NULL, collation = 'D'"
          + " FROM information_schema.statistics"
          + OF_TABLE
          + " AND non_unique = 0 AND column_name IS NOT NULL ORDER BY 1, seq_in_index";

  private final DatabaseLogin login;
  private final String from;

  /** The leading parts that have ranges. */
  private final List<KeyPart> parts;

  private final boolean unique;
  private final String id;

  private record Indexed(String index, String column, boolean prefix, boolean descending) {}

  /** {@code columns} are those that the table has now. */
  KeyOrder(MySqlDatabase session, QualifiedName table, List<MySqlColumn> columns) {
    login = session.login();
    String[] name = {table.schema(), table.table()};
    Map<String, MySqlColumn> key =
        columns.stream()
            .filter(MySqlColumn::inKey)
            .collect(Collectors.toMap(MySqlColumn::name, column -> column));
    Map<String, String> collations = new LinkedHashMap<>();
    session
        .query(
            "SELECT column_name, collation_name FROM information_schema.columns" + OF_TABLE,
            row -> Map.entry(row.getString(1), StringUtils.defaultString(row.getString(2))),
            name)
        .forEach(column -> collations.put(column.getKey(), column.getValue()));
    List<Indexed> index = primary(session, key.keySet(), name);
    parts = new ArrayList<>();
    for (Indexed indexed : index) {
      MySqlColumn column = key.get(indexed.column());
      String collation = collations.getOrDefault(indexed.column(), "");
      KeyPart part =
          column == null
              ? null
              : new KeyPart(column, collation, indexed.prefix(), indexed.descending());
      if (part == null || !part.hasRanges() || isPrunedWrongly(session, part.column(), name)) {
        break;
      }
      parts.add(part);
    }
    unique = !parts.isEmpty() && parts.size() == key.size();
    from =
        " FROM "
            + table.inSql(login)
            + (parts.isEmpty() ? "" : " FORCE INDEX (" + login.quote(index.get(0).index()) + ")");
    StringBuilder meaning =
        new StringBuilder(
            session.text("SELECT create_time FROM information_schema.tables" + OF_TABLE, name));
    for (KeyPart part : parts) {
      MySqlColumn column = part.column();
      meaning.append(
          List.of(column.name(), column.declared(), part.collation(), part.descending()));
    }
    id = Long.toHexString(Hash.of(meaning.toString()));
  }

  /**
   * A date that does not exist, such as 2020-02-31, can lie in a partition by days that the server
   * leaves out for a range around that date.
   */
  private static boolean isPrunedWrongly(MySqlDatabase session, MySqlColumn column, String[] name) {
    return column.type().startsWith("date")
        && session
            .text(
                "SELECT partition_expression FROM information_schema.partitions"
                    + OF_TABLE
                    + " LIMIT 1",
                name)
            .matches("(?is).*to_(days|seconds)\\(.*");
  }

  /** A table without a primary key has a unique one for that, if its columns cannot be null. */
  private static List<Indexed> primary(MySqlDatabase session, Set<String> key, String[] name) {
    Map<String, List<Indexed>> indexes =
        session
            .query(
                UNIQUE,
                row ->
                    new Indexed(
                        row.getString(1), row.getString(2), row.getBoolean(3), row.getBoolean(4)),
                name)
            .stream()
            .collect(
                Collectors.groupingBy(Indexed::index, LinkedHashMap::new, Collectors.toList()));
    return indexes.getOrDefault(
        "PRIMARY",
        indexes.values().stream()
            .filter(
                index -> new HashSet<>(index.stream().map(Indexed::column).toList()).equals(key))
            .findFirst()
            .orElse(List.of()));
  }

  /** Changes if it is another table, or if a boundary would mean something else. */
  String id() {
    return id;
  }

  /** Whether no two rows are at one boundary, so that a query can go on after any row. */
  boolean isUnique() {
    return unique;
  }

  /** What to select for a boundary. Empty if the key has no ranges. */
  List<String> selected() {
    return parts.stream().map(part -> part.selected(login)).toList();
  }

  /** A query from after its {@code SELECT}, for these rows in their order. */
  String query(List<String> selected, IndexRange range) {
    return String.join(", ", selected)
        + from
        + " WHERE "
        + (range.after().isEmpty() ? "TRUE" : beside(range.after(), true))
        + " AND "
        + (range.last().isEmpty() ? "TRUE" : beside(range.last(), false))
        + (parts.isEmpty() ? "" : " ORDER BY ")
        + parts.stream()
            .map(part -> login.quote(part.column().name()) + (part.descending() ? " DESC" : ""))
            .collect(Collectors.joining(", "));
  }

  /** After a boundary, or up to and with it. A comparison of rows would not use the index. */
  private String beside(List<byte[]> boundary, boolean after) {
    List<String> cases = new ArrayList<>();
    String equal = "";
    for (int i = 0; i < parts.size(); i++) {
      cases.add(equal + parts.get(i).beside(boundary.get(i), after, login));
      equal += parts.get(i).equalTo(boundary.get(i), login) + " AND ";
    }
    if (!after) {
      cases.add(equal + "TRUE");
    }
    return "(" + String.join(" OR ", cases) + ")";
  }
}
