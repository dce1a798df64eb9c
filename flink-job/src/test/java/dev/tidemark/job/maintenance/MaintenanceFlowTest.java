package dev.tidemark.job.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tidemark.maintenance.LastRound;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.UpsertTable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MaintenanceFlowTest {
  private static final BlockingQueue<String> COMMITS = new LinkedBlockingQueue<>();
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private record ByLocation() implements TableOpener {
    @Override
    public Table find(String name) {
      return UpsertTable.load(name);
    }

    @Override
    public void close() {}
  }

  /** A source that never ends, and of which each number is a look for a commit. */
  private static DataStream<String> commits(StreamExecutionEnvironment flink) {
    return flink
        .fromSequence(0, Long.MAX_VALUE)
        .setParallelism(1)
        .<String>flatMap(
            (number, out) ->
                Optional.ofNullable(COMMITS.poll(50, TimeUnit.MILLISECONDS))
                    .ifPresent(out::collect),
            org.apache.flink.api.common.typeinfo.Types.STRING)
        .setParallelism(1);
  }

  @Test
  void aFailedRoundIsRecordedAndTriedAgainWhileTheJobRunsOn(@TempDir Path folder) throws Exception {
    UpsertTable upserts =
        new UpsertTable(
            folder,
            UpsertTable.BUCKETS,
            Map.of(MaintenanceSettings.INTERVAL, "0", MaintenanceSettings.PAUSE_FACTOR, "0"));
    upserts.put(0, 200, "a");
    Path file = Path.of(SnapshotFiles.path(upserts.files().data().get(0)));
    upserts.put(0, 10, "b");
    Path away = Files.move(file, folder.resolve("away"));

    Configuration loopback =
        Configuration.fromMap(
            Map.of(
                "restart-strategy.type",
                "none",
                "pipeline.generic-types",
                "false",
                "rest.bind-address",
                "127.0.0.1",
                "jobmanager.bind-host",
                "127.0.0.1",
                "taskmanager.bind-host",
                "127.0.0.1"));
    StreamExecutionEnvironment flink =
        StreamExecutionEnvironment.createLocalEnvironment(2, loopback);
    flink.enableCheckpointing(200);
    MaintenanceFlow.attach(commits(flink), new ByLocation());
    JobClient job = flink.executeAsync();
    try {
      COMMITS.add(upserts.table.location());
      await()
          .atMost(PATIENCE)
          .until(() -> LastRound.read(upserts.table).map(LastRound::error).isPresent());
      Files.move(away, file);
      awaitTidy(upserts);

      for (int i = 0; i < 6; i++) {
        upserts.put(i * 7, i * 7 + 20, "c" + i);
        COMMITS.add(upserts.table.location());
      }
      awaitTidy(upserts);
      assertThat(job.getJobStatus().get()).isEqualTo(JobStatus.RUNNING);
    } finally {
      var end = job.getJobExecutionResult();
      job.cancel().get();
      await().atMost(PATIENCE).until(end::isDone);
    }
    upserts.assertEverySnapshotIsRight();
  }

  private static void awaitTidy(UpsertTable upserts) {
    await()
        .atMost(PATIENCE)
        .untilAsserted(
            () -> {
              assertThat(upserts.files().deletes()).noneMatch(SnapshotFiles::isEquality);
              assertThat(LastRound.read(upserts.table))
                  .hasValueSatisfying(round -> assertThat(round.error()).isNull());
            });
  }
}
