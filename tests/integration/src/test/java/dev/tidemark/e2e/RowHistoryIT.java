package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.history.HistoryComparison;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.iceberg.expressions.Expressions;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code --history}, and reading it. */
class RowHistoryIT {
  private static final String HISTORY = HistoryTable.name(TableSpec.DEFAULT_NAME);

  @TempDir Path home;
  private Tool tool;
  private String topic;

  @BeforeEach
  void open() {
    tool = new Tool(home);
    topic = TestKafka.newTopic();
  }

  @Property(seed = "16", tries = 4, shrinking = ShrinkingMode.OFF, edgeCases = EdgeCasesMode.NONE)
  void anyOrderAndRepeatLeavesEachVersionOnceAndInItsPlace(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    HistoryModel model = new HistoryModel(random, 120);
    List<Message> events = new ArrayList<>(model.events);
    model.events.stream()
        .filter(event -> random.nextInt(3) == 0)
        .map(event -> random.nextBoolean() ? event : HistoryModel.redelivered(event))
        .forEach(events::add);
    Collections.shuffle(events, random);
    tool = new Tool(Files.createTempDirectory(Path.of("target"), "versions"));
    topic = TestKafka.newTopic();
    for (int part = 0; part < 3; part++) {
      TestKafka.send(
          topic, events.subList(events.size() * part / 3, events.size() * (part + 1) / 3));
      // An update that comes before the value which it leaves out is let through as a reject.
      assertThat(
              tool.once(
                      topic,
                      "--history",
                      "--accept=missing-value",
                      "--parallelism",
                      String.valueOf(1 + random.nextInt(3)),
                      "--commit-interval",
                      "50ms")
                  .status())
          .isIn(0, 3);
    }
    model.check(tool);
    long head = head();
    tool.on(topic, "replay").exits(0);
    assertThat(head()).as("the history's snapshot after a replay").isEqualTo(head);
  }

  @Test
  @Tag("slow")
  void everyCapturedCaseEndsAsItsTableAndTakesNoRepeat() {
    String[] run = {
      "run",
      "--once",
      "--history",
      "--accept=whole-snapshot",
      "--accept=column-default",
      "--accept=defaults-for-nulls",
      "--no-maintenance",
      "--bootstrap-servers",
      TestKafka.servers(),
      "--topic-pattern",
      "versions[.].*"
    };
    List<Case> cases =
        Case.all().stream()
            .filter(each -> each.events().get(0).value().startsWith("{\"schema\""))
            .toList();
    cases.forEach(
        each -> TestKafka.send(TestKafka.create("versions." + each, 1, Map.of()), each.events()));
    tool.run(run).exits(0);
    Map<String, List<JsonNode>> first =
        cases.stream()
            .collect(
                Collectors.toMap(
                    Case::name, each -> tool.rows(HistoryTable.name("silver." + each))));
    cases.forEach(each -> TestKafka.send("versions." + each, each.events()));
    tool.run(run);
    try (Lake lake = new Lake(home, Map.of())) {
      for (Case each : cases) {
        String name = "silver." + each;
        HistoryComparison.forEachKey(
            lake.load(name),
            lake.load(HistoryTable.name(name)),
            key -> Assertions.fail(name + " differs in " + key));
        assertThat(tool.rows(HistoryTable.name(name)))
            .as(name)
            .isNotEmpty()
            .containsExactlyInAnyOrderElementsOf(first.get(each.name()));
      }
    }
  }

  @Test
  void showGivesEachVersionsTimeAndTheTableOfAnyMoment() {
    TestKafka.send(
        topic,
        Events.upsert("A", 1, 1000),
        Events.upsert("B", 5, 2000),
        Events.upsert("A", 2, 3000),
        Events.delete("B", 4000));
    tool.once(topic, "--history").exits(0);
    assertThat(
            tool.run("show", "--history", "--format", "csv", "--where", "Quantity = 1")
                .exits(0)
                .out()
                .lines())
        .containsExactly(
            "InvoiceNo,Quantity,_cdc_op,_cdc_valid_from,_cdc_valid_to",
            "A,1,u,2023-11-14T22:13:21.000000Z,2023-11-14T22:13:23.000000Z");
    assertThat(
            tool.run("show", "--history", "--count", "--where", "_cdc_valid_to IS NULL")
                .out()
                .strip())
        .isEqualTo("2");
    assertThat(List.of(validAt(999), validAt(2999), validAt(3000), validAt(4000)))
        .containsExactly(
            Map.of(), Map.of("A", 1L, "B", 5L), Map.of("A", 2L, "B", 5L), Map.of("A", 2L));
    assertThat(tool.on(topic, "verify").exits(0).count("history")).isZero();
    tool.withTable(
        HISTORY,
        history -> {
          history.newDelete().deleteFromRowFilter(Expressions.alwaysTrue()).commit();
          return history;
        });
    assertThat(tool.on(topic, "verify").exits(3).count("history")).isEqualTo(1);
    tool.on(topic, "replay").exits(0);
    assertThat(versions()).isEqualTo(Map.of("A", List.of("u1", "u2"), "B", List.of("u5", "dnull")));
  }

  @Test
  void anExistingTableStartsFromItsRowsAndASecondSnapshotAddsOnlyWhatChanged() {
    TestKafka.send(
        topic, Events.upsert("A", 1, 1), Events.upsert("A", 2, 2), Events.upsert("B", 3, 3));
    tool.once(topic).exits(0);
    assertThat(tool.run("show", "--history").exits(2).err()).contains("keeps no history");
    assertThat(tool.once(topic, "--history").exits(0).err())
        .contains("starts from the present rows");
    TestKafka.send(topic, read("A", 2, 10), read("B", 4, 10));
    tool.once(topic).exits(0);
    tool.on(topic, "replay").exits(0);
    assertThat(versions()).isEqualTo(Map.of("A", List.of("r2"), "B", List.of("r3", "r4")));
  }

  @Test
  void aCommitThatReachedOnlyTheTableIsFinishedAndARollbackAddsNothingTwice() throws Exception {
    TestKafka.send(topic, Events.upsert("A", 1, 1));
    String settings =
        tool.file(
            "once.yaml",
            "flink: {restart-strategy.type: none}\n"
                + "table-properties: {commit.status-check.num-retries: 0}");
    tool.once(topic, "--history", "--config", settings).exits(0);
    long first =
        tool.withTable(TableSpec.DEFAULT_NAME, table -> table.currentSnapshot().snapshotId());
    TestKafka.send(topic, Events.upsert("A", 2, 2), Events.upsert("A", 3, 3));
    try (CatalogFaults catalog = new CatalogFaults(home)) {
      catalog.failCommits("__history");
      tool.once(topic, "--config", settings).exits(1);
      catalog.allowCommits();
    }
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("A", 3L));
    tool.change(table -> table.manageSnapshots().rollbackTo(first).commit());
    tool.once(topic).exits(0);
    assertThat(versions()).isEqualTo(Map.of("A", List.of("u1", "u2", "u3")));
  }

  @Test
  void filesFollowAlterAndThePrivacyRules() throws IOException {
    tool.run(
            "apply",
            "--history",
            "--hash-column",
            "Mail",
            tool.file(
                "a.csv",
                "InvoiceNo,Quantity,Mail,Note\nA,1,ann@example.com,private words\nB,1,,\n"))
        .exits(0);
    String second = tool.file("b.csv", "InvoiceNo,Quantity,Colour\nA,2,red\nB,1,\n");
    tool.run("apply", second, second, "--new-columns").exits(0);
    tool.run(
            "alter",
            "--retype-column",
            "Quantity=string",
            "--rename-column",
            "Colour=Shade",
            "--exclude-column",
            "Note")
        .exits(0);
    tool.run("apply", tool.file("c.csv", "InvoiceNo,Quantity\nA,many\n")).exits(0);
    assertThat(
            HistoryModel.read(
                tool,
                row ->
                    row.get("_cdc_op").asText()
                        + row.get("Quantity")
                        + row.get("Shade")
                        + row.has("Note")))
        .isEqualTo(
            Map.of(
                "A",
                List.of("c\"1\"nullfalse", "u\"2\"\"red\"false", "u\"many\"\"red\"false"),
                "B",
                List.of("c\"1\"nullfalse")));
    assertThat(StoredText.filesWith(home.resolve("warehouse"), "ann@example.com")).isEmpty();
  }

  @Test
  void retentionKeepsWhatIsCurrentAndAReplayBringsNothingBack() {
    long now = System.currentTimeMillis() - 1_700_000_000_000L;
    TestKafka.send(
        topic,
        Events.upsert("A", 1, 1),
        Events.upsert("A", 2, 2),
        Events.upsert("A", 3, now),
        Events.upsert("B", 4, 4),
        Events.upsert("C", 5, 5),
        Events.delete("C", 6));
    tool.once(topic, "--history-retention", "30d").exits(0);
    tool.on(topic, "replay").exits(0);
    assertThat(versions()).isEqualTo(Map.of("A", List.of("u2", "u3"), "B", List.of("u4")));
    assertThat(tool.run("show", "--valid-at", "60d").exits(2).err()).contains("retention");
  }

  private static Message read(String key, long quantity, long lsn) {
    return Events.event(
        "r", key, "null", "{\"InvoiceNo\":\"%s\",\"Quantity\":%d}".formatted(key, quantity), lsn);
  }

  private Map<String, Long> validAt(long lsn) {
    return Events.quantities(
        tool.run("show", "--json", "--valid-at", HistoryModel.timeOf(lsn).toString())
            .exits(0)
            .json()
            .get("rows")
            .valueStream()
            .toList());
  }

  private Map<String, List<String>> versions() {
    return HistoryModel.read(tool, row -> row.get("_cdc_op").asText() + row.get("Quantity"));
  }

  private long head() {
    return tool.withTable(HISTORY, table -> table.currentSnapshot().snapshotId());
  }
}
