package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The job in application mode, watched by a real Prometheus with the shipped settings. */
@Tag("slow")
class ApplicationModeIT {
  private static final String TABLE = "silver.application";
  private static final String ALERTS = "docker/prometheus/alerts.yml";
  private static final String DASHBOARD = "docker/grafana/dashboard.json";

  private final int prometheusPort = Ports.free();

  @Test
  void jobMirrorsATopicAndReportsEveryMetricThatTheAlertsAndDashboardUse() throws Exception {
    Path prometheus = Workspace.tool("prometheus").resolve("bin/prometheus");
    LocalServices services = LocalServices.shared();
    Invoices topic =
        new Invoices(Map.of("bootstrap.servers", services.bootstrapServers()), "application")
            .upsert("1", "Kenya")
            .upsert("2", "Chile");
    Path settings = services.jobSettings(Map.of("topic", "application", "table", TABLE));

    try (FlinkCluster cluster =
            FlinkCluster.application(
                Distribution.built().jobJar(), "", "run", "--config", settings);
        Program.Running monitor = startPrometheus(prometheus, cluster)) {
      cluster.awaitReady();
      monitor.awaitReady(() -> api("rules").has("groups"));
      Workspace.await("the first rows arrive").until(() -> services.lake().rows(TABLE).size() == 2);
      assertThat(cluster.rest().liveJobs()).hasSize(1);

      topic.upsert("1", "Japan").delete("2");
      Workspace.await("the changes arrive")
          .untilAsserted(
              () ->
                  assertThat(services.lake().rows(TABLE))
                      .containsExactly(Invoices.row("1", "Japan")));

      assertEveryMetricIsScraped();
      assertEveryPanelHasData();
      assertOnlyARejectAlerts(topic);
    }
  }

  @Test
  void aJobManagerThatRecoversItsJobIsNotRefusedByIt() throws Exception {
    LocalServices services = LocalServices.shared();
    Invoices topic =
        new Invoices(Map.of("bootstrap.servers", services.bootstrapServers()), "recovered")
            .upsert("1", "Kenya");
    Path settings = services.jobSettings(Map.of("topic", "recovered", "table", "silver.recovered"));
    try (ZooKeeper zookeeper = ZooKeeper.start();
        FlinkCluster cluster =
            FlinkCluster.application(
                Distribution.built().jobJar(),
                zookeeper.flinkSettings(),
                "run",
                "--config",
                settings)) {
      Workspace.await("the first row arrives")
          .until(() -> services.lake().rows("silver.recovered").size() == 1);
      cluster.killAndReplaceJobManager();
      Workspace.await("the program has run again")
          .until(() -> FlinkCluster.logs().contains("This job has run before"));
      topic.upsert("2", "Chile");

      Workspace.await("the next row arrives")
          .until(() -> services.lake().rows("silver.recovered").size() == 2);
      assertThat(cluster.rest().liveJobs()).hasSize(1);
    }
  }

  private void assertEveryMetricIsScraped() throws IOException {
    Set<String> used =
        Pattern.compile("flink_\\w+")
            .matcher(Workspace.read(ALERTS) + Workspace.read(DASHBOARD))
            .results()
            .map(MatchResult::group)
            .collect(Collectors.toSet());
    assertThat(used).hasSizeGreaterThan(10);
    Workspace.await("every metric is scraped")
        .untilAsserted(
            () ->
                assertThat(api("label/__name__/values").valueStream().map(JsonNode::asText))
                    .containsAll(used));
    String rows =
        "max(flink_taskmanager_job_task_operator_tidemark_table_rows{table=\"%s\"})"
            .formatted(TABLE);
    Workspace.await("the row count is scraped")
        .untilAsserted(() -> assertThat(query(rows).at("/0/value/1").asText()).isEqualTo("1"));
  }

  private void assertEveryPanelHasData() throws IOException {
    List<String> expressions =
        Http.JSON.readTree(Workspace.read(DASHBOARD)).findValuesAsText("expr");
    assertThat(expressions).isNotEmpty();
    for (String expression : expressions) {
      Workspace.await(expression)
          .until(() -> !query(expression.replace("$table", TABLE)).isEmpty());
    }
  }

  private void assertOnlyARejectAlerts(Invoices topic) throws Exception {
    topic.send("3", "{\"op\": \"u\", \"after\": ");
    Workspace.await("only the reject alerts")
        .untilAsserted(
            () ->
                assertThat(api("alerts").findValuesAsText("summary"))
                    .containsExactly("Records for " + TABLE + " were rejected."));
    assertThat(api("rules").findValuesAsText("health")).isNotEmpty().containsOnly("ok");
  }

  private Program.Running startPrometheus(Path prometheus, FlinkCluster cluster)
      throws IOException {
    String settings =
        cluster.localize(Workspace.read("docker/prometheus/prometheus.yml")).replace("10s", "1s");
    Path file = Workspace.write("prometheus.yml", settings);
    Files.copy(Workspace.ROOT.resolve(ALERTS), file.resolveSibling("alerts.yml"));
    return new Program("prometheus", prometheus, "--config.file=" + file)
        .args("--web.listen-address=127.0.0.1:" + prometheusPort)
        .in(file.getParent())
        .start();
  }

  private JsonNode query(String expression) throws Exception {
    return api("query?query=" + URLEncoder.encode(expression, StandardCharsets.UTF_8))
        .required("result");
  }

  private JsonNode api(String path) throws Exception {
    return Http.get(Http.loopback(prometheusPort) + "/api/v1/" + path).required("data");
  }
}
