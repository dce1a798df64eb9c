package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.Companions;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Values and statements that Debezium, left to itself, would get wrong without a word. */
@Tag("slow")
class DatabaseValuesIT {
  @TempDir Path home;
  private Tool tool;
  private LoggedDatabase database;

  @Test
  void postgresGivesTheSameExactValuesInASnapshotAndInTheLog() throws Exception {
    open(LoggedDatabase.Kind.POSTGRES);
    String values =
        "'0001-01-01', '1500-03-01 01:02:03+00', '0044-03-15 BC', 'infinity', 92233720368547758.07,"
            + " 1200, 0.30000000000000004, '1 year', '\\x00ff', '{\"1582-10-10"
            + " 01:02:03.456789\",infinity}', '{24:00,01:02:03.456789}', '{\"1 day\",NULL}',"
            + " '{1.50}', '{NaN,0.1}', '{\"a,b\",\"{\",NULL}')";
    database.execute(
        "CREATE TABLE t (id int, a timestamp, b timestamptz, c date, d timestamp(3), e money, f"
            + " numeric(5,-2), g float8, h interval, i bytea, j timestamp[], k time[], l"
            + " interval[], m numeric(4,2)[], n float8[], o text[], PRIMARY KEY (id, a))",
        "INSERT INTO t VALUES (1, " + values,
        "INSERT INTO t VALUES (3, " + values,
        "ALTER DATABASE %1$s SET intervalstyle = sql_standard; ALTER DATABASE %1$s SET extra_float_digits = 0; ALTER DATABASE %1$s SET bytea_output = escape"
            .formatted(database.name));
    once().exits(0);
    database.execute("INSERT INTO t VALUES (2, " + values, "DELETE FROM t WHERE id = 3");
    once().exits(0);

    assertThat(rows("t"))
        .hasSize(2)
        .allSatisfy(
            row ->
                assertThat(row)
                    .contains(
                        "\"a\":\"0001-01-01",
                        "1500-03-01",
                        "-0043-03-15",
                        "9999-12-31",
                        "92233720368547758.07",
                        "\"f\":\"1200\"",
                        "0.30000000000000004",
                        "31557600000000",
                        "1582-10-10",
                        "24:00:00",
                        "01:02:03.456789\"]",
                        "[\"1 day\",null]",
                        "NaN",
                        "[\"a,b\",\"{\",null]"));
    assertThat(rows("t").get(0)).isEqualTo(rows("t").get(1));
  }

  @Test
  void aValueThatItsColumnCannotHoldIsRejectedAndALargeArrayIsKept() throws Exception {
    open(LoggedDatabase.Kind.POSTGRES);
    database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, a numeric(10,2) NOT NULL DEFAULT 7, b numeric, c"
            + " int[], d text[])",
        "ALTER TABLE t ALTER c SET STORAGE EXTERNAL, ALTER d SET STORAGE EXTERNAL",
        "INSERT INTO t VALUES (1, 1, 1, array_fill(5, ARRAY[3000]), ARRAY[repeat('x', 9000)]), (2,"
            + " 'NaN', 1, NULL, NULL)");
    assertThat(once().exits(3).count("rejected")).isEqualTo(1);
    database.execute(
        "UPDATE t SET a = 2 WHERE id = 1",
        "INSERT INTO t VALUES (3, 1, 'Infinity', NULL, NULL), (4, 1, 1, '{{1},{2}}', NULL), (5, 1,"
            + " 1, NULL, '{{a},{b}}')");

    assertThat(once().exits(3).count("rejected")).isEqualTo(3);
    assertThat(rows("t")).singleElement().asString().contains("5,".repeat(2999), "x".repeat(9000));
    assertThat(tool.rows("silver.t").get(0).get("a").asDouble()).isEqualTo(2);
  }

  @Test
  void statementsThatLeaveLittleTraceLeadToASnapshot() throws Exception {
    open(LoggedDatabase.Kind.POSTGRES);
    for (String table : List.of("filled", "emptied", "detached")) {
      database.execute(
          "CREATE TABLE %1$s (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE %1$s_1 PARTITION OF %1$s FOR VALUES FROM (0) TO (9); INSERT INTO %1$s VALUES (1), (2)"
              .formatted(table));
    }
    for (String table : List.of("renamed", "readded", "computed")) {
      database.execute(
          "CREATE TABLE %1$s (id int PRIMARY KEY, g int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO %1$s VALUES (1)"
              .formatted(table));
    }
    once().exits(0);
    database.execute(
        "ALTER TABLE filled ADD x int DEFAULT 5; ALTER TABLE filled ALTER x DROP DEFAULT",
        "CREATE TABLE emptied_2 PARTITION OF emptied FOR VALUES FROM (9) TO (99); INSERT INTO"
            + " emptied VALUES (10)",
        "TRUNCATE emptied_2",
        "ALTER TABLE detached DETACH PARTITION detached_1",
        "DELETE FROM detached_1 WHERE id = 1",
        "ALTER TABLE detached ATTACH PARTITION detached_1 FOR VALUES FROM (0) TO (9)",
        "ALTER TABLE renamed ADD draft int; UPDATE renamed SET draft = 5",
        "ALTER TABLE renamed RENAME draft TO x",
        "ALTER TABLE readded ADD x int; UPDATE readded SET x = 5",
        "ALTER TABLE readded DROP x; ALTER TABLE readded ADD x int",
        "ALTER TABLE computed ALTER g DROP EXPRESSION");

    once();

    assertThat(rows("filled")).containsExactly("{\"x\":5}", "{\"x\":5}");
    assertThat(rows("emptied")).hasSize(2);
    assertThat(rows("detached")).hasSize(1);
    assertThat(rows("renamed")).singleElement().asString().contains("\"x\":5");
    assertThat(rows("readded")).containsExactly("{\"x\":null}");
    assertThat(rows("computed")).containsExactly("{\"g\":2}");
  }

  @Test
  void mySqlGivesTheSameExactValuesInASnapshotAndInTheLog() throws Exception {
    open(LoggedDatabase.Kind.MYSQL);
    String values = "'a,b', 'c\\\\d', 1.2345678, 16777216, 0, '0000-00-00')";
    database.execute(
        "CREATE TABLE t (id int, a enum('a,b'), b enum('c\\\\d'), c float, d float, e year, f"
            + " timestamp NULL, PRIMARY KEY (id, a))",
        "INSERT IGNORE INTO t VALUES (1, " + values,
        "INSERT IGNORE INTO t VALUES (3, " + values);
    once().exits(0);
    database.execute("INSERT IGNORE INTO t VALUES (2, " + values, "DELETE FROM t WHERE id = 3");
    once().exits(0);

    assertThat(rows("t"))
        .hasSize(2)
        .allSatisfy(
            row ->
                assertThat(row)
                    .contains(
                        "\"a,b\"", "\"c\\\\d\"", "1.2345678", "6777216", "\"e\":0", "\"f\":null"));
  }

  private void open(LoggedDatabase.Kind kind) throws Exception {
    tool = new Tool(home);
    database = new LoggedDatabase(kind);
  }

  private Result once() {
    return tool.run(database.command("run", "--source-table", "*", "--once"));
  }

  private List<String> rows(String table) {
    return tool.rows("silver." + table).stream()
        .map(row -> ((ObjectNode) row).remove(List.of("id", Companions.VERSION_COLUMN)).toString())
        .toList();
  }
}
