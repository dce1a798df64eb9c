package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.upsert;
import static dev.tidemark.e2e.VerifyTopicIT.assertVerdict;
import static dev.tidemark.e2e.VerifyTopicIT.examples;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class VerifyDatabaseIT {
  private static VerifyDatabase postgres;

  @TempDir Path folder;
  private Tool tool;

  @BeforeAll
  static void start(@TempDir Path data) throws Exception {
    postgres = VerifyDatabase.postgres(data);
  }

  @AfterAll
  static void stop() throws Exception {
    if (postgres != null) {
      postgres.stop().close();
    }
  }

  @BeforeEach
  void clear() throws Exception {
    postgres.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    tool = new Tool(folder.resolve("home"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "pg-resnapshot | extra 700003",
        "pg-null-with-default-lossy | different 700001, different 700002, different 700005",
        "pg-add-column-default | different 700002, different 700003"
      })
  void findsWhatNoEventToldAndMendsIt(String name, String differences) throws Exception {
    postgres.execute(script(name));
    mirror(name);

    assertThat(mend(postgres, "public.online_retail")).containsExactly(differences.split(", "));
  }

  @Test
  void keepsAnExplicitNullApartFromTheDefault() throws Exception {
    postgres.execute(script("pg-null-with-default"));
    mirror("pg-null-with-default");

    assertEqualInEveryColumn(verify(postgres, "online_retail"));
  }

  @Test
  void readsAndMendsEveryPostgresType() throws Exception {
    postgres.execute(script("pg-types"));
    mirror("pg-types");
    assertEqualInEveryColumn(verify(postgres, "public.typed"));

    postgres.execute(
        "UPDATE typed SET id = id + 100 WHERE id < 10; UPDATE typed SET ts6 = 'infinity', tstz ="
            + " '-infinity', d = 'NaN' WHERE id = 11");
    assertThat(mend(postgres, "public.typed"))
        .hasSize(9)
        .contains("extra 1", "missing 101", "different 11");
  }

  @Test
  void readsAndMendsEveryMySqlType(@TempDir Path data) throws Exception {
    VerifyDatabase mariaDb = VerifyDatabase.mariaDb(data);
    try (AutoCloseable unused = mariaDb.stop()) {
      // MariaDB has no literal with an offset.
      mariaDb.execute(
          "SET time_zone = '+00:00';"
              + script("mysql-types").replace("13:45:59.123456+05:30", "08:15:59.123456"));
      mirror("mysql-types");
      assertEqualInEveryColumn(verify(mariaDb, "shop.typed"));

      mariaDb.execute(
          "UPDATE typed SET id = id + 100 WHERE id < 10; UPDATE typed SET clock = '-100:00:01.001',"
              + " f = 1.2345678 WHERE id = 11");
      assertThat(mend(mariaDb, "shop.typed"))
          .hasSize(9)
          .contains("extra 1", "missing 101", "different 11");
    }
  }

  @Test
  void tellsLagFromDifference() throws Exception {
    String table = "public.\"odd.\"\"name\"";
    postgres.execute(
        "CREATE TABLE %s (\"InvoiceNo\" text, \"Quantity\" int); INSERT INTO %1$s VALUES ('A', 10), ('B', 20)"
            .formatted(table));
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, upsert("A", 1, 1), upsert("B", 2, 2));
    tool.once(topic).exits(0);
    TestKafka.send(topic, upsert("A", 10, 3));

    assertThat(
            examples(
                verify(postgres, table, "--bootstrap-servers", TestKafka.servers(), "--wait", "1s")
                    .exits(0)))
        .containsExactly("lagging A", "lagging B");

    try (Running unused = tool.start(topic, "--commit-interval", "500ms")) {
      int quantity = 10;
      for (String[] options :
          List.of(new String[0], new String[] {"--bootstrap-servers", TestKafka.servers()})) {
        int next = ++quantity;
        postgres.execute(
            "UPDATE " + table + " SET \"Quantity\" = " + next + " WHERE \"InvoiceNo\" = 'A'");
        // The connector takes a second to bring the change.
        CompletableFuture<Void> sent =
            CompletableFuture.runAsync(
                () -> TestKafka.send(topic, upsert("A", next, next)),
                CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS));
        assertThat(examples(verify(postgres, table, options).exits(3)))
            .containsExactly("different B");
        sent.join();
      }
    }
  }

  @Test
  void explainsABadLoginOrTableWithoutThePassword() throws Exception {
    mirror("pg-basic");
    postgres.execute("CREATE TABLE other (code int)");
    Path wrong = Files.writeString(folder.resolve("wrong"), "not-the-secret");

    assertThat(verify(new VerifyDatabase(postgres.url(), wrong, null), "other").exits(1).err())
        .contains("authentication failed")
        .doesNotContain("not-the-secret");
    assertThat(
            verify(
                    new VerifyDatabase(postgres.url() + "?password=in-the-url", wrong, null),
                    "other")
                .exits(2)
                .err())
        .contains("--jdbc-password-env")
        .doesNotContain("in-the-url");
    assertThat(verify(postgres, "other; DROP TABLE other").exits(2).err())
        .contains("does not exist");
    assertThat(verify(postgres, "other").exits(2).err()).contains("has no column InvoiceNo");
  }

  /** Dates the events back to 2001, so that a fix made now is newer on any machine. */
  private void mirror(String name) throws IOException {
    String events =
        Files.readString(new Case(name).eventsFile()).replaceAll("(\"ts_[mun]s\": ?)179", "$1100");
    tool.run(
            "apply",
            Files.writeString(folder.resolve("events.jsonl"), events).toString(),
            "--accept=partial-snapshot",
            "--accept=unfilled-column",
            "--accept=defaults-for-nulls",
            "--table",
            "silver.mirror")
        .exits(0);
  }

  /** Returns what was found, once its fixes have made the two equal. */
  private List<String> mend(VerifyDatabase database, String table) {
    String fixes = folder.resolve("fixes.jsonl").toString();
    Result found = verify(database, table, "--fixes", fixes).exits(3);
    tool.run("apply", fixes, "--table", "silver.mirror").exits(0);
    assertEqualInEveryColumn(verify(database, table));
    return examples(found);
  }

  private static void assertEqualInEveryColumn(Result result) {
    assertVerdict(result, "equal");
    assertThat(result.json().get("notes")).isEmpty();
  }

  private Result verify(VerifyDatabase database, String table, String... more) {
    Stream<String> login =
        Stream.of(
            "verify",
            "--json",
            "--jdbc-url",
            database.url(),
            "--jdbc-user",
            VerifyDatabase.USER,
            "--jdbc-password-file",
            database.passwordFile().toString(),
            "--source-table",
            table);
    return tool.run(Stream.concat(login, Stream.of(more)).toArray(String[]::new));
  }

  private static String script(String name) throws IOException {
    return Files.readString(new Case(name).eventsFile().resolveSibling("source.sql"))
        .replaceAll("(?m)^(--|SELECT pg_drop_replication_slot).*$", "")
        .strip();
  }
}
