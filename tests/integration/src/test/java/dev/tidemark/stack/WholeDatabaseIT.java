package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.table.ColumnHash;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The guide "Mirror a database": a dozen PostgreSQL tables through Debezium, under load and change.
 */
@Tag("slow")
class WholeDatabaseIT {
  private static final List<String> TOUCHED = List.of("customers", "products", "stock");
  private static final List<String> UNTOUCHED =
      List.of(
          "orders",
          "order_lines",
          "invoices",
          "payments",
          "shipments",
          "returns",
          "suppliers",
          "reviews");
  private static final List<String> TABLES =
      Stream.concat(TOUCHED.stream(), UNTOUCHED.stream()).toList();
  private static final String SECRET = "a secret of the guide";

  private Postgres database;
  private Path settings;

  @Test
  void everyTroubleIsMendedAsPrintedAndAllTablesEndEqual() throws Exception {
    LocalServices services = LocalServices.shared();
    database = Postgres.start();
    for (String table : TABLES) {
      database.execute(
          "CREATE TABLE %s (id int PRIMARY KEY, n int, code int, name text, email text)"
              .formatted(table),
          "INSERT INTO %s SELECT i, 0, i, 'name ' || i, 'private-' || i FROM generate_series(1, 50) i"
              .formatted(table));
    }
    database.execute(
        "CREATE TABLE clicks (page text)", "INSERT INTO clicks VALUES ('home'), ('home')");
    database.execute(Workspace.read("debezium-config/postgres-all-tables.sql").split("(?=\nDO )"));
    database.execute(block("sql"));
    ObjectNode connector =
        (ObjectNode) Http.JSON.readTree(Workspace.read("debezium-config/postgres.json"));
    connector
        .put("database.hostname", "127.0.0.1")
        .put("database.port", "" + database.port())
        .put("topic.prefix", "whole")
        .setAll((ObjectNode) Http.JSON.readTree(block("json")));
    String connectorUrl = services.connectUrl() + "/connectors/whole";
    Http.send("PUT", connectorUrl + "/config", connector);
    settings =
        Workspace.write(
            "shop.yaml",
            block("yaml")
                    .replace("localhost:9092", services.bootstrapServers())
                    .replace("shop[.]", "whole[.]")
                    .replace("/srv/tidemark", Workspace.newDirectory("home").toString())
                // At shorter intervals the commits of all these tables leave no core to the
                // commands.
                + "commit-interval: 4s\n");

    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    Program.Running job = tidemark("run", "--wait-for-topic").start();
    try (Connection session = database.connect()) {
      Random random = new Random(1);
      Future<?> load =
          timer.scheduleWithFixedDelay(
              () -> change(session, random), 0, 100, TimeUnit.MILLISECONDS);
      awaitUntouchedMove();
      database.execute(
          "CREATE TABLE coupons (id int PRIMARY KEY, code text)",
          "INSERT INTO coupons VALUES (1, 'spring')",
          "ALTER TABLE customers RENAME name TO full_name",
          "ALTER TABLE products ALTER code TYPE text",
          "UPDATE products SET code = 'A-1' WHERE id = 1",
          "ALTER TABLE stock ADD region text NOT NULL DEFAULT 'eu', DROP CONSTRAINT stock_pkey, ADD"
              + " PRIMARY KEY (id, region)",
          "INSERT INTO stock (id, n, region) VALUES (1, 0, 'us')");
      Workspace.await("each trouble has its remedy")
          .until(() -> remedies().keySet().containsAll(TOUCHED));
      awaitUntouchedMove();
      assertThat(Program.text(job.err()))
          .contains("silver.products is paused", remedies().get("products"));

      job.close();
      job = tidemark("run").start();
      awaitUntouchedMove();
      for (String remedy : remedies().values()) {
        new Program("remedy", "sh", "-c", remedy)
            .env(ColumnHash.VARIABLE, SECRET)
            .env("PATH", Distribution.built().home() + File.pathSeparator + System.getenv("PATH"))
            .run()
            .exits(0);
      }
      awaitUntouchedMove();
      assertThat(load).isNotDone();
      timer.shutdown();
      assertThat(timer.awaitTermination(1, TimeUnit.MINUTES)).isTrue();

      assertAllEqual(
          "--jdbc-url",
          database.jdbcUrl(),
          "--jdbc-user",
          "debezium",
          "--jdbc-password-env",
          "DEBEZIUM_PASSWORD");
      assertAllEqual();
      assertThat(Program.text(job.err()))
          .contains("silver.stock goes on")
          .doesNotContain("Trying again");
      tidemark("rejects", "--all", "--clear").run().exits(0);
      tidemark("status", "--all", "--max-lag", "5m").run().exits(0);
    } finally {
      timer.shutdownNow();
      job.close();
      Http.send("DELETE", connectorUrl);
    }
  }

  /** The guide's first block of code in this language. */
  private static String block(String language) throws IOException {
    return StringUtils.substringBetween(
        Workspace.read("docs/guides/kafka.md"), "```" + language + "\n", "```");
  }

  private static void change(Connection session, Random random) {
    try (Statement statement = session.createStatement()) {
      for (String table : TABLES) {
        int id = 2 + random.nextInt(60);
        statement.execute(
            (random.nextInt(5) == 0
                    ? "DELETE FROM %s WHERE id = %d"
                    : "UPDATE %1$s SET n = n + 1 WHERE id = %2$d; INSERT INTO %1$s (id, n) VALUES"
                        + " (%2$d, 0) ON CONFLICT DO NOTHING")
                .formatted(table, id));
      }
      statement.execute("INSERT INTO clicks VALUES ('cart'), ('cart')");
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private Program tidemark(String command, String... options) throws Exception {
    return Distribution.built()
        .tidemark(command, "--config", settings, List.of(options))
        .env(ColumnHash.VARIABLE, SECRET);
  }

  private Map<String, JsonNode> statuses() throws Exception {
    return tidemark("status", "--all", "--json")
        .run()
        .json()
        .path("tables")
        .valueStream()
        .collect(
            Collectors.toMap(
                table -> table.path("table").asText().replace("silver.", ""), table -> table));
  }

  private Map<String, String> remedies() throws Exception {
    Map<String, String> remedies = new TreeMap<>();
    statuses()
        .forEach(
            (table, status) ->
                remedies.compute(table, (name, none) -> status.path("remedy").textValue()));
    return remedies;
  }

  private void awaitUntouchedMove() {
    Instant since = Instant.now();
    Workspace.await("the untouched tables commit")
        .until(
            this::statuses,
            all ->
                UNTOUCHED.stream()
                    .map(all::get)
                    .allMatch(
                        status ->
                            status != null
                                && status.path("verdict").asText().equals("healthy")
                                && Instant.parse(
                                        status.path("lastCommit").asText(Instant.EPOCH.toString()))
                                    .isAfter(since)));
  }

  private void assertAllEqual(String... source) {
    Workspace.await("all tables are equal")
        .untilAsserted(
            () -> {
              Result report =
                  tidemark("verify", ArrayUtils.addAll(source, "--all", "--json")).run().exits(0);
              assertThat(report.json().findValuesAsText("verdict"))
                  .as(report.out())
                  .hasSize(14)
                  .containsOnly("equal");
            });
  }
}
