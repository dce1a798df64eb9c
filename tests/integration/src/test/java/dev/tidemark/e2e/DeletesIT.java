package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.SnapshotLayout;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The two ways in which a commit removes rows, and the way from one to the other. */
class DeletesIT {
  private static final String TABLE = TableSpec.DEFAULT_NAME;

  @TempDir Path home;
  private final String topic =
      TestKafka.create("deletes" + UUID.randomUUID() + ".online_retail", 1, Map.of());
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @Test
  void equalityDeletesAreConvertedBeforeTheFirstWrite() {
    for (int lsn = 10; lsn <= 20; lsn += 10) {
      TestKafka.send(topic, upsert("a", lsn, lsn), upsert("b", lsn, lsn + 1), delete("c", lsn + 2));
      tool.once(topic, "--deletes", "equality", "--no-maintenance").exits(0);
    }
    List<String> tables = List.of(TABLE, Companions.deleted(TABLE));
    tables.forEach(name -> assertThat(layout(name).loose()).isNotEmpty());
    Map<String, Long> before =
        tables.stream()
            .collect(
                Collectors.toMap(
                    name -> name,
                    name ->
                        tool.withTable(name, table -> table.currentSnapshot().sequenceNumber())));

    TestKafka.send(topic, upsert("a", 30, 30), delete("c", 31));
    tool.once(topic, "--no-maintenance").exits(0);

    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 30L, "b", 20L));
    assertThat(tool.rows(Companions.deleted(TABLE))).hasSize(1);
    for (String name : tables) {
      assertThat(
              tool.<List<List<DeleteFile>>>withTable(
                  name,
                  table ->
                      Lake.metadata(table).snapshots().stream()
                          .filter(snapshot -> snapshot.sequenceNumber() > before.get(name))
                          .map(snapshot -> SnapshotLayout.of(table, snapshot).loose())
                          .toList()))
          .containsExactly(List.of(), List.of());
    }

    TestKafka.send(topic, delete("a", 40), upsert("b", 41, 41));
    tool.once(topic, "--deletes", "equality").exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("b", 41L));
    tool.withTable(TABLE, Snapshots::checkAll);
  }

  /**
   * The counting of positions rests on the order of the writer's files, which Iceberg does not
   * promise.
   */
  @Test
  void rolledFilesAndANewColumnMakeOneSnapshot() {
    String small = tool.file("a.yaml", "table-properties: {write.target-file-size-bytes: 1}");
    String events =
        Stream.concat(
                IntStream.range(0, 21_000).mapToObj(i -> upsert("k" + i, 1, i + 1)),
                Stream.of(
                    Events.event(
                        "u",
                        "k0",
                        "null",
                        "{\"InvoiceNo\":\"k0\",\"Quantity\":1,\"New\":1}",
                        30_000)))
            .map(TestKafka.Message::value)
            .collect(Collectors.joining("\n"));
    tool.run("apply", tool.file("a.jsonl", events), "--config", small, "--no-maintenance").exits(0);
    assertThat(layout(TABLE).data()).hasSizeGreaterThan(20);
    assertThat(tool.<Iterable<Snapshot>>withTable(TABLE, Table::snapshots)).hasSize(1);

    Map<String, Long> expected = Events.quantities(tool.rows());
    try (Running job = tool.start(topic, "--commit-interval", "500ms", "--no-maintenance")) {
      for (int step : new int[] {3, 7}) {
        List<Integer> keys = IntStream.range(0, 21_000).filter(i -> i % step == 0).boxed().toList();
        keys.forEach(i -> expected.put("k" + i, (long) step));
        TestKafka.send(
            topic, keys.stream().map(i -> upsert("k" + i, step, step * 100_000L + i)).toList());
        Tool.awaitThat(() -> assertThat(Events.quantities(tool.rows()).equals(expected)).isTrue());
      }
      job.stop().exits(0);
    }
  }

  @Test
  void aTruncateWritesNothingForEachRow() {
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2), upsert("c", 1, 3));
    tool.once(topic).exits(0);
    TestKafka.send(topic, Events.event("t", "", "null", "null", 4), upsert("b", 5, 5));

    assertThat(tool.once(topic, "--no-maintenance").exits(0).count("deleted")).isEqualTo(2);

    assertThat(layout(TABLE).data().values()).extracting(DataFile::recordCount).containsExactly(1L);
    assertThat(layout(TABLE).deletes()).isEmpty();
    assertThat(tool.rows(Companions.deleted(TABLE))).isEmpty();
    TestKafka.send(topic, upsert("a", 1, 1));
    assertThat(tool.once(topic).exits(0).count("skipped")).isOne();
    assertThat(tool.on(topic, "replay").exits(0).count("dataFilesWritten")).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"position", "equality"})
  void aKeyThatAnotherEngineDoubledIsToldAndDeletedWhole(String deletes) {
    tool.run("apply", tool.file("a.csv", "InvoiceNo,Quantity\na,1\n")).exits(0);
    tool.change(
        table -> {
          DataFile file = layout(TABLE).data().values().iterator().next();
          String copy = file.path() + ".copy.parquet";
          SinkFaultsIT.copyFile(file.path().toString(), copy);
          table
              .newAppend()
              .appendFile(DataFiles.builder(table.spec()).copy(file).withPath(copy).build())
              .commit();
        });

    tool.run("apply", tool.file("b.csv", "InvoiceNo,Quantity\nb,1\n"), "--deletes", deletes)
        .exits(3);
    assertThat(tool.run("rejects").out()).contains("InvoiceNo = a more than once");
    assertThat(tool.rows()).hasSize(3);

    tool.run("apply", tool.file("c.csv", "InvoiceNo,Quantity\na,2\n"), "--deletes", deletes)
        .exits(3);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L, "b", 1L));
    tool.run("apply", tool.file("d.csv", "InvoiceNo,Quantity\na,3\n"), "--deletes", deletes)
        .exits(0);
  }

  private SnapshotLayout layout(String name) {
    return tool.withTable(name, table -> SnapshotLayout.of(table, table.currentSnapshot()));
  }
}
