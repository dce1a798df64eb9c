package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.table.Companions;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Statements that change rows and leave little in the log. */
@Tag("slow")
class QuietStatementsIT extends DatabaseScene {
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
    once("*").exits(0);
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

    once("*");

    assertThat(values("filled")).containsExactly("{\"x\":5}", "{\"x\":5}");
    assertThat(values("emptied")).hasSize(2);
    assertThat(values("detached")).hasSize(1);
    assertThat(values("renamed")).singleElement().asString().contains("\"x\":5");
    assertThat(values("readded")).containsExactly("{\"x\":null}");
    assertThat(values("computed")).containsExactly("{\"g\":2}");
  }

  private List<String> values(String table) {
    return tool.rows("silver." + table).stream()
        .map(row -> ((ObjectNode) row).remove(List.of("id", Companions.VERSION_COLUMN)).toString())
        .toList();
  }
}
