package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.IndexLoader;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.merge.LoadedIndex;
import dev.tidemark.merge.SavedIndex;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole commands that start from saved indexes. */
class SavedIndexIT {
  private static final int KEYS = 60;

  @TempDir Path home;
  private Tool tool;
  private String topic;
  private final Map<String, Long> expected = new TreeMap<>();
  private final List<Message> sent = new ArrayList<>();
  private final Random random = new Random(19);

  @BeforeEach
  void setUp() {
    tool = new Tool(home);
    topic = TestKafka.newTopic();
  }

  private String settings() {
    return tool.file(
        "settings.yaml",
        "table-properties: {tidemark.index.min-rows: 1, tidemark.maintenance.min-input-files: 2}");
  }

  /** Sends changes and some repeats of earlier ones, and checks the table after a run. */
  private void change(String... options) {
    List<Message> events = new ArrayList<>();
    for (int i = 0; i < KEYS; i++) {
      String key = "k" + random.nextInt(KEYS);
      long lsn = sent.size() + 1L;
      boolean delete = random.nextInt(4) == 0;
      expected.compute(key, (same, old) -> delete ? null : lsn);
      sent.add(delete ? Events.delete(key, lsn) : Events.upsert(key, lsn, lsn));
      events.add(sent.get(random.nextInt(sent.size())));
      events.add(sent.get(sent.size() - 1));
    }
    TestKafka.send(topic, events);
    tool.once(topic, ArrayUtils.addAll(options, "--config", settings())).exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(expected);
  }

  private Path indexOf(int task) {
    return tool.withTable(
        TableSpec.DEFAULT_NAME,
        table ->
            LocalFileIo.path(SideFile.of(table, SavedIndex.PREFIX + task + ".bin").location()));
  }

  private LoadedIndex load(int task, int tasks) {
    try (Lake lake = new Lake(home, Map.of())) {
      return IndexLoader.load(
          new KeyShard(task, tasks, JobPlan.shardsFor(tasks), home),
          lake.load(TableSpec.DEFAULT_NAME),
          lake.load(Companions.deleted(TableSpec.DEFAULT_NAME)));
    }
  }

  private static Map<String, String> versions(LoadedIndex loaded) {
    Map<String, String> versions = new TreeMap<>();
    try (KeyIndex index = loaded.index()) {
      index.forEach(
          state -> {
            if (state.is(KeyState.KNOWN)) {
              versions.put(
                  Arrays.toString(state.key()), state.is(KeyState.LIVE) + " " + state.version());
            }
          });
    }
    return versions;
  }

  private void assertSameAsFromTheTableAlone() throws IOException {
    Map<String, String> restored = versions(load(0, 2));
    byte[] saved = Files.readAllBytes(indexOf(0));
    Files.delete(indexOf(0));
    assertThat(restored).isNotEmpty().isEqualTo(versions(load(0, 2)));
    Files.write(indexOf(0), saved);
  }

  @Test
  void aRestartReadsNoRowThoughTheTableWasCompacted() {
    change();
    for (int task = 0; task < 2; task++) {
      LoadedIndex loaded = load(task, 2);
      assertThat(versions(loaded)).isNotEmpty();
      assertThat(loaded.rowsRead()).isZero();
    }
  }

  @Test
  @Tag("slow")
  void anIndexFromAnyOtherTimeGivesTheTablesVersions() throws IOException {
    change();
    byte[] early = Files.readAllBytes(indexOf(0));
    long snapshot =
        tool.withTable(TableSpec.DEFAULT_NAME, table -> table.currentSnapshot().snapshotId());
    change();
    TestKafka.send(topic, Events.event("t", "", "null", "null", sent.size() + 1L));
    sent.add(sent.get(0));
    expected.clear();
    change();
    assertSameAsFromTheTableAlone();
    byte[] late = Files.readAllBytes(indexOf(0));
    Files.write(indexOf(0), early);
    assertSameAsFromTheTableAlone();
    change();
    Files.write(indexOf(0), late);
    tool.change(table -> table.manageSnapshots().rollbackTo(snapshot).commit());
    assertSameAsFromTheTableAlone();
    change();
  }

  @Test
  void appendedRowsThatOnlyTheIndexHasAreStoredAgain() {
    List<Message> rows =
        IntStream.range(1, 24)
            .mapToObj(
                i ->
                    new Message(
                        null, Events.upsert("k" + i, i, i).value().replace("\"u\"", "\"c\"")))
            .toList();
    TestKafka.send(topic, rows.subList(0, 20));
    tool.once(topic, "--append-only", "--config", settings()).exits(0);
    long snapshot =
        tool.withTable(TableSpec.DEFAULT_NAME, table -> table.currentSnapshot().snapshotId());
    TestKafka.send(topic, rows.subList(20, 23));
    tool.once(topic, "--config", settings()).exits(0);
    tool.change(table -> table.manageSnapshots().rollbackTo(snapshot).commit());
    tool.once(topic, "--config", settings()).exits(0);
    assertThat(tool.rows()).hasSize(23);
  }

  @Test
  void anotherParallelismStartsFromTheTable() {
    change("--parallelism", "3");
    assertThat(indexOf(2)).exists();
    change("--parallelism", "2");
    assertThat(indexOf(2)).doesNotExist();
  }

  @Test
  void eraseRemovesTheIndexes() {
    change();
    assertThat(indexOf(1)).exists();
    tool.run("erase", "--where", "InvoiceNo = " + expected.keySet().iterator().next()).exits(0);
    assertThat(indexOf(0)).doesNotExist();
    assertThat(indexOf(1)).doesNotExist();
  }

  @Test
  void anUnusableSettingIsRefused() {
    String settings = tool.file("bad.yaml", "table-properties: {tidemark.index.min-rows: many}");
    assertThat(tool.once(topic, "--config", settings).exits(2).err())
        .contains("tidemark.index.min-rows is 'many'");
  }
}
