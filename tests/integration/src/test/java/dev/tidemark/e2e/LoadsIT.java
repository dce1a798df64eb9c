package dev.tidemark.e2e;

import static dev.tidemark.e2e.LoggedDatabase.Kind.MYSQL;
import static dev.tidemark.e2e.LoggedDatabase.Kind.POSTGRES;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.load.Load;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.table.LocalFileIo;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A table's first load: what interrupts it, and what goes on beside it. */
@Tag("slow")
class LoadsIT extends LoadScene {
  @ParameterizedTest
  @EnumSource
  void afterAKillOnlyTheRestIsReadAndOnAsManyConnectionsAsAllowed(LoggedDatabase.Kind kind)
      throws Exception {
    openPeople(kind);
    gate.hold("people");
    String[] first = inChunks("--source-table", "people", "--once", "--parallelism", "1");
    try (Program.Running killed = tool.process("512m", database.command("run", first)).start()) {
      admit("people", 5);
      assertThat(killed.process().isAlive()).isTrue();
    }
    long stored = storedChunks("people").stream().mapToLong(Load.Part::events).sum();
    assertThat(stored).isBetween(ROWS / 4L, ROWS * 3 / 4L);
    assertThat(hasSnapshot("people")).isFalse();
    removeOrphansOfAnyAge();
    Tool.awaitThat(() -> assertThat(gate.waiting()).isZero());

    CompletableFuture<Result> second =
        onceInBackground("people", inChunks("--parallelism", "3", "--load-connections", "2"));
    Tool.awaitThat(() -> assertThat(gate.waiting()).isEqualTo(2));
    gate.open();

    assertThat(second.join().exits(0).count("events")).isEqualTo(ROWS - stored);
    assertThat(gate.mostLanes()).isEqualTo(2);
    assertThat(tool.withTable("silver.people", Table::snapshots))
        .allMatch(snapshot -> snapshot.summary().get("total-records").equals("" + ROWS));
    assertPeopleMirrored();
  }

  private void removeOrphansOfAnyAge() throws Exception {
    Path orphan = Files.createFile(home.resolve("warehouse/silver/people/data/orphan.parquet"));
    try (Stream<Path> files = Files.walk(home.resolve("warehouse"))) {
      for (Path file : files.toList()) {
        Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(Duration.ofDays(9))));
      }
    }
    tool.withTable("silver.people", table -> Maintenance.cleanUp(table, true));
    assertThat(orphan).doesNotExist();
  }

  @ParameterizedTest
  @EnumSource
  void aLostConnectionOrARestartOfTheDatabaseCostsOnlyTheOpenChunks(LoggedDatabase.Kind kind)
      throws Exception {
    openPeople(kind);
    gate.hold("people");
    try (Running job = start("people", inChunks("--load-connections", "1"))) {
      admit("people", 3);
      List<Load.Part> first = storedChunks("people");
      gate.cut();
      database.execute("UPDATE people SET n = 1 WHERE id IN (1, 99)");
      admitUntilStored("people", 4);
      List<Load.Part> second = storedChunks("people");
      database.restart();
      database.execute("DELETE FROM people WHERE id IN (2, 98)");
      admitUntilStored("people", second.size() + 1);
      assertThat(storedChunks("people")).containsAll(first).containsAll(second);
      assertThat(hasSnapshot("people")).isFalse();

      gate.open();
      Tool.awaitThat(this::assertPeopleMirrored);
      job.stop().exits(0);
    }
  }

  @Test
  void aLoadThatHasLostAFileStartsAnew() throws Exception {
    openPeople(POSTGRES);
    gate.hold("people");
    try (Running job = start("people", inChunks())) {
      admit("people", 3);
      assertThat(job.stop().exits(0).err())
          .containsPattern("silver.people: Its first load was left at .* goes on with it");
    }
    gate.open();
    Files.delete(
        LocalFileIo.path(
            storedChunks("people").get(1).files().stream()
                .filter(file -> file.endsWith(".parquet"))
                .findAny()
                .orElseThrow()));

    assertThat(once("people", inChunks()).exits(0).count("events")).isEqualTo(ROWS);
    assertPeopleMirrored();
  }

  @ParameterizedTest
  @EnumSource
  void smallTablesLandFirstAndGoOnBesideALargeOne(LoggedDatabase.Kind kind) throws Exception {
    openPeople(
        kind,
        "CREATE TABLE shops (id int PRIMARY KEY)",
        "INSERT INTO shops VALUES (1)",
        "CREATE TABLE vacant (id int PRIMARY KEY, name text)");
    gate.hold("people");
    gate.admit(2);
    try (Running job = start("*", inChunks("--load-connections", "1"))) {
      Tool.awaitThat(
          () -> {
            // The only lane may have taken a chunk before the small tables were ready.
            if (gate.admitted() < ROWS / CHUNK_ROWS / 2 && gate.waiting() > 0) {
              admit("people", 1);
            }
            assertMirrored("shops", "id");
          });
      Tool.awaitThat(() -> assertThat(gate.waiting()).isPositive());
      database.execute("UPDATE people SET n = 1");
      assertShopsGoOn(2);

      Tool.awaitThat(
          () -> {
            JsonNode status = status("people");
            assertThat(status.path("verdict").asText()).isEqualTo("loading");
            assertThat(status.at("/load/percent").asInt()).isBetween(1, 99);
            assertThat(status.at("/load/rows").asInt()).isPositive();
          });
      Tool.awaitThat(() -> assertThat(openTransactions()).isEqualTo("0"));
      assertThat(hasSnapshot("people")).isFalse();
      gate.open();
      Tool.awaitThat(this::assertPeopleMirrored);
      Tool.awaitThat(() -> assertThat(status("people").hasNonNull("load")).isFalse());
      Tool.awaitThat(() -> assertThat(status("vacant").hasNonNull("load")).isFalse());
      assertThat(tool.withTable("silver.vacant", Table::schema).findField("name")).isNotNull();
      job.stop().exits(0);
    }
  }

  private String openTransactions() throws SQLException {
    return database.value(
        database.isPostgres()
            ? "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND"
                + " backend_type = 'client backend' AND xact_start IS NOT NULL AND pid <>"
                + " pg_backend_pid()"
            : "SELECT count(*) FROM information_schema.innodb_trx");
  }

  @Test
  void aLoadThatWaitsForATransactionNamesItAndHoldsUpNothing() throws Exception {
    openPeople(POSTGRES, "CREATE TABLE shops (id int PRIMARY KEY)", "INSERT INTO shops VALUES (1)");
    once("*").exits(0);
    try (Connection open = database.connect();
        Statement statement = open.createStatement()) {
      database.execute("CREATE TABLE late (id int PRIMARY KEY)");
      open.setAutoCommit(false);
      ResultSet session =
          statement.executeQuery("INSERT INTO late VALUES (1) RETURNING pg_backend_pid()");
      assertThat(session.next()).isTrue();
      String pid = session.getString(1);
      try (Running job = start("*")) {
        Tool.awaitThat(
            () -> assertThat(status("late").at("/load/waitingFor").asText()).contains(pid));
        assertShopsGoOn(2);

        open.commit();
        Tool.awaitThat(() -> assertThat(rows("late", "id")).containsExactly("1"));
        job.stop().exits(0);
      }
    }
  }

  /** A new row is committed, and PostgreSQL's slot moves past it. */
  private void assertShopsGoOn(int id) throws SQLException {
    database.execute("INSERT INTO shops VALUES (" + id + ")");
    Tool.awaitThat(() -> assertMirrored("shops", "id"));
    if (database.isPostgres()) {
      String moved =
          "SELECT bool_or(confirmed_flush_lsn >= '%s') FROM pg_replication_slots WHERE database = current_database() AND NOT temporary"
              .formatted(database.value("SELECT pg_current_wal_lsn()"));
      database.execute("INSERT INTO shops VALUES (" + -id + ")");
      Tool.awaitThat(() -> assertThat(database.value(moved)).isEqualTo("t"));
    }
  }

  @Test
  void aLargeValueThatTheLogLeavesOutFollowsItsRowPastTheChunks() throws Exception {
    openPeople(
        POSTGRES,
        "ALTER TABLE people ADD body text, ALTER body SET STORAGE EXTERNAL",
        "UPDATE people SET body = repeat(email, 200)",
        "VACUUM FULL people",
        "DELETE FROM people WHERE id < 9",
        "VACUUM people");
    gate.hold("people");
    CompletableFuture<Result> run = onceInBackground("people", inChunks("--load-connections", "1"));
    admit("people", 3);

    // No chunk sees this row, and the log does not have its value.
    assertThat(database.value("UPDATE people SET n = 1 WHERE id = 70 RETURNING ctid"))
        .isEqualTo("(0,1)");
    database.execute(
        "BEGIN",
        "UPDATE people SET id = 0 WHERE id = 12",
        "UPDATE people SET id = 12 WHERE id = 60",
        "UPDATE people SET id = 60 WHERE id = 0",
        "COMMIT");
    gate.open();

    run.join().exits(0);
    assertMirrored("people", "id", "n", "email", "body");
  }

  @Test
  void theBoundsOfMySqlsChunksGiveNoPrivateKeyAway() throws Exception {
    openPeople(MYSQL, "ALTER TABLE people DROP PRIMARY KEY, ADD PRIMARY KEY (email)");
    gate.hold("people");
    try (Running job = start("people", inChunks("--hash-column", "email"))) {
      admit("people", 3);
      job.stop().exits(0);
    }
    assertThat(StoredText.filesWith(home, "@example.com")).isEmpty();

    gate.open();
    once("people", inChunks()).exits(0);
    assertMirrored("people", "id", "n");
    assertThat(StoredText.filesWith(home, "@example.com")).isEmpty();
  }
}
