package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.e2e.TestKafka.Message;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code undo}, {@code snapshots} and {@code tag}. */
class UndoIT {
  @TempDir Path home;

  @ParameterizedTest
  @ValueSource(strings = {"--partition-by=Quantity", "--deletes=equality"})
  void anUndoIsANewCommitThatCanBeUndone(String layout) throws Exception {
    Tool tool = new Tool(home);
    tool.run(
            "apply",
            layout,
            "--history",
            tool.file("good.csv", "InvoiceNo,Quantity\nA,1\nB,1\nC,1\n"))
        .exits(0);
    tool.run("tag", "before_load").exits(0);
    String bad = tool.file("bad.csv", "op,InvoiceNo,Quantity,Qty\nU,A,9,9\nD,B,,\nI,X,9,9\n");
    tool.run("apply", layout, bad).exits(0);
    Map<String, Long> spoiled = Map.of("A", 9L, "C", 1L, "X", 9L);

    assertThat(tool.run("undo", "--to", "before_load", "--dry-run").exits(0).out())
        .contains("1 brought back, 1 changed back, 1 deleted", "update_after", "--drop-column Qty");
    assertThat(Events.quantities(tool.rows())).isEqualTo(spoiled);
    String back =
        StringUtils.substringAfter(
                tool.run("undo", "--to", "before_load").exits(0).out(), "To take this back, run: ")
            .strip();
    tool.run("apply", layout, bad).exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("A", 1L, "B", 1L, "C", 1L));
    assertThat(
            tool.run("show", "--history", "--json", "--where", "InvoiceNo = A")
                .json()
                .findValuesAsText("Quantity"))
        .containsExactly("1", "9", "1");

    Tool.asPrinted(back).exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(spoiled);
    tool.run("undo", "--to", "before_load", "--where", "InvoiceNo = X").exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("A", 9L, "C", 1L));

    JsonNode listed = tool.run("snapshots", "--json").exits(0).json();
    assertThat(listed.findValuesAsText("kind"))
        .startsWith("undo", "undo")
        .doesNotContain("maintenance");
    assertThat(listed.findValuesAsText("origin")).anyMatch(origin -> origin.endsWith("bad.csv"));
    assertThat(tool.run("tag", "before_load").exits(2).err()).contains("--delete");
    tool.run("tag", "before_load", "--delete").exits(0);
    assertThat(tool.run("snapshots").out()).contains("good.csv").doesNotContain("before_load");
  }

  @Test
  void aRunningJobGoesOnAndNoReplayRedoesTheBadChanges() {
    Tool tool = new Tool(home);
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, row("A", 1, 1), row("B", 1, 2));
    tool.once(topic).exits(0);
    tool.run("tag", "good").exits(0);
    List<Message> bad = List.of(row("A", 9, 3), Events.delete("B", 4), row("X", 9, 5));
    TestKafka.send(topic, bad);

    try (Running job = tool.start(topic, "--commit-interval", "200ms")) {
      Tool.awaitThat(
          () -> assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("A", 9L, "X", 9L)));
      tool.run("undo", "--to", "good").exits(0);
      TestKafka.send(topic, bad.stream().map(HistoryModel::redelivered).toList());
      TestKafka.send(topic, row("B", 2, 6));
      Tool.awaitThat(
          () -> assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("A", 1L, "B", 2L)));
      job.stop().exits(0);
    }

    tool.on(topic, "replay").exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("A", 1L, "B", 2L));
    assertThat(tool.run("snapshots").out()).contains(topic + " 0:");
  }

  private static Message row(String key, int quantity, long lsn) {
    return Events.event(
        "u", key, "null", "{\"InvoiceNo\":\"%s\",\"Quantity\":%s}".formatted(key, quantity), lsn);
  }
}
