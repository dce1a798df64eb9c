package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Program;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.TableSpec;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code erase}, judged by a search of every file. */
class EraseIT {
  private static final String SECRET = "ann.lee";

  @TempDir Path home;
  private Tool tool;
  private String topic;
  private List<Message> events;

  @BeforeEach
  void send() {
    tool = new Tool(home);
    topic = TestKafka.newTopic();
    events =
        List.of(
            row("A", SECRET + "1", "1", 1),
            row("B", "bob", "1", 2),
            row("A", SECRET + "2", "2", 3),
            row("C", SECRET + "3", "1", 4),
            Events.delete("C", 5));
    TestKafka.send(topic, events);
  }

  @ParameterizedTest
  @ValueSource(strings = {"--partition-by=Mail", "--deletes=equality"})
  void noFileKeepsTheValuesAndOnlyANewerChangeBringsTheKeyBack(String layout) throws IOException {
    tool.once(topic, "--history", layout).exits(0);
    tool.change(
        table ->
            table
                .manageSnapshots()
                .createTag("month_end", table.currentSnapshot().snapshotId())
                .commit());
    TestKafka.send(
        topic,
        row("A", SECRET + "4", "\"no number\"", 6),
        row("B", "bob", "\"no number\"", 7),
        row("B", "bob", "2", 8));
    tool.once(topic, layout).exits(3);
    String[] erase = {"erase", "--where", "InvoiceNo IN (A, C)"};
    assertThat(tool.run(ArrayUtils.add(erase, "--dry-run")).exits(0).out())
        .contains("Would erase 2 keys", "1 row, 4 versions", "1 reject", "month_end", "the topic");
    assertThat(Events.quantities(tool.rows())).containsKey("A");
    tool.run(erase).exits(0);
    assertErased();
    assertThat(StoredText.filesWith(home, "no number")).as("the other key's reject").isNotEmpty();

    TestKafka.send(topic, events.stream().map(HistoryModel::redelivered).toList());
    tool.once(topic, layout).exits(0);
    tool.on(topic, "replay", layout).exits(0);
    assertErased();
    assertThat(tool.on(topic, "verify").exits(0).count("erased")).isEqualTo(1);

    TestKafka.send(topic, row("A", "new", "7", 20));
    tool.once(topic, layout).exits(0);
    tool.on(topic, "replay", layout).exits(0);
    assertThat(StoredText.filesWith(home, SECRET)).isEmpty();
    assertThat(
            tool.run("show", "--history", "--json", "--where", "InvoiceNo = A")
                .json()
                .findValuesAsText("Mail"))
        .containsExactly("new");
  }

  @Test
  void aRunningJobGoesOnAndARowThatIsLongDeletedIsFoundByItsValue() throws IOException {
    try (Running job = tool.start(topic, "--history", "--commit-interval", "200ms")) {
      Tool.awaitThat(
          () -> assertThat(tool.rows(HistoryTable.name(TableSpec.DEFAULT_NAME))).hasSize(5));
      assertThat(tool.run("erase", "--where", "Mail = nobody").exits(3).out())
          .contains("nothing was changed");
      assertThat(
              tool.run("erase", "--json", "--where", "Mail IN (" + SECRET + "1, " + SECRET + "3)")
                  .exits(0)
                  .count("keys"))
          .isEqualTo(2);
      TestKafka.send(topic, row("B", "bob", "2", 8));
      Tool.awaitThat(() -> assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("B", 2L)));
      job.stop().exits(0);
    }
    assertErased();
    tool.on(topic, "verify").exits(0);
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(ints = {3, 12, 22, 34})
  void afterAKillTheTableIsWholeAndTheSameCommandFinishes(int newFiles) throws Exception {
    TestKafka.send(topic, row("B", "bob", "2", 8));
    tool.once(topic, "--history").exits(0);
    String[] erase = {"erase", "--where", "InvoiceNo IN (A, C)"};
    Set<File> seen =
        new HashSet<>(FileUtils.listFiles(home.resolve("warehouse").toFile(), null, true));
    int before = seen.size();
    try (Program.Running killed = tool.process("256m", erase).start()) {
      await()
          .pollInterval(Duration.ofMillis(2))
          .atMost(Tool.PATIENCE)
          .ignoreExceptions()
          .until(
              () -> {
                seen.addAll(FileUtils.listFiles(home.resolve("warehouse").toFile(), null, true));
                return seen.size() >= before + newFiles || !killed.process().isAlive();
              });
    }
    assertThat(Events.quantities(tool.rows())).containsEntry("B", 2L);
    tool.run(erase).exits(0);
    tool.on(topic, "replay").exits(0);
    assertErased();
  }

  private void assertErased() throws IOException {
    assertThat(StoredText.filesWith(home, SECRET)).isEmpty();
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("B", 2L));
  }

  private static Message row(String key, String mail, String quantity, long lsn) {
    return Events.event(
        "u",
        key,
        "null",
        "{\"InvoiceNo\":\"%s\",\"Mail\":\"%s\",\"Quantity\":%s}".formatted(key, mail, quantity),
        lsn);
  }
}
