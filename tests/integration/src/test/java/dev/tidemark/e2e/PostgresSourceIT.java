package dev.tidemark.e2e;

import static dev.tidemark.e2e.LoggedDatabase.Kind.POSTGRES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.database.ChangeLog;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.database.SourceRow;
import dev.tidemark.database.SourceSnapshot;
import dev.tidemark.dialect.Databases;
import dev.tidemark.fixtures.PostgresServer;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import org.apache.commons.lang3.function.Failable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What PostgreSQL's log and snapshots do at their edges. */
@Tag("slow")
class PostgresSourceIT extends DatabaseScene {
  private static final String PARTED =
      "CREATE TABLE %1$s (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE %1$s_1"
          + " PARTITION OF %1$s FOR VALUES FROM (0) TO (9); INSERT INTO %1$s VALUES (1);";

  @Test
  void aSnapshotShowsNoTableThatWasAlteredAfterItOpened() throws Exception {
    open(POSTGRES, PARTED.formatted("attached"), PARTED.formatted("emptied"));
    for (String table :
        List.of("abandoned", "locked", "renamed", "rewritten", "swapped", "whole")) {
      database.execute(
          "CREATE TABLE %1$s (id int PRIMARY KEY); INSERT INTO %1$s VALUES (1)".formatted(table));
    }
    database.execute(
        "INSERT INTO abandoned SELECT generate_series(2, 200000)",
        "SELECT pg_create_logical_replication_slot('%s_snapshot', 'pgoutput')"
            .formatted(database.name));
    List<String> read = new ArrayList<>();
    try (Database session = session();
        Connection other = database.connect();
        Statement locking = other.createStatement()) {
      ReadRequest request = prepared(session);
      try (SourceSnapshot snapshot = session.openSnapshot(request, Set.of())) {
        assertThat(ofSlots("string_agg(slot_name, ' ')")).isEqualTo(database.name);
        database.execute(
            "CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (10)",
            "ALTER TABLE attached ATTACH PARTITION late FOR VALUES FROM (9) TO (99)",
            "TRUNCATE emptied_1",
            "ALTER TABLE renamed RENAME id TO number",
            "ALTER TABLE rewritten ALTER id TYPE int USING id + 1",
            "ALTER TABLE swapped RENAME TO away; CREATE TABLE swapped (id int)",
            "INSERT INTO whole VALUES (2)");
        locking.execute("BEGIN; LOCK TABLE locked");
        for (DatabaseTable table : request.tables()) {
          String name = table.name().table();
          assertThat(snapshot.read(table, row -> read.add(name) && !name.equals("abandoned")))
              .isEqualTo(read.contains(name));
        }
        database.execute("SET lock_timeout = '5s'", "TRUNCATE abandoned, whole");
      }
    }
    assertThat(read).containsExactly("abandoned", "whole");
  }

  @Test
  void aLoadThatIsHeldUpGivesWayToAMigration() throws Exception {
    open(POSTGRES, "CREATE TABLE t AS SELECT generate_series(1, 20000) id, repeat('x', 1000) b");
    try (Database session = session()) {
      ReadRequest request = prepared(session);
      try (SourceSnapshot snapshot = session.openSnapshot(request, Set.of())) {
        Predicate<SourceRow> migrating =
            row -> {
              Failable.run(
                  () -> database.execute("SET lock_timeout = '20s'", "ALTER TABLE t ADD n int"));
              return true;
            };
        assertThatThrownBy(() -> snapshot.read(request.tables().get(0), migrating))
            .isInstanceOf(DatabaseProblem.class)
            .hasMessageContaining("gave way");
      }
    }
    assertThat(database.value("SELECT count(n) FROM t")).isEqualTo("0");
  }

  @Test
  void whatATransactionDoesToAPartitionIsKnownOnceTheLogHasShownIt() throws Exception {
    open(POSTGRES);
    for (String table : List.of("detached", "emptied", "grown")) {
      database.execute(PARTED.formatted(table));
    }
    try (Database session = session();
        ChangeLog log = openLog(session)) {
      database.execute("INSERT INTO emptied VALUES (2)");
      readToEnd(session, log);
      assertThat(log.unseen()).isEmpty();

      database.execute(
          "BEGIN",
          "TRUNCATE emptied_1; INSERT INTO emptied VALUES (3)",
          "ALTER TABLE detached DETACH PARTITION detached_1",
          "CREATE TABLE grown_2 PARTITION OF grown FOR VALUES FROM (9) TO (99)",
          "COMMIT");
      readToEnd(session, log);
      assertThat(log.unseen().keySet())
          .extracting(name -> name.table())
          .containsExactlyInAnyOrder("detached", "emptied");
    }
  }

  @Test
  void noCommitCutsATransactionThatTruncatesAPartition() throws Exception {
    open(POSTGRES, PARTED.formatted("t"));
    try (Running job = start("t")) {
      Tool.awaitThat(() -> assertMirrored("t", "id"));
      for (int id = 2; id < 5; id++) {
        database.execute("BEGIN; TRUNCATE t_1; INSERT INTO t VALUES (" + id + "); COMMIT");
        Tool.awaitThat(() -> assertMirrored("t", "id"));
      }
      job.stop().exits(0);
    }
    tool.withTable(
        "silver.t",
        table ->
            assertThat(table.snapshots()).allMatch(each -> Tool.rows(table, each).size() == 1));
  }

  @Test
  void theDeleteOfAnErasedKeyOfZeroIsNotTakenForAConnectorsFiller() throws Exception {
    open(
        POSTGRES,
        "CREATE TABLE t (id int PRIMARY KEY, n int); ALTER TABLE t REPLICA IDENTITY FULL",
        "INSERT INTO t VALUES (0, 7), (1, 7)");
    once("t").exits(0);
    tool.run("erase", "--table", "silver.t", "--where", "id = 0").exits(0);
    database.execute("DELETE FROM t WHERE id = 0");

    once("t").exits(0);

    assertMirrored("t", "id");
  }

  @Test
  void onlyAnAcknowledgementMovesTheSlotAndAReaderThatIsAwayHoldsUpNoShutdown() throws Exception {
    PostgresServer server =
        PostgresServer.start(
            LoggedDatabase.USER,
            LoggedDatabase.PASSWORD,
            List.of("-c", "wal_level=logical", "-c", "wal_sender_timeout=100ms"));
    open(new LoggedDatabase(POSTGRES, server.port(), "shop"), "CREATE TABLE t (id int, b text)");
    try (Database session = session();
        ChangeLog log = openLog(session)) {
      String start = ofSlots("confirmed_flush_lsn");
      long end = readToEnd(session, log);
      String now = database.value("SELECT now()");
      Tool.awaitThat(
          () ->
              assertThat(
                      database.value(
                          "SELECT count(*) FROM pg_stat_replication WHERE reply_time > '%s'::timestamptz + '1s'"
                              .formatted(now)))
                  .isEqualTo("1"));
      assertThat(ofSlots("confirmed_flush_lsn")).isEqualTo(start);
      log.acknowledge(end);
      Tool.awaitThat(() -> assertThat(ofSlots("confirmed_flush_lsn - '0/0'")).isEqualTo("" + end));

      database.execute("INSERT INTO t SELECT generate_series(1, 20000), repeat('x', 1000)");
      new Program("kill", "sh", "-c", "kill -INT " + server.process().process().pid())
          .run()
          .exits(0);
      server.process().result(Tool.PATIENCE).exits(0);
      assertThatThrownBy(() -> log.read(listener(new AtomicLong()), Duration.ZERO))
          .isInstanceOf(DatabaseProblem.class);
    }
  }

  @Test
  void bytesThatUnicodeLacksPauseOnlyTheirOwnTable() throws Exception {
    for (String encoding : List.of("SQL_ASCII", "WIN1252")) {
      open(POSTGRES);
      recreate("ENCODING '" + encoding + "' TEMPLATE template0");
      String good = "größe_" + database.name;
      String bad = "bad_" + database.name;
      database.execute(
          "CREATE TABLE %s (id int PRIMARY KEY, süß text[])".formatted(good),
          "CREATE TABLE %s (id int PRIMARY KEY, v text)".formatted(bad),
          "DO $$BEGIN EXECUTE format('CREATE TABLE %I ()', E'x\\x81'); END$$",
          "INSERT INTO %s VALUES (1, '{€}'); INSERT INTO %s VALUES (1)".formatted(good, bad));
      once("*_" + database.name).exits(0);

      database.execute(
          "INSERT INTO %s VALUES (7, E'a\\x81'); INSERT INTO %s VALUES (2, '{ÿ€}')"
              .formatted(bad, good));
      Result run = once("*_" + database.name).exits(1);

      assertThat(run.json().path("paused"))
          .singleElement()
          .asString()
          .contains(bad, "id=7", encoding);
      String mirror = "silver." + good;
      assertThat(tool.rows(mirror))
          .extracting(row -> row.at("/süß/0").asText())
          .containsExactlyInAnyOrder("€", "ÿ€");
      database.execute("UPDATE " + bad + " SET v = 'a'");
      once("*_" + database.name, "--resnapshot").exits(0);
      assertMirrored(bad, "id", "v");
    }
  }

  @Test
  void largeValuesOfAnyTypeAndGeneratedKeysNeedNoWholeRows() throws Exception {
    open(
        LoggedDatabase.onPostgres18(),
        "CREATE TABLE t (raw text, tag text GENERATED ALWAYS AS (lower(raw)) STORED PRIMARY KEY, n"
            + " int, v varbit)",
        "ALTER TABLE t ALTER tag SET STORAGE EXTERNAL, ALTER v SET STORAGE EXTERNAL",
        "INSERT INTO t (raw, v) VALUES (repeat('A', 2500), '0'), ('B', repeat('01',"
            + " 40000)::varbit)");
    once("t").exits(0);
    database.execute("UPDATE t SET n = 1", "UPDATE t SET raw = 'C' WHERE raw = 'B'");
    once("t").exits(0);

    assertMirrored("t", "raw", "tag", "n", "v");
    assertThat(database.value("SELECT relreplident FROM pg_class WHERE relname = 't'"))
        .isEqualTo("d");
    Result init = init().exits(0);
    assertThat(init.out()).contains("on Kafka would lose a large value of v");
    assertThat(Files.readString(home.resolve("connector.json"))).doesNotContain("public[.]t");
  }

  @Test
  void theColumnsThatAPrimaryKeyIncludesAreNoPartOfIt() throws Exception {
    open(
        POSTGRES,
        "CREATE TABLE t (id int, note text, PRIMARY KEY (id) INCLUDE (note))",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, NULL)");
    try (Database session = session()) {
      DatabaseTable table = prepared(session).tables().get(0);
      assertThat(table.key()).containsExactly("id");
      // Earlier releases have stored this part, and without it their tables would be reloaded.
      assertThat(table.shape().parts().keySet()).anyMatch(part -> part.endsWith("[id, note]"));

      once("t").exits(0);
      database.execute("UPDATE t SET note = 'c' WHERE id = 1", "DELETE FROM t WHERE id = 2");
      once("t").exits(0);
      assertMirrored("t", "id", "note");

      database.execute(
          "DELETE FROM t WHERE id = 3",
          "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, note)");
      assertThat(prepared(session).tables().get(0).shape().followsFrom(table.shape().encode()))
          .isFalse();
    }
  }

  @Test
  void theSettingsConnectAndNoLimitOrStyleOfTheRoleCounts() throws Exception {
    open(POSTGRES, "CREATE TABLE t (id int PRIMARY KEY, c regclass, r tstzrange, i interval)");
    String role = "loader_" + database.name;
    String insert = "INSERT INTO t VALUES (%s, 't', '[2025-01-01Z,)', '1 mon')";
    database.execute(
        insert.formatted(1),
        "CREATE USER %s REPLICATION NOINHERIT PASSWORD 'another-77' IN ROLE pg_read_all_data"
            .formatted(role));
    for (String setting :
        List.of(
            "idle_in_transaction_session_timeout = 1",
            "search_path = ''",
            "quote_all_identifiers = on",
            "intervalstyle = iso_8601")) {
      database.execute("ALTER ROLE " + role + " SET " + setting);
    }
    String settings =
        """
        debezium:
          database.user: %s
          database.password: another-77
          database.initial.statements: SET ROLE pg_read_all_data; SET timezone = 'Asia/Tokyo'
          interval.handling.mode: string
        """
            .formatted(role);
    once("t", "--config", tool.file("a.yaml", settings)).exits(0);
    database.execute(insert.formatted(2));
    once("t", "--config", tool.file("a.yaml", settings)).exits(0);

    assertThat(rows("t", "c", "r", "i"))
        .hasSize(2)
        .containsOnly("t [\"2025-01-01 00:00:00+00\",) P0Y1M0DT0H0M0S");
    String elsewhere = tool.file("b.yaml", settings + "  database.dbname: postgres\n");
    assertThat(once("t", "--config", elsewhere, "--resnapshot").exits(2).err())
        .contains("another database");
  }

  @Test
  void moneyHasTheDatabasesDigitsAndNotThoseOfTheRole() throws Exception {
    open(
        LoggedDatabase.onPostgres18(),
        "CREATE TABLE t (id int PRIMARY KEY, m money); INSERT INTO t VALUES (1, -12.5)");
    database.execute(
        "ALTER ROLE CURRENT_USER IN DATABASE %s SET lc_monetary = 'ja_JP.UTF-8'"
            .formatted(database.name));
    database.execute("ALTER DATABASE %s SET lc_monetary = 'de_DE.UTF-8'".formatted(database.name));
    once("t").exits(0);
    database.execute("INSERT INTO t SELECT 2, m FROM t");
    once("t").exits(0);

    assertThat(rows("t", "m")).containsExactly("-12.50", "-12.50");
  }

  @Test
  void aForeignPartitionIsRefused() throws Exception {
    open(
        POSTGRES,
        "CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing",
        "CREATE TABLE t (id int) PARTITION BY RANGE (id)",
        "CREATE FOREIGN TABLE t_1 PARTITION OF t FOR VALUES FROM (0) TO (9) SERVER nowhere");

    assertThat(once("t", "--append-only").exits(2).err()).contains("t_1 is a foreign table");
    assertThat(init().exits(3).out()).contains("t_1 is a foreign table");
  }

  private void recreate(String options) throws SQLException {
    database.drop();
    try (Connection server =
            DriverManager.getConnection(
                database.url().replace(database.name, "postgres"),
                LoggedDatabase.USER,
                LoggedDatabase.PASSWORD);
        Statement statement = server.createStatement()) {
      statement.execute("CREATE DATABASE " + database.name + " " + options);
    }
  }

  private Database session() {
    return Databases.open(
        new DatabaseLogin(
            database.url(), LoggedDatabase.USER, "${file:" + database.passwordFile + "}"));
  }

  /** Publishes all tables. Autovacuum may hold a lock of one that has just been filled. */
  private ReadRequest prepared(Database session) {
    for (DatabaseTable table : session.tables(name -> true, database.name)) {
      session.preparation(table, database.name, false).stream()
          .flatMap(step -> step.sql().stream())
          .forEach(sql -> session.execute(sql, Tool.PATIENCE));
    }
    return new ReadRequest(session.tables(name -> true, database.name), database.name, Map.of());
  }

  private ChangeLog openLog(Database session) {
    ReadRequest request = prepared(session);
    try (SourceSnapshot snapshot = session.openSnapshot(request, Set.of())) {
      return session.openLog(request, snapshot.position(), snapshot.offset());
    }
  }

  private static long readToEnd(Database session, ChangeLog log) throws InterruptedException {
    AtomicLong reached = new AtomicLong();
    long end = session.markEnd();
    while (reached.get() < end) {
      log.read(listener(reached), Duration.ofMillis(10));
    }
    return reached.get();
  }

  /** It wants no table. */
  private static ChangeLog.Listener listener(AtomicLong reached) {
    return (ChangeLog.Listener)
        Proxy.newProxyInstance(
            ChangeLog.class.getClassLoader(),
            new Class<?>[] {ChangeLog.Listener.class},
            (proxy, method, arguments) -> {
              if (method.getName().equals("reached")) {
                reached.set((Long) arguments[0]);
              }
              return false;
            });
  }

  private String ofSlots(String expression) throws SQLException {
    return database.value(
        "SELECT " + expression + " FROM pg_replication_slots WHERE database = current_database()");
  }
}
