package dev.tidemark.maintenance;

import static java.util.stream.LongStream.of;
import static java.util.stream.LongStream.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.PositionJob;
import dev.tidemark.mirror.IndexSettings;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.IcebergVersion;
import dev.tidemark.table.scan.SnapshotLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.hadoop.fs.FileUtil;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compactions that land at each moment in the life of a position delete. */
class PositionRaceTest {
  private static final Map<String, String> EAGER =
      Map.of(
          IndexSettings.MIN_ROWS,
          "200",
          MaintenanceSettings.MIN_INPUT_FILES,
          "2",
          TableProperties.FORMAT_VERSION,
          Integer.toString(IcebergVersion.NEWEST_FORMAT));

  @TempDir Path home;

  /** Does a round's work now, and returns its commit. */
  static Runnable round(PositionJob job) {
    Table table = job.table();
    List<RewriteTask> tasks = RoundPlan.tasks(table, MaintenanceSettings.of(table.properties()), 2);
    RewriteResult work = RewriteResult.none();
    tasks.forEach(task -> work.addAll(RewriteWorker.work(table, task)));
    return () -> tasks.stream().limit(1).forEach(task -> RoundCommit.commit(table, task, work));
  }

  private static void compact(PositionJob job, boolean foreign) {
    if (foreign) {
      job.foreignCompaction().commit();
    } else {
      round(job).run();
    }
    assertThat(layout(job).data()).hasSize(1);
  }

  static SnapshotLayout layout(PositionJob job) {
    Table table = job.table();
    return SnapshotLayout.of(table, table.currentSnapshot());
  }

  /** Compacts, and deletes the replaced files as an expiry would. */
  private static void compactAndExpire(PositionJob job, boolean foreign) {
    Set<String> replaced = layout(job).data().keySet();
    compact(job, foreign);
    replaced.forEach(job.table().io()::deleteFile);
  }

  private PositionJob loaded() {
    return loaded(EAGER);
  }

  private PositionJob loaded(Map<String, String> properties) {
    PositionJob job = new PositionJob(home, properties);
    job.commit(range(0, 100), "a");
    job.commit(range(10, 20), "b");
    return job;
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theCommitterFindsRowsThatMovedAfterTheyWereReported(boolean foreign) {
    try (PositionJob job = loaded()) {
      job.write(range(15, 30), "c");
      job.write(range(28, 40), null);
      job.report();
      compact(job, foreign);
      job.commit();
      job.commit(range(0, 100), "d");
      job.assertEverySnapshotIsRight();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void tasksFollowRowsSoThatTheOldFilesMayBeGone(boolean foreign) {
    try (PositionJob job = loaded()) {
      compactAndExpire(job, foreign);
      job.commit(range(5, 30), "c");
      job.assertRowsAreRight();
    }
  }

  @Test
  void aFileThatWaitsForItsCommitIsNotTakenForOneThatWasCompacted() {
    try (PositionJob job = loaded()) {
      job.write(range(0, 50), "c");
      job.report();
      compact(job, true);
      job.write(range(40, 60), "d");
      job.commit();
      job.report();
      job.commit();
      job.assertEverySnapshotIsRight();
    }
  }

  @Test
  void aRoundLandsAlthoughEveryFileIsUpdatedInEveryCommit() {
    try (PositionJob job = loaded()) {
      Runnable round = round(job);
      job.commit(range(0, 100).filter(id -> id % 3 == 0), "c");
      job.commit(range(0, 100).filter(id -> id % 7 == 0), null);
      round.run();
      assertThat(layout(job).data().values()).extracting(DataFile::recordCount).contains(100L);
      job.commit(range(0, 100).filter(id -> id % 5 == 0), "d");
      job.assertEverySnapshotIsRight();
    }
  }

  @Test
  void anotherEnginesCompactionIsRefusedAfterADelete() {
    try (PositionJob job = loaded()) {
      RewriteFiles foreign = job.foreignCompaction();
      job.commit(of(50), null);
      assertThatThrownBy(foreign::commit).isInstanceOf(ValidationException.class);
      job.assertEverySnapshotIsRight();
    }
  }

  @Test
  void aRoundGivesWayToAnotherEnginesCompaction() {
    try (PositionJob job = loaded()) {
      Runnable round = round(job);
      compact(job, true);
      assertThatThrownBy(round::run).isInstanceOf(ConcurrentCommitException.class);
      job.assertEverySnapshotIsRight();
    }
  }

  @Test
  void aRoundDoesNotDropTheRowsThatARollbackHasBroughtBack() {
    try (PositionJob job = loaded()) {
      job.commit(range(0, 100).filter(id -> id % 2 == 0), null);
      Runnable round = round(job);
      job.table().refresh();
      job.table().manageSnapshots().rollbackTo(job.table().currentSnapshot().parentId()).commit();

      assertThatThrownBy(round::run)
          .isInstanceOf(ConcurrentCommitException.class)
          .hasMessageContaining("rolled back");
    }
  }

  @Test
  void aRoundDoesNotRepeatDeletesThatWereRolledBack() {
    try (PositionJob job = loaded()) {
      long before = job.table().currentSnapshot().snapshotId();
      job.commit(range(50, 60), null);
      Runnable round = round(job);
      job.table().manageSnapshots().rollbackTo(before).commit();
      job.restart();
      job.commit(range(70, 80), null);
      assertThatThrownBy(round::run).hasMessageContaining("rolled back");
      job.assertRowsAreRight();
    }
  }

  @Test
  void rowsThatCannotBeFollowedStopTheCommit() {
    try (PositionJob job = loaded()) {
      job.write(of(50), "c");
      job.report();
      compactAndExpire(job, true);
      assertThatThrownBy(job::commit).hasMessageContaining("starting again");
      job.restart();

      long compacted = job.table().currentSnapshot().snapshotId();
      compact(job, true);
      job.write(of(50), "c");
      job.report();
      job.table().manageSnapshots().rollbackTo(compacted).commit();
      assertThatThrownBy(job::commit).hasMessageContaining("starting again");
      job.restart();
      job.commit(of(50), "c");
      job.assertRowsAreRight();
    }
  }

  @Test
  void aKeyThatIsHeldTwiceIsNamedAndLosesBothRowsWhereverTheyMove() {
    try (PositionJob job = loaded()) {
      job.append(of(1, 2, 3, 3), "again");
      job.restart();
      assertThat(job.repeatedKeys()).containsOnly("id = 1", "id = 2", "id = 3");
      job.commit(of(1), null);
      job.write(of(2), "c");
      job.report();
      compact(job, true);
      job.commit();
      job.commit(of(3), "d");
      job.assertRowsAreRight();
    }
  }

  @Test
  void aTruncateDropsFilesAndADataFileKeepsFewDeleteFiles() {
    try (PositionJob job = loaded()) {
      range(30, 40).forEach(id -> job.commit(of(id), null));
      assertThat(layout(job).attached().values()).hasSize(2).allMatch(files -> files.size() == 1);
      job.write(range(90, 110), "never seen");
      job.truncate();
      job.commit();
      assertThat(layout(job).data()).isEmpty();
      assertThat(layout(job).deletes()).isEmpty();
      job.commit(range(0, 10), "c");
      job.assertEverySnapshotIsRight();
    }
  }

  @Property(tries = 5, seed = "13", shrinking = ShrinkingMode.OFF)
  void anyInterleavingKeepsEverySnapshotRight(@ForAll long seed) throws IOException {
    Path folder = Files.createTempDirectory("positions");
    Random random = new Random(seed);
    try (PositionJob job = new PositionJob(folder, EAGER)) {
      job.commit(range(0, 60), "first");
      List<Runnable> waiting = new ArrayList<>();
      for (int step = 0; step < 50; step++) {
        switch (random.nextInt(waiting.isEmpty() ? 10 : 13)) {
          case 0, 1, 2 -> job.write(random.longs(12, 0, 70), "v" + step);
          case 3 -> job.write(random.longs(5, 0, 70), null);
          case 4, 5 -> job.report();
          case 6, 7 -> job.commit();
          case 8 -> waiting.add(round(job));
          case 9 -> waiting.add(job.foreignCompaction()::commit);
          default -> {
            try {
              waiting.remove(random.nextInt(waiting.size())).run();
            } catch (ConcurrentCommitException | ValidationException e) {
              assertThat(e).hasMessageNotContaining("rolled back");
            }
          }
        }
      }
      job.commit(range(0, 70), "last");
      job.assertEverySnapshotIsRight();
    } finally {
      FileUtil.fullyDelete(folder.toFile());
    }
  }

  @Test
  void anotherEnginesDeleteFileIsConvertedWhileTheJobMergesItsOwn() throws IOException {
    try (PositionJob job = loaded(Map.of(MaintenanceSettings.MIN_INPUT_FILES, "2"))) {
      job.commit(of(15), null);
      job.gatherDeletes();
      job.commit(of(50), null);
      assertThat(layout(job).loose()).hasSize(1);

      Runnable round = round(job);
      job.commit(of(51), null);
      round.run();

      assertThat(layout(job).loose()).isEmpty();
      job.assertRowsAreRight();
    }
  }
}
