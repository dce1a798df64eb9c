package dev.tidemark.maintenance;

import static java.util.stream.LongStream.range;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.PositionJob;
import dev.tidemark.merge.SavedIndex;
import dev.tidemark.mirror.IndexSettings;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.SideFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.hadoop.fs.FileUtil;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a start reads, given saved indexes in every state, and that it ends with the right rows. */
class RestartTest {
  private static final Map<String, String> EAGER =
      Map.of(MaintenanceSettings.MIN_INPUT_FILES, "2", IndexSettings.MIN_ROWS, "100");

  @TempDir Path home;

  /** Has read its files once, and has saved what it found. */
  private PositionJob saved() {
    PositionJob job = new PositionJob(home, EAGER);
    job.commit(range(0, 100), "a");
    job.commit(range(10, 30), "b");
    job.restart();
    assertThat(job.rowsRead()).containsOnly(120L);
    job.saveIndexes();
    return job;
  }

  private static Path sideFile(PositionJob job, String name) {
    return LocalFileIo.path(SideFile.of(job.table(), name).location());
  }

  private static void assertEveryRowIsFound(PositionJob job) {
    job.commit(range(0, 100), "last");
    job.assertRowsAreRight();
  }

  @Test
  void aStartReadsOnlyWhatWasWrittenSinceTheSave() {
    try (PositionJob job = saved()) {
      job.restart();
      assertThat(job.rowsRead()).containsOnly(0L);
      job.commit(range(20, 27), "c");
      job.commit(range(50, 60), null);
      job.restart();
      assertThat(job.rowsRead()).containsOnly(7L);
      assertEveryRowIsFound(job);
    }
  }

  @Test
  void rowsAreFollowedThroughOurCompactionsWithoutReadingThem() {
    try (PositionJob job = saved()) {
      Runnable first = PositionRaceTest.round(job);
      job.commit(range(0, 100).filter(id -> id % 3 == 0), null);
      first.run();
      PositionRaceTest.round(job).run();
      assertThat(PositionRaceTest.layout(job).data().values())
          .extracting(DataFile::recordCount)
          .containsExactly(66L);
      job.restart();
      assertThat(job.rowsRead()).containsOnly(0L);
      assertEveryRowIsFound(job);
    }
  }

  @Test
  void anotherEnginesCompactionIsRead() {
    try (PositionJob job = saved()) {
      job.foreignCompaction().commit();
      job.restart();
      assertThat(job.rowsRead()).containsOnly(100L);
      assertEveryRowIsFound(job);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anIndexThatIsAheadOfTheTableIsTakenBack(boolean rolledBack) {
    try (PositionJob job = saved()) {
      long before = job.table().currentSnapshot().snapshotId();
      job.write(range(0, 15), null);
      job.write(range(90, 110), "ahead");
      job.report();
      job.saveIndexes();
      if (rolledBack) {
        job.commit();
        job.table().manageSnapshots().rollbackTo(before).commit();
      }
      job.restart();
      assertEveryRowIsFound(job);
    }
  }

  @Test
  void aDamagedIndexIsNotUsed() throws IOException {
    try (PositionJob job = saved()) {
      Path file = sideFile(job, SavedIndex.PREFIX + "0.bin");
      byte[] whole = Files.readAllBytes(file);
      List<byte[]> damaged = new ArrayList<>();
      for (int at : new int[] {0, 9, 30, whole.length / 2, whole.length - 500, whole.length - 1}) {
        damaged.add(Arrays.copyOf(whole, at));
        damaged.add(whole.clone());
        damaged.get(damaged.size() - 1)[at] ^= 1;
      }
      damaged.add(Files.readAllBytes(sideFile(job, SavedIndex.PREFIX + "1.bin")));
      for (byte[] content : damaged) {
        Files.write(file, content);
        job.restart();
        assertThat(job.rowsRead()).containsExactly(120L, 0L);
      }
      assertEveryRowIsFound(job);
    }
  }

  @Property(tries = 6, seed = "19", shrinking = ShrinkingMode.OFF)
  void anySavedIndexLeadsToTheRightRows(@ForAll long seed) throws IOException {
    Path folder = Files.createTempDirectory("restarts");
    Random random = new Random(seed);
    try (PositionJob job = new PositionJob(folder, EAGER)) {
      job.commit(range(0, 60), "first");
      List<Runnable> rounds = new ArrayList<>();
      for (int step = 0; step < 50; step++) {
        switch (random.nextInt(12)) {
          case 0, 1 -> job.write(random.longs(15, 0, 70), "v" + step);
          case 2 -> job.write(random.longs(6, 0, 70), null);
          case 3 -> {
            job.report();
            job.saveIndexes();
          }
          case 4, 5 -> job.commit(random.longs(15, 0, 70), "v" + step);
          case 6, 7 -> rounds.add(PositionRaceTest.round(job));
          case 8 -> rollBack(job, random);
          case 9 -> job.restart();
          default -> {
            try {
              rounds.forEach(Runnable::run);
            } catch (ConcurrentCommitException e) {
              assertThat(e).hasMessageNotContaining("erase");
            }
            rounds.clear();
          }
        }
      }
      job.restart();
      assertEveryRowIsFound(job);
    } finally {
      FileUtil.fullyDelete(folder.toFile());
    }
  }

  private static void rollBack(PositionJob job, Random random) {
    Table table = job.table();
    List<Snapshot> all = Lake.metadata(table).snapshots();
    table
        .manageSnapshots()
        .setCurrentSnapshot(all.get(random.nextInt(all.size())).snapshotId())
        .commit();
    job.restart();
  }
}
