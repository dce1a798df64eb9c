package dev.tidemark.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.UpsertTable;
import dev.tidemark.table.scan.UpsertTable.Change;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MaintenanceTest {
  @TempDir Path folder;

  @Test
  void aFewUpdatesBecomePositionDeletesAndASecondCallWritesNothing() throws IOException {
    UpsertTable upserts = new UpsertTable(folder);
    assertThat(Maintenance.runNow(upserts.reopen()).didNothing()).isTrue();
    upserts.put(0, 100, "a");
    upserts.put(10, 15, "b");
    upserts.delete(50, 52);
    String token = FencingToken.of(upserts.table);

    MaintenanceResult result = Maintenance.runNow(upserts.table);

    assertThat(result.equalityDeleteFilesRemoved()).isEqualTo(3);
    assertThat(result.dataFilesWritten()).isZero();
    assertThat(upserts.files().deletes()).extracting(DeleteFile::recordCount).containsExactly(7L);
    assertThat(FencingToken.of(upserts.table)).isEqualTo(token);
    upserts.assertEverySnapshotIsRight();
    List<Path> files = filesOnDisk();
    assertThat(Maintenance.runNow(upserts.table).didNothing()).isTrue();
    assertThat(filesOnDisk()).isEqualTo(files);
  }

  @Test
  void smallFilesMergeWithoutTouchingALargeOne() {
    UpsertTable upserts = new UpsertTable(folder);
    Random random = new Random(2);
    upserts.commit(
        IntStream.range(0, 20_000).mapToObj(id -> new Change(id, "" + random.nextLong())).toList());
    String large = SnapshotFiles.path(upserts.files().data().get(0));
    for (int i = 0; i < 6; i++) {
      upserts.put(i * 1000, i * 1000 + 5, "small");
      Maintenance.runNow(upserts.table);
    }
    assertThat(upserts.files().data()).hasSize(3).map(SnapshotFiles::path).contains(large);
    assertThat(upserts.files().deletes()).extracting(DeleteFile::recordCount).containsExactly(30L);
    assertThat(upserts.live(upserts.table.currentSnapshot())).isEqualTo(upserts.expected());
  }

  @Test
  void aLargeDeleteFileIsNotRewrittenForAFewMoreDeletes() {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(0, 100_000, "a");
    upserts.delete(0, 21_000);
    Maintenance.runNow(upserts.table);
    for (int i = 0; i < 2; i++) {
      upserts.delete(30_000 + i, 30_001 + i);
      Maintenance.runNow(upserts.table);
    }
    assertThat(upserts.files().deletes())
        .extracting(DeleteFile::recordCount)
        .containsExactlyInAnyOrder(21_000L, 2L);
    assertThat(upserts.live(upserts.table.currentSnapshot())).isEqualTo(upserts.expected());
  }

  @Test
  void deleteHeavyFilesAreRewrittenAndEmptyOnesDropped() {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(0, 100, "a");
    upserts.put(100, 200, "b");
    upserts.delete(60, 200);
    Maintenance.runNow(upserts.table);
    assertThat(upserts.files().data()).extracting(DataFile::recordCount).containsExactly(60L);
    assertThat(upserts.files().deletes()).isEmpty();

    upserts.delete(0, 60);
    Maintenance.runNow(upserts.table);
    assertThat(upserts.files()).isEqualTo(new SnapshotFiles(List.of(), List.of()));
    upserts.assertEverySnapshotIsRight();
  }

  @Test
  void aRewriteCarriesRowsAcrossChangesOfSchemaAndPartitioning() {
    UpsertTable upserts = new UpsertTable(folder, UpsertTable.BUCKETS, Map.of());
    upserts.put(0, 40, "a");
    upserts.table.updateSpec().removeField(Expressions.bucket("id", 2)).commit();
    upserts.put(40, 80, "b");
    upserts
        .table
        .updateSchema()
        .updateColumn("id", Types.LongType.get())
        .moveFirst("text")
        .commit();
    upserts.delete(20, 60);

    assertThat(Maintenance.runNow(upserts.table).dataFilesWritten()).isEqualTo(3);
    assertThat(upserts.files().deletes()).isEmpty();
    upserts.table.snapshots().forEach(s -> assertThat(upserts.live(s)).isNotEmpty());
    assertThat(upserts.live(upserts.table.currentSnapshot())).isEqualTo(upserts.expected());
  }

  @Test
  void anUnusableSettingIsRefusedByName() {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.table.updateProperties().set(MaintenanceSettings.ORPHAN_AGE, "0").commit();
    assertThatThrownBy(() -> Maintenance.runNow(upserts.table))
        .isInstanceOf(TidemarkException.class)
        .hasMessageContaining(MaintenanceSettings.ORPHAN_AGE)
        .hasMessageContaining("at least 3600000");
  }

  private List<Path> filesOnDisk() throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.sorted().toList();
    }
  }
}
