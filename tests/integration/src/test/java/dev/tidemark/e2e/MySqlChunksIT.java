package dev.tidemark.e2e;

import static dev.tidemark.database.ChunkReader.Outcome.ALTERED;
import static dev.tidemark.database.ChunkReader.Outcome.LOCKED;
import static dev.tidemark.database.ChunkReader.Outcome.MOVED;
import static dev.tidemark.database.ChunkReader.Outcome.READ;
import static dev.tidemark.e2e.LoggedDatabase.Kind.MYSQL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.tidemark.database.ChunkReader;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.dialect.Databases;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How MySQL and MariaDB give a table in chunks, with no job around it. */
@Tag("slow")
class MySqlChunksIT extends DatabaseScene {
  private static final String TEXTS =
      "''|' '|'a'|'A '|'a\\t'|'a\\0'|'\\0b'|'ä'|'ß'|'ßa'|'ss'|'ssb'|'it''s'|'\\\\'|'Z'|'ch'|'€'";

  /** A table whose key has a column {@code k} with these values, and a number {@code n}. */
  private record Key(String type, String values, String key, String more) {
    Key(String type, String values) {
      this(type, values, "PRIMARY KEY (k, n)", "");
    }

    String[] statements(String table) {
      return new String[] {
        "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'",
        "CREATE TABLE %s (n int NOT NULL, k %s NOT NULL, %s) %s".formatted(table, type, key, more),
        Stream.of(values.split("\\|", -1))
            .map(value -> "(1, %s), (2, %1$s)".formatted(value))
            .collect(Collectors.joining(", ", "INSERT IGNORE INTO " + table + " VALUES ", ""))
      };
    }
  }

  private static List<Key> keys(boolean mariaDb) {
    String noPad = mariaDb ? "utf8mb4_unicode_nopad_ci" : "utf8mb4_0900_ai_ci";
    String dates =
        "'0000-00-00'|'0000-01-01'|'2020-00-00'|'2020-01-01'|'2020-02-00'|'2020-02-29'|'2020-02-30'"
            + "|'2020-02-31'|'2020-03-01'|'9999-12-31'";
    List<Key> keys =
        new ArrayList<>(
            List.of(
                new Key("varchar(9) COLLATE " + noPad, TEXTS),
                new Key("char(9) COLLATE " + noPad, TEXTS, "PRIMARY KEY (n, k)", ""),
                new Key("char(9) COLLATE latin1_german2_ci", TEXTS),
                new Key("varchar(9) COLLATE utf16_czech_ci", TEXTS, "UNIQUE (k DESC, n)", ""),
                new Key("varchar(9) COLLATE utf8mb4_bin", TEXTS, "PRIMARY KEY (n DESC, k)", ""),
                new Key("text COLLATE " + noPad, TEXTS, "PRIMARY KEY (n, k(2))", ""),
                new Key(
                    "varchar(9)", TEXTS, "PRIMARY KEY (k, n)", "PARTITION BY KEY () PARTITIONS 3"),
                new Key("varbinary(9)", TEXTS),
                new Key("binary(4)", TEXTS),
                new Key("enum('z', '1', 'é', 'a')", "0|1|2|3|4"),
                new Key("set('z', '1', 'a')", "0|1|2|3|5|7", "PRIMARY KEY (n, k DESC)", ""),
                new Key("bit(64)", "0|1|255|9223372036854775807|9223372036854775808|~0"),
                new Key("bigint unsigned", "0|9007199254740993|9007199254740992|~0 - 1|~0"),
                new Key("float", "-1e30|0|1e-40|0.1|0.10000001|16777216|3e38"),
                new Key("double", "-1e300|0|5e-324|0.1|0.10000000000000002|1e15|1e22"),
                new Key("decimal(65,30)", "-1|0|1|1.000000000000000000000000000001|1e30"),
                new Key("year", "0|1901|2000|2155"),
                new Key("time(3)", "'-838:59:59'|'-0:0:1.5'|'-0:0:0.001'|0|'24:00'|'838:59:59'"),
                new Key("date", dates),
                new Key("date", dates, "PRIMARY KEY (k DESC, n)", partitions("YEAR(k)", "2020")),
                new Key("date", dates, "PRIMARY KEY (n, k)", partitions("TO_DAYS(k)", "737850")),
                new Key("int", "1|2|3|4|5", "PRIMARY KEY (k DESC, n)", partitions("k", "3")),
                new Key("datetime(6)", dates + "|'2020-02-29 00:00:00.000001'"),
                new Key(
                    "timestamp(1)",
                    "0|'1970-01-01 00:00:01'|'2023-11-05 03:45:00'|'2023-11-05 04:15:00.5'"
                        + "|'2023-11-05 04:45:00'")));
    if (mariaDb) {
      keys.add(
          new Key(
              "uuid",
              "'00000000-0000-0000-0000-000000000000'|'ffffffff-0000-1000-8000-000000000001'"
                  + "|'00000001-0000-1000-8000-ffffffffffff'|'7fffffff-0000-4000-9000-000000000002'"));
      keys.add(new Key("inet6", "'::'|'::1'|'::ffff:1.2.3.4'|'2001:db8::'|'ff00::1'"));
      keys.add(new Key("int", "1|2|3", "PRIMARY KEY (k, n)", "WITH SYSTEM VERSIONING"));
    }
    return keys;
  }

  private static String partitions(String by, String limit) {
    return "PARTITION BY RANGE (%s) (PARTITION a VALUES LESS THAN (2), PARTITION b VALUES LESS THAN (%s), PARTITION c VALUES LESS THAN MAXVALUE)"
        .formatted(by, limit);
  }

  private LogListening listen(boolean mariaDb, String... statements) throws Exception {
    open(mariaDb ? LoggedDatabase.onMariaDb() : new LoggedDatabase(MYSQL), statements);
    return new LogListening(database);
  }

  private DatabaseTable describe(ChunkReader reader, String table) {
    return reader.describe(new QualifiedName(database.name, table)).orElseThrow();
  }

  private static List<String> plan(ChunkReader reader, DatabaseTable table, long chunkRows) {
    List<String> chunks = new ArrayList<>();
    String rest = null;
    do {
      ChunkReader.Plan plan = reader.plan(table, rest, chunkRows).orElseThrow();
      chunks.addAll(plan.chunks());
      rest = plan.rest();
    } while (rest != null);
    return chunks;
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void chunksHoldEachRowOnceWhateverItsKey(boolean mariaDb) throws Exception {
    List<Key> keys = keys(mariaDb);
    List<String> statements = new ArrayList<>();
    keys.forEach(key -> statements.addAll(List.of(key.statements("t" + keys.indexOf(key)))));
    SoftAssertions softly = new SoftAssertions();
    try (LogListening log = listen(mariaDb, statements.toArray(String[]::new));
        ChunkReader reader = Databases.openChunks(log.session.login(), log.request)) {
      List<String> whole = log.load();
      for (DatabaseTable table : log.request.tables()) {
        String start = table.name().table() + " c";
        Key key = keys.get(Integer.parseInt(table.name().table().substring(1)));
        List<String> rows = new ArrayList<>();
        List<String> chunks = plan(reader, table, 1);
        for (String chunk : chunks) {
          assertThat(reader.read(table, chunk, row -> rows.add(start + LogListening.text(row))))
              .isEqualTo(READ);
        }
        softly.assertThat(chunks).as(key.type()).hasSizeGreaterThan(2);
        softly
            .assertThat(rows)
            .as(key.type())
            .containsExactlyInAnyOrderElementsOf(
                whole.stream().filter(row -> row.startsWith(start)).toList());
      }
    }
    softly.assertAll();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aChunkGoesOnAfterAPageThatWasTooLarge(boolean mariaDb) throws Exception {
    try (LogListening log =
            listen(
                mariaDb,
                "CREATE TABLE t (id int PRIMARY KEY, v longtext)",
                "INSERT INTO t VALUES (1, ''), (2, repeat('x', 9e6)), (3, repeat('y', 9e6)), (4,"
                    + " NULL), (5, 'z')");
        ChunkReader reader = Databases.openChunks(log.session.login(), log.request)) {
      DatabaseTable table = describe(reader, "t");
      List<Integer> sizes = new ArrayList<>();
      for (String chunk : plan(reader, table, 9)) {
        reader.read(table, chunk, row -> sizes.add(LogListening.text(row).length()));
      }
      assertThat(sizes).containsExactly(7, 9_000_007, 9_000_007, 9, 8);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aChunkGivesWayToOthersAndSaysWhatTheyDid(boolean mariaDb) throws Exception {
    try (LogListening log =
            listen(
                mariaDb,
                "CREATE TABLE t (k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY)",
                "INSERT INTO t VALUES ('a'), ('B'), ('c')",
                "CREATE TABLE prefixed (k text, PRIMARY KEY (k(9)))",
                "INSERT INTO prefixed VALUES ('a')");
        ChunkReader reader = Databases.openChunks(log.session.login(), log.request);
        Connection connection = database.connect();
        Statement other = connection.createStatement()) {
      DatabaseTable table = describe(reader, "t");
      String chunk = plan(reader, table, 0).get(0);
      AtomicInteger rows = new AtomicInteger();
      other.execute("SET lock_wait_timeout = 20; BEGIN; INSERT INTO t VALUES ('open')");
      assertThat(reader.read(table, chunk, row -> rows.incrementAndGet() > 0)).isEqualTo(READ);
      assertThat(rows).hasValue(3);

      other.execute("ROLLBACK; LOCK TABLES t WRITE");
      assertThat(reader.read(table, chunk, row -> true)).isEqualTo(LOCKED);
      other.execute("UNLOCK TABLES");

      assertThat(reader.read(table, chunk, row -> !run(other, "ALTER TABLE t ADD n int")))
          .isEqualTo(READ);
      assertThat(reader.read(table, chunk, row -> true)).isIn(ALTERED, MOVED);
      assertThat(reader.plan(table, null, 0)).isEmpty();

      DatabaseTable altered = describe(reader, "t");
      String later = plan(reader, altered, 2).get(1);
      other.execute("ALTER TABLE t MODIFY k varchar(9) COLLATE utf8mb4_general_ci");
      assertThat(reader.read(altered, later, row -> true)).isEqualTo(MOVED);
      other.execute("DROP TABLE t");
      assertThat(reader.read(altered, later, row -> true)).isEqualTo(ALTERED);

      DatabaseTable prefixed = describe(reader, "prefixed");
      String all = plan(reader, prefixed, 2).get(0);
      assertThat(reader.read(prefixed, all, row -> run(other, "ALTER TABLE prefixed ADD n int")))
          .isEqualTo(LOCKED);
    }
  }

  private static boolean run(Statement statement, String sql) {
    assertThatCode(() -> statement.execute(sql)).doesNotThrowAnyException();
    return true;
  }
}
