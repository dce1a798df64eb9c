package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Result;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.checkpoint.CheckpointStatsCounts;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The checkpoint and restore faults of Iceberg's FlinkSink, each provoked on a real cluster. */
class SinkFaultsIT {
  @TempDir Path home;

  private final String topic = TestKafka.newTopic();
  private Tool tool;

  @BeforeEach
  void seed() {
    tool = new Tool(home);
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2));
  }

  @ParameterizedTest
  @ValueSource(strings = {"position", "equality"})
  @Tag("slow")
  void checkpointsThatTimeOutAfterTheFlushDoubleNoKey(String deletes) throws Exception {
    String settings =
        settings(
            "execution.checkpointing.timeout: 500ms",
            "execution.checkpointing.tolerable-failed-checkpoints: 1000");
    try (Running job =
        tool.start(
            topic,
            "--commit-interval",
            "100ms",
            "--no-maintenance",
            "--deletes",
            deletes,
            "--config",
            settings)) {
      awaitRows(Map.of("a", 1L, "b", 1L));
      try (CatalogFaults catalog = new CatalogFaults(home)) {
        catalog.lock();
        TestKafka.send(topic, upsert("b", 2, 5));
        for (int quantity = 2; quantity <= 3; quantity++) {
          awaitFailedCheckpoint(job);
          Set<String> files = dataFiles();
          TestKafka.send(topic, upsert("a", quantity, quantity * 10L));
          Tool.awaitThat(() -> assertThat(dataFiles()).isNotEqualTo(files));
        }
        awaitFailedCheckpoint(job);
        catalog.unlock();
      }
      awaitRows(Map.of("a", 3L, "b", 2L));
      assertThat(checkpoints(job).getNumberOfRestoredCheckpoints())
          .as("no failover hid the fault")
          .isZero();
    }
    tool.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "execution.checkpointing.unaligned.enabled: true",
        "execution.checkpointing.mode: AT_LEAST_ONCE",
        "execution.checkpointing.max-concurrent-checkpoints: 2"
      })
  void unsafeCheckpointSettingsAreRefused(String setting) throws IOException {
    assertThat(tool.once(topic, "--config", settings(setting)).exits(2).err())
        .contains(setting.substring(0, setting.indexOf(':')), "must be");
    assertThat(tool.rows()).isEmpty();
  }

  @Test
  void commitsGoOnAfterAStopWithDrain() throws Exception {
    String savepoint;
    try (Running job = start()) {
      awaitRows(Map.of("a", 1L, "b", 1L));
      savepoint =
          Tool.FLINK
              .cluster()
              .stopWithSavepoint(
                  job.jobId().orElseThrow(),
                  home.resolve("savepoints").toUri().toString(),
                  true,
                  SavepointFormatType.CANONICAL)
              .get();
      job.ended().exits(0);
    }
    TestKafka.send(topic, upsert("a", 2, 10), delete("b", 11));
    try (Running job = start("execution.savepoint.path: " + savepoint)) {
      awaitRows(Map.of("a", 2L));
      assertThat(checkpoints(job).getNumberOfRestoredCheckpoints()).isOne();
    }
  }

  @Test
  void anOldSavepointWhoseSnapshotHasExpiredMovesNoRowBack() throws Exception {
    String savepoint;
    try (Running job = tool.start(topic, "--parallelism", "1", "--commit-interval", "1h")) {
      savepoint =
          Tool.FLINK
              .cluster()
              .triggerSavepoint(
                  job.jobId().orElseThrow(),
                  home.resolve("savepoints").toUri().toString(),
                  false,
                  SavepointFormatType.CANONICAL)
              .get();
    }
    // The job may have stopped before it read a record. The next write must replace stored rows,
    // or no maintenance follows it and its snapshot cannot expire.
    tool.once(topic).exits(0);
    TestKafka.send(topic, upsert("a", 2, 10), delete("b", 11));
    tool.once(topic).exits(0);
    tool.change(
        table -> {
          table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
          assertThat(FencingToken.lastWrite(Lake.metadata(table)))
              .as("the sink's own snapshot")
              .isNull();
        });
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2), upsert("c", 1, 12));
    try (Running job = start("execution.savepoint.path: " + savepoint)) {
      awaitRows(Map.of("a", 2L, "c", 1L));
      assertThat(checkpoints(job).getNumberOfRestoredCheckpoints()).isOne();
      awaitCheckpoints(job, 3);
      assertThat(job.stop().exits(0).count("events")).isEqualTo(3);
    }
    tool.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll);
  }

  @Test
  void aCommitThatFailsAfterItsCheckpointLosesNothing() throws Exception {
    try (Running job = start();
        CatalogFaults catalog = new CatalogFaults(home)) {
      awaitRows(Map.of("a", 1L, "b", 1L));
      catalog.failCommits("");
      TestKafka.send(topic, delete("a", 10), upsert("b", 2, 11));
      Tool.awaitThat(
          () -> assertThat(checkpoints(job).getNumberOfRestoredCheckpoints()).isPositive());
      catalog.allowCommits();
      awaitRows(Map.of("b", 2L));
      job.awaitRunning();
      assertThat(job.stop().exits(0).count("events"))
          .as("counted once across the restart")
          .isEqualTo(4);
    }
  }

  @Test
  void aRollbackOrAnotherWritersDeleteIsMendedNotPaperedOver() throws Exception {
    tool.once(topic).exits(0);
    long first =
        tool.withTable(TableSpec.DEFAULT_NAME, table -> table.currentSnapshot().snapshotId());
    TestKafka.send(topic, upsert("a", 2, 10), delete("b", 11));
    try (Running job = start()) {
      awaitRows(Map.of("a", 2L));
      tool.change(table -> table.manageSnapshots().rollbackTo(first).commit());
      TestKafka.send(topic, upsert("c", 1, 12));
      awaitRows(Map.of("a", 2L, "c", 1L));
      tool.change(
          table -> table.newDelete().deleteFromRowFilter(Expressions.alwaysTrue()).commit());
      awaitRows(Map.of("a", 2L, "c", 1L));
    }
  }

  @Test
  void anotherEnginesRewriteRevivesNoDeletedRow() {
    tool.once(topic, "--no-maintenance").exits(0);
    tool.change(
        table -> {
          Snapshot start = table.currentSnapshot();
          RewriteFiles rewrite =
              table
                  .newRewrite()
                  .validateFromSnapshot(start.snapshotId())
                  .dataSequenceNumber(start.sequenceNumber());
          for (DataFile file : start.addedDataFiles(table.io())) {
            String copy = file.path() + ".rewritten.parquet";
            copyFile(file.path().toString(), copy);
            rewrite
                .deleteFile(file)
                .addFile(DataFiles.builder(table.spec()).copy(file).withPath(copy).build());
          }
          for (TestKafka.Message event : List.of(delete("a", 10), upsert("c", 1, 11))) {
            TestKafka.send(topic, event);
            tool.once(topic, "--no-maintenance", "--deletes", "equality").exits(0);
          }
          rewrite.commit();
        });
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("b", "c");
  }

  static void copyFile(String from, String to) {
    try {
      Files.copy(Path.of(URI.create(from)), Path.of(URI.create(to)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void anIdleJobCommitsNothingAndASecondWriterIsRefused() throws Exception {
    try (Running job = start()) {
      awaitRows(Map.of("a", 1L, "b", 1L));
      awaitCheckpoints(job, 5);
      String metadata = metadataFile();
      awaitCheckpoints(job, 12);
      assertThat(metadataFile()).isEqualTo(metadata);
      assertThat(tool.once(topic).exits(2).err()).contains("already has a writer");
      Path elsewhere =
          Files.writeString(
              home.resolve("same-catalog.yaml"),
              "catalog: {uri: 'jdbc:sqlite:"
                  + home.resolve("catalog.db")
                  + "', warehouse: '"
                  + home.resolve("warehouse")
                  + "'}");
      assertThat(
              new Tool(home.resolve("other"))
                  .once(topic, "--config", elsewhere.toString())
                  .exits(2)
                  .err())
          .contains("already has a writer");

      Result replay = tool.on(topic, "replay", "--republish").exits(0);
      assertThat(replay.count("skipped")).isEqualTo(2);
      assertThat(replay.count("dataFilesWritten")).isZero();
    }
  }

  private Running start(String... flink) throws IOException {
    return tool.start(
        topic, "--commit-interval", "100ms", "--no-maintenance", "--config", settings(flink));
  }

  private String settings(String... flink) throws IOException {
    return Files.writeString(
            home.resolve("settings.yaml"), "flink:\n  " + String.join("\n  ", flink))
        .toString();
  }

  private String metadataFile() {
    return tool.withTable(
        TableSpec.DEFAULT_NAME, table -> Lake.metadata(table).metadataFileLocation());
  }

  private void awaitRows(Map<String, Long> expected) {
    Tool.awaitThat(() -> assertThat(Events.quantities(tool.rows())).isEqualTo(expected));
  }

  private static void awaitCheckpoints(Running job, int more) {
    long before = checkpoints(job).getNumberOfCompletedCheckpoints();
    Tool.awaitThat(
        () ->
            assertThat(checkpoints(job).getNumberOfCompletedCheckpoints())
                .isGreaterThanOrEqualTo(before + more));
  }

  private static void awaitFailedCheckpoint(Running job) {
    long before = checkpoints(job).getNumberOfFailedCheckpoints();
    Tool.awaitThat(
        () -> assertThat(checkpoints(job).getNumberOfFailedCheckpoints()).isGreaterThan(before));
  }

  private static CheckpointStatsCounts checkpoints(Running job) {
    return Tool.FLINK
        .cluster()
        .getArchivedExecutionGraph(job.jobId().orElseThrow())
        .join()
        .getCheckpointStatsSnapshot()
        .getCounts();
  }

  private Set<String> dataFiles() {
    return Set.of(
        requireNonNull(home.resolve("warehouse/silver/online_retail/data").toFile().list()));
  }
}
