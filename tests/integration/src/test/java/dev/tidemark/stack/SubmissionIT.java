package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.catalogs.Servers;
import dev.tidemark.e2e.Tool;
import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the job jar does with a cluster's settings that it cannot honour. */
@Tag("slow")
class SubmissionIT {
  private static final Once<Invoices> TOPIC =
      new Once<>(
          () ->
              new Invoices(
                      Map.of("bootstrap.servers", LocalServices.shared().bootstrapServers()),
                      "submission")
                  .upsert("1", "Kenya"));

  @ParameterizedTest
  @CsvSource({
    "execution.checkpointing.unaligned.enabled, true, unaligned",
    "execution.checkpointing.mode, AT_LEAST_ONCE, execution.checkpointing.mode"
  })
  void unsafeSettingIsRefusedBeforeAnythingIsSubmitted(String setting, String value, String named)
      throws Exception {
    LocalServices services = LocalServices.shared();
    TOPIC.get();
    Path settings = services.jobSettings(Map.of("topic", "submission", "table", "silver.refused"));
    FlinkCluster cluster = services.flink();
    List<String> jobs = cluster.rest().jobs();

    Result result =
        cluster
            .flink("run", "--detached", "-D" + setting + "=" + value, Distribution.built().jobJar())
            .args("run", "--config", settings)
            .run();

    assertThat(result.status()).isNotZero();
    assertThat(result.text()).contains(named);
    assertThat(cluster.rest().jobs()).containsExactlyInAnyOrderElementsOf(jobs);
    assertThat(services.lake().exists("silver.refused")).isFalse();
  }

  @Test
  void theJobJarPrintsTheLaunchersVersion() throws Exception {
    Distribution built = Distribution.built();
    Program job = LocalServices.shared().flink().flink("run", built.jobJar(), "--version");
    assertThat(job.run().exits(0).out()).contains(built.tidemark("--version").run().exits(0).out());
  }

  @Test
  void aHiveMetastoreIsReachedThroughJarsThatWereAddedToTheJobJar() throws Exception {
    LocalServices services = LocalServices.shared();
    TOPIC.get();
    Path settings =
        services.jobSettings(
            Map.of(
                "topic",
                "submission",
                "table",
                "silver.on_cluster",
                "catalog",
                Servers.example("hive", Servers.HIVE.get())));
    assertThat(Distribution.built().tidemark("show", "--config", settings).run().exits(2).text())
        .contains("org.apache.", "TIDEMARK_JARS");

    Path jar =
        Files.copy(Distribution.built().jobJar(), Workspace.newDirectory("jar").resolve("job.jar"));
    new Program("jar", Path.of(Program.JAVA).resolveSibling("jar"), "uf0", jar, "lib")
        .in(Servers.hiveClient().getParent())
        .run()
        .exits(0);
    assertThat(
            services
                .flink()
                .flink("run", jar, "run", "--once", "--json", "--config", settings)
                .run()
                .exits(0)
                .report()
                .path("inserted")
                .asInt())
        .isEqualTo(1);
  }

  @Test
  void embeddedCatalogOnAClusterWorksWithAWarning() throws Exception {
    LocalServices services = LocalServices.shared();
    TOPIC.get();

    Result result =
        services
            .flink()
            .flink("run", Distribution.built().jobJar(), "run", "--once", "--json")
            .args("--bootstrap-servers", services.bootstrapServers(), "--topic", "submission")
            .args("--home", Workspace.newDirectory("home"))
            .run()
            .exits(0);

    assertThat(result.err()).containsIgnoringCase("local").containsIgnoringCase("warning");
    assertThat(result.report().path("inserted").asInt()).isEqualTo(1);
  }

  @Test
  void aDatabaseIsReadOnACluster() throws Exception {
    Postgres database = Postgres.start();
    Tool tool = new Tool(Workspace.newDirectory("home"));
    Program submit =
        LocalServices.shared()
            .flink()
            .flink(
                "run",
                Distribution.built().jobJar(),
                "run",
                "--once",
                "--json",
                "--home",
                tool.home())
            .args(
                "--jdbc-url",
                database.jdbcUrl(),
                "--jdbc-user",
                "postgres",
                "--source-table",
                database.table())
            .args(
                "--jdbc-password-file",
                Workspace.write(
                    "password", ComposeFile.environment("postgres").get("POSTGRES_PASSWORD")));

    submit.run().exits(0);
    database.execute(
        "DELETE FROM online_retail WHERE \"InvoiceNo\" = (SELECT min(\"InvoiceNo\") FROM"
            + " online_retail)");
    assertThat(submit.run().exits(0).report().path("deleted").asInt()).isEqualTo(1);
    assertThat(tool.rows()).hasSameSizeAs(database.rows());
  }

  @AfterEach
  void freeTheCluster() throws Exception {
    LocalServices.shared().flink().rest().cancelAll();
  }
}
