package dev.tidemark.e2e;

import static dev.tidemark.e2e.LoggedDatabase.Kind.MYSQL;
import static dev.tidemark.e2e.LoggedDatabase.Kind.POSTGRES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The application that writes to a mirrored database neither fails nor waits. */
@Tag("slow")
class UnharmedApplicationIT extends DatabaseScene {
  private static final String WORDS =
      "words tsvector GENERATED ALWAYS AS (to_tsvector('simple', body)) STORED";

  @Test
  void postgres18TakesUpdatesOfTablesWithStoredGeneratedColumns() throws Exception {
    open(
        LoggedDatabase.onPostgres18(),
        "CREATE TABLE posts (id int PRIMARY KEY, body text, " + WORDS + ")",
        "CREATE TABLE scored (id int PRIMARY KEY DEFERRABLE, body text, " + WORDS + ")",
        "CREATE TABLE plain (id int PRIMARY KEY, body text, g int GENERATED ALWAYS AS (id * 2))");
    List<String> tables = List.of("posts", "scored", "plain");
    for (String table : tables) {
      database.execute("INSERT INTO " + table + " (id, body) VALUES (1, 'a'), (2, 'b')");
    }
    once("*").exits(0);

    for (String table : tables) {
      database.execute(
          "UPDATE " + table + " SET body = 'c'", "DELETE FROM " + table + " WHERE id = 2");
    }
    once("*").exits(0);

    assertThat(rows("posts", "id", "body", "words")).containsExactly("1 c 'c':1");
    assertThat(rows("scored", "id", "body", "words")).containsExactly("1 c 'c':1");
    assertThat(rows("plain", "id", "body", "g")).containsExactly("1 c ");
  }

  @Test
  void postgres18IsLeftAloneWhereWholeRowsWouldRefuseUpdates() throws Exception {
    open(
        LoggedDatabase.onPostgres18(),
        "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, g int GENERATED ALWAYS AS (id * 2))",
        "CREATE TABLE listed (id int PRIMARY KEY, n int NOT NULL DEFAULT 0, note text)",
        "CREATE UNIQUE INDEX both_columns ON listed (id, n)",
        "ALTER TABLE listed REPLICA IDENTITY USING INDEX both_columns",
        "CREATE PUBLICATION theirs FOR TABLE listed (id, n)",
        "INSERT INTO t VALUES (1); INSERT INTO listed VALUES (1)");
    String updates = "UPDATE t SET id = id + 1; UPDATE listed SET id = id + 1";

    assertThat(once("t").exits(2).err()).contains("virtual");
    assertThat(once("listed").exits(2).err()).contains("theirs");
    database.execute(updates);
    database.execute(remedies(init().exits(3)));
    once("t").exits(0);
    database.execute(updates);

    database.execute("ALTER TABLE t ADD h int GENERATED ALWAYS AS (id * 3)");
    once("t").exits(2);
    database.execute(updates);
  }

  @Test
  void theShippedScriptLeavesPostgres18TakingUpdates() throws Exception {
    open(
        LoggedDatabase.onPostgres18(),
        "CREATE TABLE posts (id int PRIMARY KEY, body text, " + WORDS + ")",
        "CREATE TABLE scored (id int PRIMARY KEY, body text, scores float8[], " + WORDS + ")",
        "CREATE TABLE t (id int PRIMARY KEY, scores float8[], g int GENERATED ALWAYS AS (id * 2))",
        "CREATE TABLE plain (id int PRIMARY KEY, scores float8[])",
        "CREATE PUBLICATION tidemark FOR ALL TABLES",
        Workspace.read("debezium-config/postgres-replica-identity.sql"));

    database.execute("DELETE FROM posts; DELETE FROM scored; DELETE FROM t");
    assertThat(
            database.value(
                "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relreplident"
                    + " = 'f'"))
        .contains("plain", "scored");
  }

  @Test
  void theShippedScriptForAllTablesLeavesThoseWithoutAKeyTakingUpdates() throws Exception {
    open(
        LoggedDatabase.onPostgres18(),
        "CREATE TABLE t (id int, body text, " + WORDS + ") PARTITION BY RANGE (id)",
        "CREATE TABLE t_1 PARTITION OF t FOR VALUES FROM (0) TO (10)",
        "CREATE TABLE keyed (id int PRIMARY KEY)");
    database.execute(Workspace.read("debezium-config/postgres-all-tables.sql").split("(?=\nDO )"));

    database.execute(
        "CREATE TABLE t_2 PARTITION OF t FOR VALUES FROM (10) TO (20)",
        "CREATE TABLE copy AS SELECT 1 AS id",
        "ALTER TABLE keyed DROP CONSTRAINT keyed_pkey",
        "INSERT INTO t VALUES (1), (11)",
        "DELETE FROM t; DELETE FROM copy; DELETE FROM keyed");

    assertThat(database.value("SELECT count(*) FROM pg_publication_tables")).isEqualTo("4");
  }

  @Test
  void aNewPartitionOfATableWithoutAKeyTakesUpdates() throws Exception {
    open(
        POSTGRES,
        "CREATE TABLE t (id int, n int) PARTITION BY RANGE (id)",
        "CREATE TABLE t_1 PARTITION OF t FOR VALUES FROM (0) TO (10)",
        "INSERT INTO t VALUES (1, 0), (2, 0)");
    once("t", "--key", "id").exits(0);

    database.execute(
        "CREATE TABLE t_2 PARTITION OF t FOR VALUES FROM (10) TO (20)",
        "INSERT INTO t VALUES (11, 0)",
        "UPDATE t SET n = 1");
    try (Running job = start("t")) {
      Tool.awaitThat(() -> assertMirrored("t", "id", "n"));
      database.execute("CREATE TABLE t_3 PARTITION OF t FOR VALUES FROM (20) TO (30)");
      Tool.awaitThat(
          () ->
              assertThat(database.value("SELECT count(*) FROM pg_publication_rel")).isEqualTo("3"));
      database.execute("UPDATE t SET id = 21 WHERE id = 1", "UPDATE t SET n = 2");
      Tool.awaitThat(() -> assertMirrored("t", "id", "n"));
      database.execute("TRUNCATE t_2");
      Tool.awaitThat(() -> assertThat(rows("t", "id", "n")).containsExactly("2 2", "21 2"));
      job.stop().exits(0);
    }
  }

  @Test
  void ourAlterTableGivesWayAndIsTriedAgain() throws Exception {
    open(POSTGRES, "CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)");
    CompletableFuture<Result> run;
    try (Connection reader = database.connect();
        Statement reading = reader.createStatement()) {
      reading.execute("BEGIN; SELECT * FROM t");
      run = onceInBackground("t", "--append-only");
      Tool.awaitThat(
          () ->
              assertThat(database.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
                  .isEqualTo("1"));
      database.execute("SET lock_timeout = '1500ms'", "INSERT INTO t VALUES (2)");
    }

    run.join().exits(0);
    assertMirrored("t", "id");
  }

  @Test
  void mySqlIsReadExactlyBesideWritersAndAnOpenTransaction() throws Exception {
    open(
        MYSQL,
        "CREATE TABLE accounts (id int PRIMARY KEY, n int)",
        "CREATE TABLE clicks (id int)",
        "CREATE TABLE other (id int)",
        "INSERT INTO accounts VALUES (1, 0), (2, 0), (3, 0)");
    database.execute("GRANT LOCK TABLES ON " + database.name + ".* TO " + LoggedDatabase.USER);
    String flushes = flushes();
    AtomicBoolean writing = new AtomicBoolean(true);
    ExecutorService threads = Executors.newCachedThreadPool();
    try (Connection slow = database.connect();
        Statement open = slow.createStatement()) {
      // Each commit is then in the log for a while before any reader can see it.
      open.execute("SET GLOBAL sync_binlog = 1, GLOBAL binlog_group_commit_sync_delay = 50000");
      open.execute("BEGIN; SELECT * FROM clicks; INSERT INTO other VALUES (1)");
      List<Future<Integer>> writers =
          IntStream.range(1, 4).mapToObj(id -> threads.submit(() -> write(id, writing))).toList();
      try {
        once("accounts").exits(0);
        once("clicks", "--append-only").exits(0);
      } finally {
        writing.set(false);
        open.execute("ROLLBACK");
        open.execute("SET GLOBAL sync_binlog = 0, GLOBAL binlog_group_commit_sync_delay = 0");
      }
      for (Future<Integer> writer : writers) {
        assertThat(writer.get()).isPositive();
      }
    } finally {
      threads.shutdown();
    }

    once("*", "--append-only").exits(0);
    assertMirrored("accounts", "id", "n");
    assertMirrored("clicks", "id");
    assertThat(flushes()).isEqualTo(flushes);
    init().exits(0);
    assertThat(
            List.of(
                Files.readString(home.resolve("connector.json")),
                Workspace.read("debezium-config/mysql.json")))
        .allMatch(settings -> settings.matches("(?s).*snapshot.locking.mode\" ?: \"none.*"));
    assertThat(Files.readString(home.resolve("connector.json")))
        .contains("accounts")
        .doesNotContain("clicks");
  }

  private int write(int id, AtomicBoolean writing) throws SQLException {
    int done = 0;
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement()) {
      statement.execute("SET lock_wait_timeout = 2");
      for (; writing.get(); done++) {
        statement.execute("BEGIN");
        statement.execute("INSERT INTO accounts VALUES (" + (id * 1_000_000 + done) + ", 0)");
        statement.execute("UPDATE accounts SET n = n + 1 WHERE id = " + id);
        statement.execute("INSERT INTO clicks VALUES (" + id + ")");
        statement.execute("COMMIT");
      }
    }
    return done;
  }

  private String flushes() throws SQLException {
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SHOW GLOBAL STATUS LIKE 'Com_flush'")) {
      row.next();
      return row.getString(2);
    }
  }
}
