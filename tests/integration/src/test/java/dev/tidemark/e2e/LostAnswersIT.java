package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.common.Json;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Map;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each commit of a run, one after another, lands without the client being told so. */
class LostAnswersIT {
  /** Two writes to three tables, a schema change, properties, maintenance and expiry. */
  private static final int LEAST_COMMITS = 10;

  @TempDir Path home;
  private final String topic = TestKafka.newTopic();
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @ParameterizedTest(name = "late: {0}")
  @ValueSource(booleans = {false, true})
  void onJdbc(boolean late) throws SQLException {
    try (Lake lake = new Lake(home, Map.of())) {
      lake.checkWritable();
    }
    try (CatalogFaults catalog = new CatalogFaults(home)) {
      catalog.loseAnswers(late);
      mirror(Map.of());
      assertThat(catalog.lostAnswers()).isGreaterThanOrEqualTo(LEAST_COMMITS);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LOSE_ANSWER", "LAND_LATE"})
  @Tag("slow")
  void onRest(RestGateway.Mode mode) throws IOException {
    try (RestGateway gateway = new RestGateway(home)) {
      gateway.set(mode);
      mirror(gateway.settings());
      assertThat(gateway.faults()).isGreaterThanOrEqualTo(LEAST_COMMITS);
    }
  }

  @Test
  @Tag("slow")
  void anExpiryDoesNotLandOnARestTableThatWasRolledBackMeanwhile() throws IOException {
    try (RestGateway gateway = new RestGateway(home);
        Lake direct = new Lake(home, gateway.directSettings())) {
      String plain = settings(gateway.settings(), "");
      TestKafka.send(topic, upsert("a", 1, 1));
      tool.once(topic, "--config", plain).exits(0);
      long first = direct.load(TableSpec.DEFAULT_NAME).currentSnapshot().snapshotId();
      TestKafka.send(topic, upsert("b", 1, 2));
      tool.once(topic, "--config", plain).exits(0);
      direct
          .load(TableSpec.DEFAULT_NAME)
          .updateProperties()
          .set("history.expire.max-snapshot-age-ms", "0")
          .commit();
      gateway.beforeNextCommit(
          () -> direct.load(TableSpec.DEFAULT_NAME).manageSnapshots().rollbackTo(first).commit());

      tool.run("compact", "--config", plain).exits(0);

      Table table = direct.load(TableSpec.DEFAULT_NAME);
      assertThat(Events.quantities(Tool.rows(table, table.currentSnapshot())))
          .containsOnlyKeys("a");
    }
  }

  @Test
  void repairBringsBackATableThatLostTheFilesOfItsLastCommits() throws IOException {
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2));
    tool.once(topic).exits(0);
    long whole =
        tool.withTable(TableSpec.DEFAULT_NAME, table -> table.currentSnapshot().sequenceNumber());
    TestKafka.send(topic, upsert("a", 2, 3), delete("b", 4));
    tool.once(topic).exits(0);
    tool.change(
        table ->
            table
                .snapshots()
                .forEach(
                    snapshot -> {
                      if (snapshot.sequenceNumber() > whole) {
                        table.io().deleteFile(snapshot.manifestListLocation());
                      }
                    }));
    assertThat(tool.run("show").exits(1).err()).contains("tidemark repair");

    assertThat(tool.run("repair", "--dry-run").exits(3).out())
        .contains("would drop", "undoes 1 write");
    tool.run("show").exits(1);
    tool.run("repair").exits(3);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 1L, "b", 1L));
    tool.once(topic).exits(0);

    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L));
    tool.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll);
    assertThat(tool.run("repair").exits(0).out()).contains("every snapshot has its files");
  }

  private void mirror(Map<String, String> catalog) {
    String settings = settings(catalog, "");
    TestKafka.send(
        topic,
        upsert("a", 1, 1),
        upsert("b", 1, 2),
        upsert("c", 1, 3),
        new Message("k", "{not json"));
    assertThat(tool.once(topic, "--config", settings).exits(3).count("inserted")).isEqualTo(3);
    assertRight(catalog, Map.of("a", 1L, "b", 1L, "c", 1L));

    TestKafka.send(
        topic,
        Events.event("u", "a", "null", "{\"InvoiceNo\":\"a\",\"Quantity\":2,\"Note\":\"new\"}", 4),
        delete("b", 5));
    assertThat(tool.once(topic, "--config", settings).exits(0).count("events")).isEqualTo(2);
    assertRight(catalog, Map.of("a", 2L, "c", 1L));

    String expiring =
        settings(catalog, "table-properties: {history.expire.max-snapshot-age-ms: 0}");
    assertThat(
            tool.run("compact", "--config", expiring, "--json").exits(0).count("snapshots_expired"))
        .isPositive();
    assertRight(catalog, Map.of("a", 2L, "c", 1L));
    assertThat(tool.once(topic, "--config", settings).exits(0).count("events")).isZero();
  }

  private void assertRight(Map<String, String> catalog, Map<String, Long> rows) {
    try (Lake lake = new Lake(home, catalog)) {
      Table table = lake.load(TableSpec.DEFAULT_NAME);
      assertThat(Events.quantities(Tool.rows(table, table.currentSnapshot()))).isEqualTo(rows);
      Snapshots.checkAll(table);
      Table rejects = lake.load(Companions.rejects(TableSpec.DEFAULT_NAME));
      assertThat(Tool.rows(rejects, rejects.currentSnapshot())).hasSize(1);
      Table deleted = lake.load(Companions.deleted(TableSpec.DEFAULT_NAME));
      assertThat(Tool.rows(deleted, deleted.currentSnapshot())).hasSize(3 - rows.size());
    }
  }

  /** The job may not restart, so the commit routine alone has to cope. */
  private String settings(Map<String, String> catalog, String more) {
    return tool.file(
        "settings" + more.length() + ".yaml",
        "catalog: " + Json.write(catalog) + "\nflink: {restart-strategy.type: none}\n" + more);
  }
}
