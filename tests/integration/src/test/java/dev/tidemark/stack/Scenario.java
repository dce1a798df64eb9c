package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.awaitility.core.ConditionTimeoutException;
import org.awaitility.core.TerminalFailureException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer.OrderAnnotation;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestInstance.Lifecycle;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.opentest4j.TestAbortedException;

/** One pipeline's life, from its snapshot on. Each step starts where the one before ended. */
@TestInstance(Lifecycle.PER_CLASS)
@TestMethodOrder(OrderAnnotation.class)
abstract class Scenario {
  Deployment stack;
  private Source source;
  private FlinkRest flink;
  private String oldSavepoint;
  private boolean broken;

  @RegisterExtension
  final AfterEachCallback stopAtFirstFailure =
      context ->
          broken |=
              context
                  .getExecutionException()
                  .filter(e -> !(e instanceof TestAbortedException))
                  .isPresent();

  abstract Deployment deploy() throws Exception;

  @BeforeEach
  void deployOnce() throws Exception {
    assumeFalse(broken, "An earlier step of the scenario failed.");
    if (stack == null) {
      stack = deploy();
      source = stack.source();
      flink = stack.flink();
    }
  }

  @AfterAll
  void close() throws Exception {
    if (stack != null) {
      stack.close();
    }
  }

  @Test
  @Order(1)
  void snapshotOfTheSeedsReachesS3UnderTheClustersSettings() throws Exception {
    assertThat(source.rows())
        .hasSize((int) Workspace.read("seeds/invoices.csv").lines().count() - 1);
    awaitTableEqualsSource();

    Table table = stack.lake().load(stack.table());
    assertThat(table.location()).startsWith("s3://warehouse/");
    assertThat(table.schema().identifierFieldNames()).containsExactly("InvoiceNo");
    assertThat(flink.parallelism(flink.job())).isEqualTo(1);
    JsonNode checkpoints = flink.get("/jobs/" + flink.job() + "/checkpoints/config");
    assertThat(checkpoints.path("mode").asText()).isEqualTo("exactly_once");
    assertThat(checkpoints.path("interval").asLong()).isEqualTo(2000);
  }

  @Test
  @Order(2)
  void bringingTheStackUpAgainKeepsTheOneJob() throws Exception {
    String job = flink.job();
    stack.up();
    assertThat(flink.liveJobs()).containsExactly(job);
  }

  @Test
  @Order(3)
  void truncateAndNullInAColumnWithADefaultArrive() throws Exception {
    source.execute(
        "ALTER TABLE online_retail ALTER COLUMN \"CustomerID\" SET DEFAULT 7",
        "TRUNCATE TABLE online_retail",
        SqlWorkload.insert("defaulted"),
        SqlWorkload.insert("nulled"),
        "UPDATE online_retail SET \"CustomerID\" = NULL WHERE \"InvoiceNo\" = 'nulled'");

    assertThat(awaitTableEqualsSource())
        .extracting(row -> row.get("CustomerID"))
        .containsExactlyInAnyOrder(7.0, null);
  }

  @Test
  @Order(4)
  void changesSurviveANewColumnAConnectorRestartAndAKilledTaskManager() throws Exception {
    String job = flink.job();
    List<String> taskManagers = flink.taskManagers();
    try (SqlWorkload workload = new SqlWorkload(source)) {
      workload.awaitMore();
      source.execute(
          "ALTER TABLE online_retail ADD COLUMN \"Channel\" varchar(20)",
          "UPDATE online_retail SET \"Channel\" = 'web' WHERE \"InvoiceNo\" = 'nulled'");
      workload.awaitMore();
      String connector = stack.connectUrl() + "/connectors/tidemark-" + source.kind();
      Http.send("POST", connector + "/restart?includeTasks=true");
      workload.awaitMore();
      stack.killTaskManager();
      workload.awaitMore();
    }

    assertThat(awaitTableEqualsSource())
        .extracting(row -> row.get("Channel"))
        .containsOnlyOnce("web");
    assertThat(flink.job()).isEqualTo(job);
    assertThat(flink.taskManagers()).isNotEmpty().doesNotContainAnyElementsOf(taskManagers);
  }

  @Test
  @Order(5)
  void verifyFindsNoDifferenceFromTheDatabase() throws Exception {
    Result result =
        stack.tidemark(
            "verify",
            "--json",
            "--jdbc-url",
            stack.sourceUrl(),
            "--jdbc-user",
            "debezium",
            "--jdbc-password-env",
            "DEBEZIUM_PASSWORD",
            "--source-table",
            source.table());

    JsonNode report = result.exits(0).report();
    assertThat(report.path("verdict").asText()).isEqualTo("equal");
    assertThat(report.path("tableRows").asInt()).isEqualTo(source.rows().size());
    assertThat(result.text())
        .doesNotContain(ComposeFile.debeziumPassword(), ComposeFile.s3Secret());
  }

  @Test
  @Order(6)
  void republishingTheTopicChangesNothing() throws Exception {
    oldSavepoint = flink.savepoint();
    Snapshot before = stack.lake().load(stack.table()).currentSnapshot();
    List<Map<String, Object>> rows = source.rows();

    JsonNode report = stack.tidemark("replay", "--republish", "--json").exits(0).report();

    assertThat(report.path("skipped").asInt()).isGreaterThan(rows.size());
    assertThat(report.required("dataFilesWritten").asInt()).isZero();
    assertThat(stack.lake().history(stack.table(), before))
        .isNotEmpty()
        .allSatisfy(snapshot -> assertThat(snapshot).containsExactlyInAnyOrderElementsOf(rows));
  }

  @Test
  @Order(7)
  void savepointAtParallelismOneResumesAtTwo() throws Exception {
    String savepoint;
    try (SqlWorkload workload = new SqlWorkload(source)) {
      workload.awaitMore();
      savepoint = flink.stop();
      workload.awaitMore();
    }

    stack.submit("--fromSavepoint", savepoint, "--parallelism", "2").exits(0);

    awaitTableEqualsSource();
    assertThat(flink.parallelism(flink.job())).isEqualTo(2);
    assertThat(flink.restoredFrom(flink.job())).isEqualTo(savepoint);
  }

  @Test
  @Order(8)
  void olderSavepointMovesNoRowBackwardAndLosesNone() throws Exception {
    flink.cancelAll();
    Snapshot before = stack.lake().load(stack.table()).currentSnapshot();
    SqlWorkload.burst(source);

    stack.submit("--fromSavepoint", oldSavepoint).exits(0);

    Set<Object> survivors = quantities(awaitTableEqualsSource()).keySet();
    assertThat(flink.restoredFrom(flink.job())).isEqualTo(oldSavepoint);
    List<List<Map<String, Object>>> history = stack.lake().history(stack.table(), before);
    assertThat(history).hasSizeGreaterThan(1);
    for (int i = 1; i < history.size(); i++) {
      Map<Object, Integer> later = quantities(history.get(i));
      quantities(history.get(i - 1))
          .forEach(
              (key, quantity) -> {
                if (survivors.contains(key) || later.containsKey(key)) {
                  assertThat(later.get(key))
                      .as("Quantity of %s", key)
                      .isGreaterThanOrEqualTo(quantity);
                }
              });
    }
  }

  @Test
  @Order(9)
  void noSecretReachesFlinksLogsOrWebPage() throws Exception {
    String logs = stack.flinkLogs();
    String pages = flink.pages();

    assertThat(logs.contains(flink.job()) && pages.contains(flink.job()))
        .as("both show the job")
        .isTrue();
    assertThat(logs.lines().filter(line -> line.contains(ComposeFile.s3Secret()))).isEmpty();
    assertThat(pages).doesNotContain(ComposeFile.s3Secret());
  }

  private List<Map<String, Object>> awaitTableEqualsSource() throws Exception {
    List<Map<String, Object>> expected = source.rows();
    try {
      Workspace.await("the table equals the source")
          .pollInterval(Duration.ofSeconds(1))
          .failFast("the job ended", () -> flink.liveJobs().isEmpty())
          .untilAsserted(
              () ->
                  assertThat(stack.lake().rows(stack.table()))
                      .containsExactlyInAnyOrderElementsOf(expected));
    } catch (ConditionTimeoutException | TerminalFailureException e) {
      throw new AssertionError("The table differs from the source. " + flink.failures(), e);
    }
    return expected;
  }

  /** Fails when a key is there twice. */
  private static Map<Object, Integer> quantities(List<Map<String, Object>> rows) {
    return rows.stream()
        .collect(
            Collectors.toMap(row -> row.get("InvoiceNo"), row -> (Integer) row.get("Quantity")));
  }
}
