package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Result;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A value that its column cannot hold never turns into another, and stops only its own table. */
@Tag("slow")
class UnfitValuesIT extends DatabaseScene {
  /**
   * @param fit a value that the column holds
   * @param fitAsText how the column spells that once it is text
   * @param unfit a value that it cannot hold, as the database prints it
   */
  private record Unfit(String type, String fit, String fitAsText, String unfit) {}

  @Test
  void postgres() throws Exception {
    open(LoggedDatabase.onPostgres18());
    check(
        "SELECT 1",
        "timestamp DEFAULT '0001-01-01'",
        new Unfit("numeric(10,2) NOT NULL DEFAULT 7", "1.5", "1.50", "NaN"),
        new Unfit("interval", "8.2 seconds", "8200000", "1 year 2 mons"),
        new Unfit("interval", "0", "0", "-infinity"),
        new Unfit("interval", "0", "0", "2000000000 days"),
        new Unfit(
            "timestamp",
            "2024-02-29 01:02:03",
            "2024-02-29T01:02:03.000000",
            "294276-12-31 23:59:59"),
        new Unfit("int[]", "{1,NULL}", "[1,null]", "{{1},{2}}"),
        new Unfit("date[]", "{2024-02-29}", "[\"2024-02-29\"]", "[0:0]={2024-02-29}"),
        new Unfit("numeric(4,2)[]", "{1.5}", "[\"1.50\"]", "{1.50,NaN}"),
        new Unfit("bytea[]", "{\"\\\\x00ff\"}", "[\"00ff\"]", "{{\"\\\\x00\"}}"),
        new Unfit("varbit(1)", "1", "true", ""));
  }

  @Test
  void mySql() throws Exception {
    open(LoggedDatabase.onMySqlIn("Asia/Shanghai", "unfit"));
    check(
        "SET sql_mode = 'ALLOW_INVALID_DATES'",
        "enum('a,b') DEFAULT 'a,b'",
        new Unfit("date NOT NULL DEFAULT '2000-01-01'", "2020-02-29", "2020-02-29", "2020-02-30"),
        new Unfit("date", "2020-02-29", "2020-02-29", "2020-00-15"),
        new Unfit(
            "datetime(3)",
            "2020-02-29 01:02:03",
            "2020-02-29T01:02:03.000000",
            "2021-02-29 01:02:03.500"));
  }

  /**
   * Each kind has a table, in which the row 2 gets the unfit value. The first kind also has one
   * that holds it from the start. A healthy table has an {@code oddKey}, by which a delete has to
   * find its row.
   */
  private void check(String session, String oddKey, Unfit... kinds) throws Exception {
    database.execute(
        "CREATE TABLE healthy (id int, k " + oddKey + ", PRIMARY KEY (id, k))",
        "INSERT INTO healthy (id) VALUES (1), (3)");
    for (int i = 0; i < kinds.length; i++) {
      database.execute(
          "CREATE TABLE t" + i + " (id int PRIMARY KEY, v " + kinds[i].type + ")",
          "INSERT INTO t%d VALUES (1, '%s'), (2, '%2$s')".formatted(i, kinds[i].fit));
    }
    Tool pausing = tool;
    Tool rejecting = new Tool(home.resolve("rejecting"));
    run(pausing).exits(0);
    run(rejecting).exits(0);
    for (int i = 0; i < kinds.length; i++) {
      database.execute(
          session,
          "UPDATE t%d SET v = '%s' WHERE id = 2".formatted(i, kinds[i].unfit),
          "INSERT INTO t%d VALUES (3, '%s')".formatted(i, kinds[i].fit));
    }
    database.execute(
        session,
        "CREATE TABLE loaded (id int PRIMARY KEY, v " + kinds[0].type + ")",
        "INSERT INTO loaded SELECT * FROM t0",
        "INSERT INTO healthy (id) VALUES (2)",
        "DELETE FROM healthy WHERE id = 3");

    JsonNode paused = run(pausing).exits(1).json().get("paused");

    assertMirrored("healthy", "id");
    assertThat(paused).hasSize(kinds.length + 1);
    for (JsonNode table : paused) {
      assertThat(table.toString()).contains("column v", "id=2", "--retype-column v=string");
      Tool.asPrinted(table.get("remedy").asText()).exits(0);
    }
    run(pausing).exits(0);
    for (int i = 0; i <= kinds.length; i++) {
      Unfit kind = kinds[i % kinds.length];
      assertThat(rows(i < kinds.length ? "t" + i : "loaded", "id", "v"))
          .containsExactly("1 " + kind.fitAsText, "2 " + kind.unfit, "3 " + kind.fitAsText);
    }
    pausing.run(database.command("verify", "--all")).exits(0);

    tool = rejecting;
    assertThat(run(rejecting, "--on-bad-record", "always-reject").exits(3).count("rejected"))
        .isEqualTo(kinds.length + 1);
    for (int i = 0; i <= kinds.length; i++) {
      assertThat(rows(i < kinds.length ? "t" + i : "loaded", "id")).containsExactly("1", "3");
    }
    database.drop();
  }

  private Result run(Tool by, String... more) {
    return by.run(
        database.command(
            "run",
            ArrayUtils.addAll(
                more, "--source-table", "*", "--once", "--no-maintenance", "--parallelism=1")));
  }
}
