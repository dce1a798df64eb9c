package dev.tidemark.e2e;

import static dev.tidemark.database.ChunkReader.Outcome.ALTERED;
import static dev.tidemark.database.ChunkReader.Outcome.LOCKED;
import static dev.tidemark.database.ChunkReader.Outcome.MOVED;
import static dev.tidemark.database.ChunkReader.Outcome.READ;
import static dev.tidemark.e2e.LoggedDatabase.Kind.POSTGRES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.database.ChunkReader;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.database.SourceRow;
import dev.tidemark.database.SourceSnapshot;
import dev.tidemark.dialect.Databases;
import dev.tidemark.event.TypedTape;
import dev.tidemark.fixtures.PostgresServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What PostgreSQL's dialect does for a load, with no job around it. Rows are numbered from 1. */
@Tag("slow")
class PostgresChunksIT {
  private LoggedDatabase database;
  private DatabaseLogin login;
  private ReadRequest request;
  private ChunkReader reader;

  /** The user has no rights but to the log and to what a test grants. */
  @BeforeEach
  void open() throws Exception {
    open(new LoggedDatabase(POSTGRES));
  }

  private void open(LoggedDatabase source) throws Exception {
    database = source;
    String user = database.name + "_reader";
    database.execute(
        "CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s'".formatted(user, LoggedDatabase.PASSWORD),
        "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC",
        // Such a table is read by key ranges, as all are on version 13.
        "CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler");
    login = new DatabaseLogin(database.url(), user, "${file:" + database.passwordFile + "}");
    request = new ReadRequest(List.of(), database.name, Map.of());
    reader = Databases.openChunks(login, request);
  }

  @AfterEach
  void close() throws Exception {
    reader.close();
    database.drop();
  }

  @Test
  void smallChunksHoldEachRowOnce() throws Exception {
    database.execute(
        "CREATE TABLE t (n int PRIMARY KEY); CREATE TABLE empty (n int PRIMARY KEY)",
        "INSERT INTO t SELECT generate_series(1, 10)");

    assertThat(reader.estimateRows(table("t"))).isEqualTo(10);
    assertThat(chunks("t", 3)).hasSize(4);
    assertWhole("t", 3, 10);
    assertWhole("t", 0, 10);
    assertWhole("empty", 3, 0);

    database.execute("ANALYZE t", "INSERT INTO t SELECT generate_series(11, 3000)");
    assertWhole("t", 100, 3000);
  }

  @Test
  void partitionsAreReadWithTheRightsToTheirTableAlone() throws Exception {
    database.execute(
        """
        CREATE TABLE t (n int PRIMARY KEY, word text) PARTITION BY RANGE (n);
        CREATE TABLE low (word text, n int NOT NULL);
        ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (20);
        CREATE TABLE high PARTITION OF t FOR VALUES FROM (20) TO (999) PARTITION BY HASH (n);
        CREATE TABLE even PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO t SELECT generate_series(1, 600), 'x'
        """);
    assertThat(chunks("t", 0)).hasSize(1);
    assertWhole("t", 50, 600);
    String byLeaf = chunks("t", 0).get(0);

    database.execute(
        "REVOKE SELECT ON low FROM PUBLIC", "ALTER TABLE odd ENABLE ROW LEVEL SECURITY");
    assertThat(read("t", byLeaf)).isEqualTo(MOVED);
    assertWhole("t", 50, 600);

    String chunk = chunks("t", 0).get(0);
    database.execute("CREATE TABLE later PARTITION OF t FOR VALUES FROM (999) TO (9999)");
    assertThat(read("t", chunk)).isEqualTo(READ);
    database.execute(
        "ALTER TABLE t DETACH PARTITION high",
        "ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (20) TO (999)");
    assertThat(read("t", chunk)).isEqualTo(MOVED);
  }

  @Test
  void aChunkSaysWhatHasHappenedToItsTable() throws Exception {
    database.execute("CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1)");
    DatabaseTable described = table("t");
    String chunk = chunks("t", 0).get(0);
    try (Connection other = database.connect();
        Statement locking = other.createStatement()) {
      locking.execute("BEGIN; LOCK TABLE t");
      assertThat(reader.columns(described)).hasSize(1);
      assertThat(reader.estimateRows(described)).isLessThan(2);
      assertThat(reader.plan(described, null, 0)).isEmpty();
      assertThat(read("t", chunk)).isEqualTo(LOCKED);
    }

    database.execute("ALTER TABLE t ADD note text");
    assertThat(reader.read(described, chunk, row -> true)).isEqualTo(ALTERED);
    assertThat(reader.plan(described, null, 0)).isEmpty();
    assertThat(read("t", chunk)).isEqualTo(READ);

    for (String statement :
        List.of(
            "VACUUM FULL t",
            "ALTER TABLE t RENAME TO away; ALTER TABLE away RENAME TO t",
            "ALTER TABLE t RENAME TO away; CREATE TABLE t (LIKE away INCLUDING ALL)")) {
      chunk = chunks("t", 0).get(0);
      database.execute(statement);
      assertThat(read("t", chunk)).as(statement).isEqualTo(MOVED);
    }
  }

  @Test
  void noLockIsHeldWhileRowsArePassedOn() throws Exception {
    database.execute(
        "CREATE TABLE t (n int PRIMARY KEY, body text)",
        "INSERT INTO t SELECT generate_series(1, 5000), repeat('x', 1000)");
    Predicate<SourceRow> rewriting =
        row -> {
          if (number(row) == 1) {
            Failable.run(() -> database.execute("SET lock_timeout = '20s'", "VACUUM FULL t"));
          }
          return true;
        };

    assertThat(reader.read(table("t"), chunks("t", 9999).get(0), rewriting)).isEqualTo(MOVED);
  }

  @Test
  void aPageOfLargeValuesIsReadInParts() throws Exception {
    database.execute(
        "CREATE TABLE t (n int PRIMARY KEY, body text)",
        "INSERT INTO t SELECT generate_series(1, 40), repeat('x', 1000000)");

    assertWhole("t", 0, 40);
  }

  @Test
  void keysOfAnyTypeBoundRangesAndFindTheirRows() throws Exception {
    database.execute(
        """
        CREATE SCHEMA hidden; CREATE TYPE hidden.mood AS ENUM ('sad', 'a''b', 'calm');
        CREATE DOMAIN hidden.known AS hidden.mood; CREATE TYPE hidden.pair AS (a int, b text);
        CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO PUBLIC;
        CREATE EXTENSION citext SCHEMA extensions;
        CREATE TABLE mixed (n int, word varchar(20) COLLATE "und-x-icu", mood hidden.known, raw bytea,
          list text[], pair hidden.pair, code char(3), PRIMARY KEY (mood, word, raw, list, pair, code)) USING other;
        INSERT INTO mixed SELECT n, (ARRAY['a', 'B', 'ä', '', E'''); \\\\N\\t?%s'])[n % 5 + 1],
          (enum_range(NULL::hidden.mood))[n % 3 + 1], int4send(n % 2), ARRAY[NULL, 'a,b'], (n, 'x y')::hidden.pair, 'ab'
          FROM generate_series(1, 60) n;
        CREATE TABLE cased (n int, word extensions.citext PRIMARY KEY) USING other;
        INSERT INTO cased SELECT n, chr(65 + n % 2 * 32) || n FROM generate_series(1, 2500) n;
        CREATE TABLE joined (n int, word extensions.citext, PRIMARY KEY (word, n)) USING other;
        INSERT INTO joined TABLE cased
        """);
    assertThat(reader.plan(table("mixed"), null, 7).orElseThrow().showsKeys()).isTrue();
    assertThat(chunks("mixed", 7).size()).isGreaterThan(8);
    assertWhole("mixed", 7, 60);
    assertWhole("cased", 700, 2500);
    assertWhole("joined", 700, 2500);

    try (Database session = Databases.open(login);
        SourceSnapshot snapshot = session.openSnapshot(request, Set.of())) {
      for (DatabaseTable table : List.of(table("mixed"), table("cased"))) {
        List<byte[]> keys = new ArrayList<>();
        List<Integer> wanted = new ArrayList<>();
        List<Integer> found = new ArrayList<>();
        snapshot.read(
            table,
            row ->
                number(row) % 9 == 0
                    || (wanted.add(number(row)) && keys.add(row.spell(table.key()))));
        database.execute("DELETE FROM " + table.name());
        assertThat(snapshot.read(table, keys.iterator(), row -> found.add(number(row)))).isTrue();
        assertThat(found.stream().sorted().toList()).isNotEmpty().isEqualTo(wanted);
      }
    }

    String chunk = chunks("mixed", 7).get(0);
    database.execute("VACUUM FULL mixed");
    assertThat(read("mixed", chunk)).isEqualTo(READ);
    database.execute("ALTER TABLE mixed ALTER word TYPE varchar(20) COLLATE \"C\"");
    assertThat(read("mixed", chunk)).isEqualTo(MOVED);
  }

  @Test
  void aSnapshotNamesItsTransactionAndReplacesAnAbandonedWait() throws Exception {
    try (Connection other = database.connect();
        Statement open = other.createStatement();
        Database watching = Databases.open(login);
        Database first = Databases.open(login);
        Database second = Databases.open(login)) {
      assertThat(watching.waitedFor(database.name)).isEmpty();
      open.execute("SET application_name = billing; BEGIN; SELECT pg_current_xact_id()");
      Runnable waits =
          () ->
              Tool.awaitThat(
                  () ->
                      assertThat(watching.waitedFor(database.name).orElse(""))
                          .matches("transaction \\d+ \\(process \\d+, .*application billing.*"));

      CompletableFuture<SourceSnapshot> abandoned = opening(first);
      waits.run();
      CompletableFuture<SourceSnapshot> next = opening(second);
      assertThat(abandoned).failsWithin(Tool.PATIENCE);
      waits.run();
      open.execute("COMMIT");

      try (SourceSnapshot earlier = next.join();
          SourceSnapshot later = first.openSnapshot(request, Set.of())) {
        assertThat(later.position()).isGreaterThan(earlier.position());
      }
    }
  }

  @Test
  void chunksHaveACommitFromBeforeTheSnapshotThatWaitsForAStandby() throws Exception {
    close();
    List<String> options =
        List.of(
            "--wal_level=logical",
            "--synchronous_standby_names=absent",
            "--synchronous_commit=local");
    int port = PostgresServer.start(LoggedDatabase.USER, LoggedDatabase.PASSWORD, options).port();
    open(new LoggedDatabase(POSTGRES, port, "shop"));
    database.execute(
        "CREATE TABLE t (n int PRIMARY KEY)",
        "SELECT pg_create_logical_replication_slot('shop', 'pgoutput')");
    try (Connection first = database.connect();
        Connection second = database.connect();
        Database session = Databases.open(login)) {
      // The creation of a slot waits twice, and not for what begins during its second wait.
      String firstId = begin(first);
      CompletableFuture<List<Integer>> loaded =
          opening(session)
              .thenApply(
                  snapshot -> {
                    snapshot.close();
                    return numbers("t", 0);
                  });
      awaitWaitFor(firstId);
      String secondId = begin(second);
      first.commit();
      awaitWaitFor(secondId);
      CompletableFuture<Void> late =
          CompletableFuture.runAsync(
              () ->
                  Failable.run(
                      () ->
                          database.execute(
                              "SET synchronous_commit = on", "INSERT INTO t VALUES (1)")),
              work -> new Thread(work, "late").start());
      Tool.awaitThat(() -> assertThat(hasSession("wait_event = 'SyncRep'")).isTrue());
      second.commit();

      Tool.awaitThat(
          () ->
              assertThat(loaded.isDone() || hasSession("query LIKE '%pg_visible_in_snapshot%'"))
                  .isTrue());
      database.execute(
          "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
      late.join();
      assertThat(loaded.join()).containsExactly(1);
    }
  }

  /** Returns the transaction's id. */
  private static String begin(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement();
        ResultSet id = statement.executeQuery("SELECT pg_current_xact_id()")) {
      id.next();
      return id.getString(1);
    }
  }

  private void awaitWaitFor(String transaction) {
    String waiting = "SELECT string_agg(transactionid::text, ' ') FROM pg_locks WHERE NOT granted";
    Tool.awaitThat(() -> assertThat(database.value(waiting)).isEqualTo(transaction));
  }

  private boolean hasSession(String condition) throws SQLException {
    String others = "SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND ";
    return !database.value(others + condition).equals("0");
  }

  @Test
  void onlyTypesThatEarlierReleasesGotWrongCountAsMisread() throws Exception {
    List<String> exact =
        List.of(
            "int8",
            "text[]",
            "numeric(9,2)",
            "timestamptz",
            "bytea",
            "jsonb",
            "mood",
            "fee",
            "citext");
    List<String> misread =
        List.of(
            "box",
            "varbit(1)",
            "mood[]",
            "fee[]",
            "tstzrange",
            "pair",
            "timetz[]",
            "interval",
            "money",
            "state",
            "known_mood",
            "counts",
            "span");
    database.execute(
        """
        CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN known_mood AS mood;
        CREATE DOMAIN price AS numeric(8,3); CREATE DOMAIN fee AS price; CREATE DOMAIN counts AS int[];
        CREATE DOMAIN span AS interval; CREATE TYPE pair AS (a int); CREATE TYPE state AS ENUM ('sent');
        CREATE SCHEMA old; CREATE DOMAIN old.state AS int; CREATE TYPE old.mood AS ENUM (); CREATE TABLE old.jsonb ()
        """,
        Stream.concat(exact.stream(), misread.stream())
            .map(type -> '"' + type + "\" " + type)
            .collect(Collectors.joining(", ", "CREATE TABLE t (", ")")));

    try (Database session = Databases.open(login)) {
      assertThat(session.misreadColumns(table("t"))).isEqualTo(misread);
    }
  }

  private CompletableFuture<SourceSnapshot> opening(Database session) {
    return CompletableFuture.supplyAsync(
        () -> session.openSnapshot(request, Set.of()), work -> new Thread(work, "open").start());
  }

  private DatabaseTable table(String name) {
    return reader.describe(new QualifiedName("public", name)).orElseThrow();
  }

  private List<String> chunks(String name, long rows) {
    DatabaseTable table = table(name);
    List<String> chunks = new ArrayList<>();
    String rest = null;
    do {
      ChunkReader.Plan plan = reader.plan(table, rest, rows).orElseThrow();
      chunks.addAll(plan.chunks());
      rest = plan.rest();
    } while (rest != null);
    return chunks;
  }

  private ChunkReader.Outcome read(String name, String chunk) {
    return reader.read(table(name), chunk, row -> true);
  }

  private void assertWhole(String name, long chunkRows, int rows) {
    assertThat(numbers(name, chunkRows)).isEqualTo(IntStream.rangeClosed(1, rows).boxed().toList());
  }

  private List<Integer> numbers(String name, long chunkRows) {
    DatabaseTable table = table(name);
    List<Integer> numbers = new ArrayList<>();
    for (String chunk : chunks(name, chunkRows)) {
      assertThat(reader.read(table, chunk, row -> numbers.add(number(row)))).isEqualTo(READ);
    }
    return numbers.stream().sorted().toList();
  }

  private static int number(SourceRow row) {
    TypedTape tape = new TypedTape();
    row.write(0, tape);
    return Integer.parseInt(tape.text(TypedTape.ROOT));
  }
}
