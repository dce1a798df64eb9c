package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.TableFormat;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Table format 3 through the commands. */
class FormatThreeIT {
  @TempDir Path folder;

  private static String wanting(Tool tool, String format) {
    return tool.file(
        "format.yaml",
        "table-properties: {format-version: "
            + format
            + ", tidemark.maintenance.min-input-files: 2}");
  }

  @ParameterizedTest
  @Tag("format3")
  @ValueSource(strings = {"position", "equality"})
  void aTableIsUpgradedInPlaceAndThenErasedFromAndMoved(String deletes) throws Exception {
    Tool tool = new Tool(folder.resolve("home"));
    String topic = TestKafka.newTopic();
    try (Feed feed = new Feed(TestKafka.SETTINGS, topic, 3)) {
      for (String format : List.of("2", "2", "3", "3", "2")) {
        IntStream.range(0, 10).forEach(burst -> feed.burst());
        feed.finish();
        tool.once(
                topic,
                "--history",
                "--no-maintenance",
                "--deletes",
                deletes,
                "--config",
                wanting(tool, format))
            .exits(0);
        feed.check(tool.rows());
      }
      for (String member : List.of("", "__deleted", "__rejects", "__history")) {
        assertThat(tool.withTable(TableSpec.DEFAULT_NAME + member, TableFormat::hasVectors))
            .as(member)
            .isTrue();
      }
      tool.once(topic, "--no-maintenance").exits(0);
      tool.change(
          table ->
              assertThat(SnapshotFiles.deletesOf(table, table.currentSnapshot()))
                  .anyMatch(SnapshotFiles::isVector));

      Tool moved = new Tool(Files.move(tool.home(), folder.resolve("moved")));
      moved.run("relocate").exits(0);
      moved.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll);
      feed.check(moved.rows());
      moved.run("compact").exits(0);
      feed.check(moved.rows());
      feed.checkHistory(moved);
      moved.on(topic, "verify").exits(0);

      Map<String, Long> rows = Events.quantities(moved.rows());
      String erased = rows.keySet().iterator().next();
      moved.run("erase", "--where", "InvoiceNo = '" + erased + "'").exits(0);
      rows.remove(erased);
      assertThat(Events.quantities(moved.rows())).isEqualTo(rows);
    }
  }

  @Test
  @Tag("first-build")
  void thisBuildRefusesItAndNamesTheOthers() throws IOException {
    Tool tool = new Tool(folder);
    String file = tool.file("rows.csv", "InvoiceNo,Quantity\nA,1\n");
    assertThat(tool.run("apply", file, "--config", wanting(tool, "3")).exits(2).text())
        .contains("format 3", "tidemark-flink-2.1.jar");
    assertThat(tool.run("apply", file, "--config", wanting(tool, "three")).exits(2).text())
        .contains("2 or 3");

    tool.run("apply", file).exits(0);
    Path metadata =
        LocalFileIo.path(
            tool.withTable(
                TableSpec.DEFAULT_NAME, table -> Lake.metadata(table).metadataFileLocation()));
    Files.writeString(
        metadata, Files.readString(metadata).replaceFirst("(\"format-version\" *: *)2", "$13"));
    for (String[] command : new String[][] {{"show"}, {"compact"}, {"apply", file}}) {
      assertThat(tool.run(command).exits(2).text())
          .contains("silver.online_retail has table format 3", "tidemark-flink-2.1.jar");
    }
  }
}
