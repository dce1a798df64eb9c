package dev.tidemark.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.UpsertTable;
import dev.tidemark.table.scan.UpsertTable.Change;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.hadoop.fs.FileUtil;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rounds whose work is done, and whose commit comes only after something else has happened. */
class RaceTest {
  @TempDir Path folder;

  private record Prepared(Table table, List<RewriteTask> tasks, RewriteResult changes) {
    static Prepared on(UpsertTable upserts) {
      Table table = upserts.reopen();
      RewriteResult changes = RewriteResult.none();
      List<RewriteTask> tasks =
          RoundPlan.tasks(table, MaintenanceSettings.of(table.properties()), 2);
      tasks.forEach(task -> changes.addAll(RewriteWorker.work(table, task)));
      return new Prepared(table, tasks, changes);
    }

    void commit() {
      tasks.stream().limit(1).forEach(task -> RoundCommit.commit(table, task, changes));
    }
  }

  @Test
  void aRewriteSurvivesSinkCommitsWithTheirOwnPositionDeletes() {
    UpsertTable upserts = deleteHeavy();
    Prepared round = Prepared.on(upserts);
    upserts.commit(List.of(new Change(70, "x"), new Change(70, "y"), new Change(71, null)));
    round.commit();
    assertThat(upserts.files().data()).extracting(DataFile::recordCount).contains(50L);
    upserts.assertEverySnapshotIsRight();
  }

  /** Later versions of Iceberg keep them. */
  @Test
  @Tag("first-build")
  void aRewriteOfEveryFileGivesWayToDeletesThatIcebergWouldDrop() {
    UpsertTable upserts = deleteHeavy();
    Prepared round = Prepared.on(upserts);
    upserts.delete(70, 71);
    upserts.delete(71, 72);

    assertThatThrownBy(round::commit)
        .isInstanceOf(ConcurrentCommitException.class)
        .hasMessageContaining("deleted meanwhile");

    Maintenance.runNow(upserts.table);
    upserts.assertEverySnapshotIsRight();
  }

  @Test
  void aRewriteBesideAnOlderFileCommitsAndKeepsRowsDeletedMeanwhileDeleted() {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(200, 300, "older");
    upserts.put(0, 100, "a");
    upserts.delete(0, 50);
    Prepared round = Prepared.on(upserts);
    upserts.delete(70, 71);
    upserts.delete(71, 72);

    round.commit();

    assertThat(upserts.files().data()).extracting(DataFile::recordCount).contains(50L);
    upserts.assertEverySnapshotIsRight();
  }

  @Test
  void theSecondOfTwoMaintainersGivesWayAndRemovesItsFiles() {
    UpsertTable upserts = deleteHeavy();
    Prepared first = Prepared.on(upserts);
    Prepared second = Prepared.on(upserts);
    first.commit();
    Path file = Path.of(SnapshotFiles.path(second.changes().addedData().get(0)));
    assertThat(file).exists();
    assertThatThrownBy(second::commit).isInstanceOf(ConcurrentCommitException.class);
    assertThat(file).doesNotExist();
    upserts.assertEverySnapshotIsRight();
  }

  @Test
  void aRoundDoesNotCommitAcrossARollback() {
    UpsertTable upserts = deleteHeavy();
    Prepared round = Prepared.on(upserts);
    long before = upserts.table.currentSnapshot().parentId();
    upserts.table.manageSnapshots().rollbackTo(before).commit();
    assertThatThrownBy(round::commit).isInstanceOf(ConcurrentCommitException.class);
    assertThat(upserts.reopen().currentSnapshot().snapshotId()).isEqualTo(before);
  }

  @Test
  void anotherEnginesCompactionNoticesConvertedDeletes() throws IOException {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(0, 100, "a");
    RewriteFiles foreign = foreignCopy(upserts);
    upserts.put(5, 6, "b");
    Maintenance.runNow(upserts.table);
    assertThatThrownBy(foreign::commit).isInstanceOf(ValidationException.class);
    upserts.assertEverySnapshotIsRight();
  }

  @Test
  void aConversionNoticesAnotherEnginesCompaction() throws IOException {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(0, 100, "a");
    RewriteFiles foreign = foreignCopy(upserts);
    upserts.put(5, 6, "b");
    Prepared round = Prepared.on(upserts);
    foreign.commit();
    assertThatThrownBy(round::commit).isInstanceOf(ConcurrentCommitException.class);
    Maintenance.runNow(upserts.table);
    upserts.assertEverySnapshotIsRight();
  }

  @Property(tries = 4, seed = "6", shrinking = ShrinkingMode.OFF)
  void anyInterleavingOfWritesAndRoundsKeepsEverySnapshotRight(@ForAll long seed)
      throws IOException {
    Path home = Files.createTempDirectory("race");
    try {
      Random random = new Random(seed);
      PartitionSpec spec = seed % 2 == 0 ? UpsertTable.BUCKETS : PartitionSpec.unpartitioned();
      UpsertTable upserts =
          new UpsertTable(home, spec, Map.of(MaintenanceSettings.MIN_INPUT_FILES, "3"));
      upserts.put(0, 60, "first");
      List<Prepared> waiting = new ArrayList<>();
      for (int step = 0; step < 16; step++) {
        switch (random.nextInt(waiting.isEmpty() ? 2 : 3)) {
          case 0 -> upserts.commit(randomChanges(random));
          case 1 -> waiting.add(Prepared.on(upserts));
          default -> {
            try {
              waiting.remove(random.nextInt(waiting.size())).commit();
            } catch (ConcurrentCommitException e) {
              assertThat(e).hasMessageNotContaining("rolled back");
            }
          }
        }
      }
      Maintenance.runNow(upserts.table);
      assertThat(upserts.files().deletes()).noneMatch(SnapshotFiles::isEquality);
      assertThat(Maintenance.runNow(upserts.table).didNothing()).isTrue();
      upserts.assertEverySnapshotIsRight();
    } finally {
      FileUtil.fullyDelete(home.toFile());
    }
  }

  private static List<Change> randomChanges(Random random) {
    int deletesInFour = random.nextInt(5);
    return Stream.generate(
            () ->
                new Change(
                    random.nextInt(70),
                    random.nextInt(4) < deletesInFour ? null : "v" + random.nextInt()))
        .limit(1 + random.nextInt(20))
        .toList();
  }

  private UpsertTable deleteHeavy() {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(0, 100, "a");
    upserts.delete(0, 50);
    return upserts;
  }

  /** A compaction of the only data file, set up as Spark's rewrite_data_files sets it up. */
  private static RewriteFiles foreignCopy(UpsertTable upserts) throws IOException {
    Table table = upserts.reopen();
    DataFile file = upserts.files().data().get(0);
    String copy = SnapshotFiles.path(file) + ".copy.parquet";
    Files.copy(Path.of(SnapshotFiles.path(file)), Path.of(copy));
    return table
        .newRewrite()
        .validateFromSnapshot(table.currentSnapshot().snapshotId())
        .dataSequenceNumber(table.currentSnapshot().sequenceNumber())
        .deleteFile(file)
        .addFile(DataFiles.builder(table.spec()).copy(file).withPath(copy).build());
  }
}
