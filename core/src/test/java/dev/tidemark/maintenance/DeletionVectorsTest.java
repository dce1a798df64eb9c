package dev.tidemark.maintenance;

import static dev.tidemark.maintenance.PositionRaceTest.layout;
import static dev.tidemark.maintenance.PositionRaceTest.round;
import static java.util.stream.LongStream.of;
import static java.util.stream.LongStream.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.PositionJob;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Table format 3, and the moments around an upgrade to it. */
@Tag("format3")
class DeletionVectorsTest {
  @TempDir Path home;

  private PositionJob loaded(int format) {
    PositionJob job =
        new PositionJob(
            home,
            Map.of(
                MaintenanceSettings.MIN_INPUT_FILES,
                "2",
                TableProperties.FORMAT_VERSION,
                "" + format));
    job.commit(range(0, 100), "a");
    job.commit(range(10, 20), "b");
    job.commit(of(15), null);
    return job;
  }

  /** By key, the row's id and the sequence number of its last update, from Iceberg's own reader. */
  private static Map<Object, List<Object>> lineage(PositionJob job) throws IOException {
    Table table = job.table();
    Map<Object, List<Object>> rows = new HashMap<>();
    try (CloseableIterable<Record> records =
        IcebergGenerics.read(table).project(new NewFiles(table).schemaOfCopies()).build()) {
      records.forEach(
          row ->
              rows.put(
                  row.getField("id"),
                  List.of(row.getField("_row_id"), row.getField("_last_updated_sequence_number"))));
    }
    return rows;
  }

  private static void assertOnlyVectors(PositionJob job) {
    assertThat(layout(job).loose()).isEmpty();
    assertThat(layout(job).attached().values())
        .isNotEmpty()
        .allMatch(files -> files.size() == 1 && SnapshotFiles.isVector(files.get(0)));
    job.assertRowsAreRight();
  }

  @Test
  void aDataFileHasOneVectorHoweverManyRowsItLoses() {
    try (PositionJob job = loaded(3)) {
      job.commit(range(100, 40_000), "c");
      job.commit(range(100, 30_000), null);
      job.commit(range(35_000, 35_010), null);
      assertOnlyVectors(job);
    }
  }

  @Test
  void compactionKeepsEachRowsLineage() throws IOException {
    try (PositionJob job = loaded(3)) {
      for (int pass = 0; pass < 2; pass++) {
        job.commit(range(50 + pass, 110), "pass " + pass);
        Map<Object, List<Object>> before = lineage(job);
        round(job).run();
        assertThat(layout(job).data()).hasSize(1);
        assertThat(lineage(job)).hasSize(109).isEqualTo(before);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aVectorTakesInThePositionDeletesFromBeforeTheUpgrade(boolean inOneFile) throws IOException {
    try (PositionJob job = loaded(2)) {
      if (inOneFile) {
        job.gatherDeletes();
      }
      job.upgradeFormat();
      job.commit(range(50, 60), null);
      job.commit(range(16, 20), null);
      job.assertRowsAreRight();
      RoundPlan.conversion(job.table())
          .forEach(
              task -> RoundCommit.commit(job.table(), task, RewriteWorker.work(job.table(), task)));
      assertOnlyVectors(job);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aConversionNeverGivesAFileASecondVector(boolean upgradedFirst) throws IOException {
    try (PositionJob job = loaded(2)) {
      job.gatherDeletes();
      if (upgradedFirst) {
        job.upgradeFormat();
      }
      RewriteTask task = RoundPlan.conversion(job.table()).get(0);
      RewriteResult work = RewriteWorker.work(job.table(), task);
      job.upgradeFormat();
      if (upgradedFirst) {
        job.commit(range(50, 60), null);
      }
      assertThatThrownBy(() -> RoundCommit.commit(job.table(), task, work))
          .isInstanceOf(ConcurrentCommitException.class);
      job.assertRowsAreRight();
    }
  }

  @Test
  void aRoundFromBeforeTheRowsHadIdsGivesWay() throws IOException {
    try (PositionJob job = loaded(2)) {
      Runnable round = round(job);
      job.upgradeFormat();
      job.commit(of(200), "c");
      Map<Object, List<Object>> before = lineage(job);
      assertThatThrownBy(round::run).isInstanceOf(ConcurrentCommitException.class);
      round(job).run();
      assertThat(lineage(job)).isEqualTo(before);
    }
  }
}
