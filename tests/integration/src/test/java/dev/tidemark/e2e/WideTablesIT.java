package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Events of which each brings columns of its own. */
@Timeout(120)
class WideTablesIT {
  private Tool tool;

  @BeforeEach
  void open(@TempDir Path home) {
    tool = new Tool(home);
  }

  @Test
  @Tag("slow")
  void aFileThatWouldPassTheLimitIsRefusedBeforeAnythingIsWritten() {
    assertThat(tool.run("apply", events(0, 700, 10)).exits(2).err())
        .contains("more than 5000 columns", "line 500");
    assertThat(tool.rows()).isEmpty();
  }

  @Test
  void manyNewColumnsAreAddedInOneCommit() {
    tool.run("apply", "--no-maintenance", events(0, 1, 1)).exits(0);
    tool.run("apply", "--no-maintenance", events(1, 120, 1)).exits(0);

    assertThat(tool.rows()).hasSize(120).allMatch(row -> row.size() == 121);
    assertThat(tool.<Integer>withTable(TableSpec.DEFAULT_NAME, table -> table.schemas().size()))
        .isEqualTo(2);
  }

  @Test
  @Tag("slow")
  void soAreThoseOfATopicsBacklog() {
    String topic = TestKafka.create("wide.online_retail", 1, Map.of());
    tool.on(topic, "publish", events(0, 1, 1)).exits(0);
    tool.once(topic).exits(0);
    tool.on(topic, "publish", events(1, 60, 1)).exits(0);
    tool.once(topic).exits(0);

    assertThat(tool.rows()).hasSize(60);
    assertThat(tool.<Integer>withTable(TableSpec.DEFAULT_NAME, table -> table.schemas().size()))
        .isEqualTo(2);
  }

  private String events(int from, int to, int columnsEach) {
    return tool.file(
        "events.jsonl",
        IntStream.range(from, to)
            .mapToObj(
                row ->
                    IntStream.range(0, columnsEach)
                        .mapToObj(column -> ",\"c" + row + "_" + column + "\":1")
                        .collect(
                            Collectors.joining(
                                "", "{\"op\":\"c\",\"after\":{\"InvoiceNo\":" + row, "}}")))
            .collect(Collectors.joining("\n")));
  }
}
