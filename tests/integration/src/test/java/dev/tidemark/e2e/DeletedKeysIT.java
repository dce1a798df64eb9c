package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.Companions;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A queue table under {@code --deleted-key-retention}. An event's time is its position, in
 * milliseconds.
 */
class DeletedKeysIT {
  private static final String DELETED = Companions.deleted(TableSpec.DEFAULT_NAME);
  private static final String REJECTS = Companions.rejects(TableSpec.DEFAULT_NAME);
  private static final long HOUR = 3_600_000;

  @TempDir Path home;
  private Tool tool;
  private String topic;

  @BeforeEach
  void setUp() {
    tool = new Tool(home);
    topic = TestKafka.newTopic();
    TestKafka.send(topic, upsert("stays", 1, 1));
    pass("old", 10);
    pass("new", 2 * HOUR);
  }

  /** Thirty rows come and go. */
  private void pass(String name, long time) {
    for (int i = 0; i < 30; i++) {
      TestKafka.send(topic, upsert(name + i, 1, time + 2 * i), delete(name + i, time + 2 * i + 1));
    }
  }

  private List<String> deletedKeys() {
    return tool.rows(DELETED).stream().map(row -> row.get("InvoiceNo").asText()).toList();
  }

  private void forgetTheOldOnes(String... options) {
    tool.once(topic, ArrayUtils.addAll(options, "--deleted-key-retention", "1h")).exits(0);
    pass("new", 2 * HOUR + 100);
    tool.once(topic, options).exits(0);
    assertThat(deletedKeys()).hasSize(30).allMatch(key -> key.startsWith("new"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"position", "equality"})
  void anOldChangeOfAForgottenKeyIsRejectedAndNotApplied(String deletes) {
    forgetTheOldOnes("--deletes", deletes);
    TestKafka.send(
        topic,
        upsert("old3", 1, 16),
        delete("old4", 19),
        upsert("new3", 1, 2 * HOUR),
        upsert("stays", 2, 20),
        upsert("old5", 7, 3 * HOUR));
    Result late = tool.once(topic, "--deletes", deletes).exits(3);
    assertThat(late.count("rejected")).isEqualTo(1);
    assertThat(late.count("skipped")).isEqualTo(2);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("stays", 2L, "old5", 7L));
    assertThat(deletedKeys()).hasSize(30);
    JsonNode reject = tool.rows(REJECTS).get(0);
    assertThat(reject.get("reason").asText()).contains("--deleted-key-retention");
    assertThat(reject.get("partition").asInt()).isNotNegative();
  }

  @Test
  void aReplayRevivesNothingAndRejectsNothing() {
    forgetTheOldOnes();
    tool.on(topic, "replay").exits(0);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("stays");
    assertThat(deletedKeys()).hasSize(30);
    assertThat(tool.rows(REJECTS)).isEmpty();
  }

  @Test
  void aRunningJobForgets() {
    try (Running job =
        tool.start(topic, "--deleted-key-retention", "1h", "--commit-interval", "100ms")) {
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(1));
      long[] time = {2 * HOUR};
      Tool.awaitThat(
          () -> {
            pass("new", time[0] += 100);
            assertThat(deletedKeys()).hasSize(30).allMatch(key -> key.startsWith("new"));
          });
      tool.on(topic, "replay", "--republish").exits(0);
      TestKafka.send(
          topic, upsert("old3", 1, 16), upsert("new3", 5, 3 * HOUR), delete("stays", 3 * HOUR));
      Tool.awaitThat(() -> assertThat(tool.rows(REJECTS)).hasSize(1));
      Tool.awaitThat(
          () -> assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("new3", 5L)));
      assertThat(job.hasRestarted()).isFalse();
    }
  }

  @Test
  void aCrashBeforeTheTablesCommitRejectsNothing() throws Exception {
    tool.once(topic, "--deleted-key-retention", "1h").exits(0);
    TestKafka.send(topic, upsert("second", 1, 3 * HOUR));
    pass("newest", 9 * HOUR);
    try (CatalogFaults catalog = new CatalogFaults(home)) {
      catalog.failCommits("");
      String settings = tool.file("settings.yaml", "flink: {restart-strategy.type: none}");
      tool.once(topic, "--config", settings).exits(1);
      catalog.allowCommits();
    }
    // The horizon has not reached the table, so no delete may have been forgotten for it.
    assertThat(deletedKeys()).contains("newest1", "new3");
    tool.once(topic).exits(0);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("stays", "second");
  }

  @Test
  void anUndoneDeleteIsNotDoneAgainOnceItIsForgotten() {
    tool.once(topic).exits(0);
    tool.run("tag", "before").exits(0);
    TestKafka.send(topic, delete("stays", 500));
    pass("new", 2 * HOUR + 50);
    forgetTheOldOnes();
    tool.run("undo", "--to", "before", "--where", "InvoiceNo = stays").exits(0);
    tool.on(topic, "replay").exits(0);
    TestKafka.send(topic, delete("stays", 500));
    tool.once(topic).exits(3);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("stays");
  }

  private static Message withoutSourceTime(Message event, long sent) {
    return new Message(
        event.key(),
        event
            .value()
            .replaceFirst(",\"ts_ms\":\\d+}", "}")
            .replaceFirst("\\d+}$", 1_700_000_000_000L + sent + "}"));
  }

  @Test
  void aDeleteThatOnlyItsPositionOrdersIsKept() {
    TestKafka.send(topic, withoutSourceTime(delete("untimed", 200), 200));
    for (int run = 1; run <= 2; run++) {
      pass("new", 2 * HOUR + 100 * run);
      tool.once(topic, "--deleted-key-retention", "1h").exits(0);
    }
    TestKafka.send(topic, withoutSourceTime(upsert("untimed", 1, 100), 3 * HOUR));
    tool.once(topic).exits(0);
    assertThat(deletedKeys()).hasSize(31);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("stays");
  }

  @Test
  void aCorrectionDoesNotMoveTheHorizonPastABacklog() {
    forgetTheOldOnes();
    tool.run("apply", tool.file("fix.csv", "InvoiceNo,Quantity\nstays,9\n")).exits(0);
    tool.on(topic, "publish", tool.file("more.csv", "InvoiceNo,Quantity\nstays,10\n")).exits(0);
    tool.once(topic).exits(0);
    TestKafka.send(topic, upsert("next", 1, 3 * HOUR));
    tool.once(topic).exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("stays", 10L, "next", 1L));
  }

  @Test
  void anErasedKeyIsNeverForgotten() {
    tool.once(topic).exits(0);
    tool.run("erase", "--where", "InvoiceNo = stays").exits(0);
    assertThat(deletedKeys()).hasSize(61);
    for (int run = 1; run <= 2; run++) {
      pass("new", 2 * HOUR + 100 * run);
      tool.once(topic, "--deleted-key-retention", "1h").exits(0);
    }
    assertThat(deletedKeys()).hasSize(31).contains("stays");
  }
}
