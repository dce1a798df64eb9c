package dev.tidemark.e2e;

import static dev.tidemark.e2e.VerifyTopicIT.assertVerdict;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Workspace;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A key of bytes, which a table holds as hex digits, from the database itself. */
@Tag("slow")
class BinaryKeyIT {
  private static final Path CASE = Workspace.ROOT.resolve("fixtures/database-cases/binary-key");

  @TempDir Path home;

  @Test
  void isMirroredAndMendedAndAMissingColumnIsADifference() throws Exception {
    Tool tool = new Tool(home);
    LoggedDatabase database = new LoggedDatabase(LoggedDatabase.Kind.MYSQL);
    for (String script : List.of("before.sql", "after.sql")) {
      database.execute(Files.readAllLines(CASE.resolve(script)).toArray(String[]::new));
      tool.run(database.command("run", "--source-table", "*", "--once")).exits(0);
    }
    assertThat(tool.run("show", "--format", "csv").out().lines())
        .containsExactly(
            "id,hits", "00c4d2e67f8049119a2b3c4d5e6f7000,3", "9b7e0a441c2d4f60b511aa0102030000,20");
    assertVerdict(tool.run(database.command("verify")).exits(0), "equal");

    database.execute(
        "UPDATE sessions SET id = unhex('ff') WHERE hits = 3",
        "ALTER TABLE sessions ADD note varchar(9) DEFAULT 'new'");
    String fixes = home.resolve("fixes.jsonl").toString();
    for (List<String> mending :
        List.of(
            List.of("apply", fixes, "--table=silver.sessions"),
            List.of("alter", "--retype-column", "note=string"))) {
      assertThat(tool.run(database.command("verify", "--fixes", fixes)).exits(3).out())
          .contains("\"different\"", "lacks the source's columns note", "--retype-column");
      tool.run(mending.toArray(String[]::new)).exits(0);
    }
    assertVerdict(
        tool.run(database.command("verify", "--exclude-column", "note")).exits(0), "equal");
    tool.run(database.command("verify", "--fixes", fixes)).exits(3);
    tool.run("apply", fixes, "--table=silver.sessions").exits(0);
    assertVerdict(tool.run(database.command("verify")).exits(0), "equal");
  }
}
