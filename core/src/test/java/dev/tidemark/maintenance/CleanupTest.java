package dev.tidemark.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.PositionJob;
import dev.tidemark.load.SampleLoads;
import dev.tidemark.load.StoredLoad;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.UpsertTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CleanupTest {
  @TempDir Path folder;

  @Test
  void pastTheCapAnHourKeepsOneTaggedSnapshotUntilItAgesOut() throws IOException {
    UpsertTable upserts = table(Map.of(MaintenanceSettings.MAX_WRITES, "2"));
    Table table = upserts.table;
    upserts.put(0, 50, "stays");
    for (int i = 0; i < 6; i++) {
      upserts.put(100, 110, "v" + i);
      if (i == 1) {
        table.manageSnapshots().createTag("audit", table.currentSnapshot().snapshotId()).commit();
      }
      Maintenance.runNow(table);
    }
    List<String> hourly =
        table.refs().keySet().stream().filter(name -> name.startsWith("tidemark-")).toList();
    assertThat(hourly).hasSizeBetween(1, 2);
    assertThat(table.snapshots())
        .filteredOn(snapshot -> !FencingToken.isMaintenance(snapshot))
        .hasSizeBetween(4, 5);
    upserts.assertEverySnapshotIsRight();

    Snapshot lastWrite = FencingToken.lastWrite(Lake.metadata(table));
    Expiry.run(table, System.currentTimeMillis() + Duration.ofDays(8).toMillis());

    assertThat(table.refs()).containsOnlyKeys("main", "audit");
    assertThat(table.snapshots())
        .containsExactly(table.snapshot("audit"), lastWrite, table.currentSnapshot());
    upserts.assertEverySnapshotIsRight();
    // Expiry left nothing behind for the search for orphans to find.
    assertThat(Orphans.remove(table, Long.MAX_VALUE).didNothing()).isTrue();
  }

  @Test
  void branchesAndRolledBackSnapshotsOutliveTheCap() {
    UpsertTable upserts = table(Map.of(MaintenanceSettings.MAX_WRITES, "1"));
    Table table = upserts.table;
    for (int i = 0; i < 5; i++) {
      upserts.put(i, i + 1, "a");
      if (i == 1) {
        table.manageSnapshots().createBranch("side", table.currentSnapshot().snapshotId()).commit();
      }
    }
    table.manageSnapshots().rollbackTo(table.currentSnapshot().parentId()).commit();
    upserts.put(9, 10, "b");
    Expiry.run(table, System.currentTimeMillis());
    assertThat(table.snapshots()).extracting(Snapshot::sequenceNumber).contains(1L, 2L, 5L, 6L);
    assertThat(table.snapshots()).extracting(Snapshot::sequenceNumber).doesNotContain(4L);
  }

  @Test
  void nothingIsDeletedFromATableThatForbidsIt() throws IOException {
    UpsertTable upserts =
        table(
            Map.of(TableProperties.GC_ENABLED, "false", TableProperties.MAX_SNAPSHOT_AGE_MS, "0"));
    upserts.put(0, 5, "a");
    upserts.put(0, 5, "b");
    Path orphan = Files.writeString(folder.resolve("data/lost.parquet"), "x");
    age(folder);
    assertThat(Maintenance.runNow(upserts.table).snapshotsExpired()).isZero();
    assertThat(orphan).exists();
  }

  @Test
  void onlyOldUnusedFilesOfIcebergsKindsAreOrphans() throws IOException {
    Path home = folder.resolve("with space");
    UpsertTable upserts = new UpsertTable(home);
    upserts.put(0, 5, "a");
    // Another engine spells its file's path with a scheme, which the table's location lacks.
    DataFile file = upserts.files().data().get(0);
    Path copy = Files.copy(Path.of(SnapshotFiles.path(file)), home.resolve("data/copy.parquet"));
    DataFile spelled =
        DataFiles.builder(upserts.table.spec()).copy(file).withPath("file://" + copy).build();
    upserts
        .table
        .newRewrite()
        .validateFromSnapshot(upserts.table.currentSnapshot().snapshotId())
        .deleteFile(file)
        .addFile(spelled)
        .commit();
    List<Path> orphans =
        create(
            home,
            "data/lost.parquet",
            "data/p=1/lost2.parquet",
            "metadata/lost-m0.avro",
            "metadata/9-x.metadata.json");
    List<Path> others =
        create(home, "metadata/tidemark-lease.json", "data/notes.txt", "export/rows.parquet");
    Path outside = create(folder, "elsewhere/kept.parquet").get(0);
    Files.createSymbolicLink(home.resolve("data/link"), outside.getParent());
    age(folder);
    Path young = create(home, "data/being-written.parquet").get(0);

    assertThat(Maintenance.runNow(upserts.table).orphanFilesDeleted()).isEqualTo(4);

    assertThat(orphans).noneMatch(Files::exists);
    assertThat(others).allMatch(Files::exists);
    assertThat(List.of(young, outside, home.resolve("metadata/version-hint.text")))
        .allMatch(Files::exists);
    upserts.assertEverySnapshotIsRight();
  }

  @Test
  void aDataFolderThatIsALinkIsNotSearchedForOrphans() throws IOException {
    Path home = folder.resolve("table");
    UpsertTable upserts = new UpsertTable(home);
    upserts.put(0, 5, "a");
    Files.createSymbolicLink(
        home.resolve("data"), Files.move(home.resolve("data"), folder.resolve("shared")));
    Path foreign = create(folder, "shared/not-ours.parquet").get(0);
    age(folder);

    Maintenance.runNow(upserts.table);

    assertThat(foreign).exists();
  }

  @Test
  void aFolderThatAnotherTableSharesIsLeftAlone(@TempDir Path elsewhere) throws IOException {
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(0, 5, "a");
    UpsertTable neighbour = new UpsertTable(elsewhere);
    neighbour.put(0, 5, "b");
    Path theirs = folder.resolve("data/theirs.parquet");
    Files.copy(Path.of(SnapshotFiles.path(neighbour.files().data().get(0))), theirs);
    Files.copy(
        elsewhere.resolve("metadata/v2.metadata.json"),
        folder.resolve("metadata/00002-theirs.metadata.json"));
    age(folder);
    assertThat(Maintenance.runNow(upserts.table).orphanFilesDeleted()).isZero();
    assertThat(theirs).exists();
  }

  @Test
  void aCreationThatWasKilledDoesNotPassForANeighbour(@TempDir Path elsewhere) throws IOException {
    new UpsertTable(elsewhere);
    UpsertTable upserts = new UpsertTable(folder);
    upserts.put(0, 5, "a");
    Path first = folder.resolve("metadata/00000-killed.metadata.json");
    Files.copy(elsewhere.resolve("metadata/v1.metadata.json"), first);
    Path orphan = create(folder, "data/lost.parquet").get(0);
    age(folder);

    assertThat(Maintenance.runNow(upserts.table).orphanFilesDeleted()).isOne();

    assertThat(orphan).doesNotExist();
    assertThat(first).as("it may be all that an empty neighbour has").exists();
  }

  @Test
  void aNeighbourInANewerFormatIsLeftAloneToo(@TempDir Path home) throws IOException {
    try (PositionJob job = new PositionJob(home, Map.of())) {
      Path root = LocalFileIo.path(job.table().location());
      Path theirs = create(root, "data/theirs.parquet").get(0);
      Files.writeString(
          root.resolve("metadata/00002-theirs.metadata.json"), "{\"format-version\":9}");
      age(root);
      assertThat(Maintenance.runNow(job.table()).orphanFilesDeleted()).isZero();
      assertThat(theirs).exists();
    }
  }

  @Test
  void theFilesOfAStoredLoadAreNoOrphansButAPurgeDeletesThem() {
    try (PositionJob job = new PositionJob(folder, Map.of())) {
      Table table = job.table();
      StoredLoad stored = SampleLoads.store(table, 1);
      List<String> files = new ArrayList<>(stored.load().files());
      files.addAll(SampleLoads.chunk(table, stored.id(), 2).files());
      files.add(SideFile.besideMetadata(table, stored.name()).location());
      List<String> abandoned = SampleLoads.chunk(table, "another", 3).files();

      Orphans.remove(table, Long.MAX_VALUE);
      assertThat(files).allMatch(SampleLoads::exists);
      assertThat(abandoned).noneMatch(SampleLoads::exists);

      new Purge(table).run();
      assertThat(files).noneMatch(SampleLoads::exists);
    }
  }

  private UpsertTable table(Map<String, String> properties) {
    return new UpsertTable(folder, PartitionSpec.unpartitioned(), properties);
  }

  private static List<Path> create(Path home, String... names) throws IOException {
    List<Path> files = Stream.of(names).map(home::resolve).toList();
    for (Path file : files) {
      Files.createDirectories(file.getParent());
      Files.writeString(file, "{\"half");
    }
    return files;
  }

  private static void age(Path home) throws IOException {
    try (Stream<Path> files = Files.walk(home)) {
      for (Path file : files.toList()) {
        Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(Duration.ofDays(4))));
      }
    }
  }
}
