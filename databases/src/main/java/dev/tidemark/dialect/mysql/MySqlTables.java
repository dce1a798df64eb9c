package dev.tidemark.dialect.mysql;

import dev.tidemark.database.Advice;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.TableLayout;
import dev.tidemark.database.TableShape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/** Describes MySQL's tables from its information schema. */
final class MySqlTables {
  private static final Set<String> OWN_SCHEMAS =
      Set.of("mysql", "sys", "information_schema", "performance_schema");

  private static final String COLUMNS =
      """
      SELECT c.table_schema, c.table_name, c.column_name, c.data_type, c.column_key = 'PRI', t.engine,
        concat_ws(' ', c.ordinal_position, c.column_type, c.character_set_name, c.is_nullable, c.generation_expression),
        c.privileges LIKE '%select%', c.numeric_precision > 38 AND c.data_type = 'decimal'
      FROM information_schema.columns c JOIN information_schema.tables t USING (table_schema, table_name)
      WHERE t.table_type = 'BASE TABLE' ORDER BY 1, 2, c.ordinal_position
      """;

  private static final String CASCADES =
      """
      SELECT k.table_schema, k.table_name, k.column_name, k.referenced_table_schema, k.referenced_table_name,
        k.referenced_column_name, delete_rule, update_rule
      FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage k
        ON (k.constraint_schema, k.table_name, k.constraint_name) = (r.constraint_schema, r.table_name, r.constraint_name)
        AND k.referenced_table_name IS NOT NULL
      WHERE delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL') ORDER BY 1, 2, 3, 4, 5, 6, 7, 8
      """;

  /**
   * The server would cut a float to six digits, and Debezium take the year 0 for 2000. In the log
   * that year is 1900.
   */
  private static final Map<String, String> CONVERSIONS =
      Map.of("float", "? + 0e0", "year", "if(? = 0, 1900, ? + 0)");

  private record Column(
      QualifiedName table,
      String name,
      String type,
      boolean inKey,
      String engine,
      String definition,
      boolean readable,
      boolean tooWide) {}

  private final MySqlDatabase database;

  MySqlTables(MySqlDatabase database) {
    this.database = database;
  }

  List<QualifiedName> names() {
    return database
        .query(
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type ="
                + " 'BASE TABLE'",
            row -> new QualifiedName(row.getString(1), row.getString(2)))
        .stream()
        .filter(name -> !OWN_SCHEMAS.contains(name.schema()))
        .toList();
  }

  /** {@code format} is what is wrong with the log, for every table. */
  List<DatabaseTable> read(Predicate<QualifiedName> wanted, List<Advice> format) {
    List<Cascade.Reference> references =
        database.query(
            CASCADES,
            row ->
                new Cascade.Reference(
                    new QualifiedName(row.getString(1), row.getString(2)),
                    row.getString(3),
                    new QualifiedName(row.getString(4), row.getString(5)),
                    row.getString(6),
                    row.getString(7),
                    row.getString(8)));
    Map<QualifiedName, List<Column>> all =
        database
            .query(
                COLUMNS,
                row ->
                    new Column(
                        new QualifiedName(row.getString(1), row.getString(2)),
                        row.getString(3),
                        row.getString(4),
                        row.getBoolean(5),
                        row.getString(6),
                        row.getString(7),
                        row.getBoolean(8),
                        row.getBoolean(9)))
            .stream()
            .filter(column -> !OWN_SCHEMAS.contains(column.table().schema()))
            .collect(Collectors.groupingBy(Column::table, LinkedHashMap::new, Collectors.toList()));
    return all.keySet().stream()
        .filter(wanted)
        .map(name -> table(name, all, Cascade.into(name, references), format))
        .toList();
  }

  /** The log names no column, so it can be read only with the very columns that the table had. */
  private static String shape(List<Column> columns) {
    return columns.stream()
        .map(column -> column.definition() + column.inKey() + column.name())
        .toList()
        .toString();
  }

  private DatabaseTable table(
      QualifiedName name,
      Map<QualifiedName, List<Column>> all,
      List<Cascade> cascades,
      List<Advice> format) {
    List<Column> columns = all.getOrDefault(name, List.of());
    Map<String, Boolean> parts = new HashMap<>(Map.of(shape(columns), true));
    cascades.forEach(
        cause ->
            parts.put(
                cause.table()
                    + " "
                    + cause.column()
                    + shape(all.getOrDefault(cause.table(), List.of())),
                true));
    List<Advice> advice = new ArrayList<>(format);
    if (!columns.stream().allMatch(Column::readable)) {
      advice.add(
          Advice.problem(
              "The user may not read " + name + ".",
              "GRANT SELECT ON " + name.inSql(database.login()) + " TO " + database.user()));
    }
    if (!"InnoDB".equals(columns.get(0).engine())) {
      advice.add(
          Advice.problem(
              name
                  + " has no transactions, so a snapshot of it would not meet the log. To change"
                  + " that locks it while it is rewritten.",
              database.impatiently(
                  "ALTER TABLE " + name.inSql(database.login()) + " ENGINE = InnoDB")));
    }
    advice.addAll(cascadeAdvice(name, all, cascades));
    List<String> text =
        columns.stream()
            .filter(column -> column.tooWide() || column.type().matches("json|enum|set|time"))
            .map(column -> column.name() + " (" + column.type() + ")")
            .toList();
    advice.addAll(Advice.becomeText(name, text));
    List<String> names = columns.stream().map(Column::name).toList();
    return new DatabaseTable(
        name,
        names,
        columns.stream().filter(Column::inKey).map(Column::name).toList(),
        List.of(),
        new TableShape(parts, "", ""),
        advice,
        new TableLayout() {});
  }

  private List<Advice> cascadeAdvice(
      QualifiedName name, Map<QualifiedName, List<Column>> all, List<Cascade> cascades) {
    List<QualifiedName> parents = cascades.stream().map(Cascade::table).distinct().toList();
    List<Advice> advice = new ArrayList<>();
    for (QualifiedName parent : parents) {
      List<Column> columns = all.get(parent);
      if (columns == null || !columns.stream().allMatch(Column::readable)) {
        advice.add(
            Advice.problem(
                "Changes of " + parent + " cascade to " + name + ", and the user may not read it.",
                "GRANT SELECT ON " + parent.inSql(database.login()) + " TO " + database.user()));
      }
    }
    if (!parents.isEmpty()) {
      advice.add(
          Advice.note(
              "MySQL does not log what a foreign key's cascade changes. So the job reads all of "
                  + name
                  + " again after each delete or change of a key that can cascade to it from "
                  + StringUtils.join(parents, ", ")
                  + ". A connector on Kafka misses those changes."));
    }
    return advice;
  }
}
