package dev.tidemark.maintenance;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.Commits;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.merge.SavedIndex;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.scan.Closing;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteManifests;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.InclusiveMetricsEvaluator;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileInfo;

/**
 * Leaves a table nothing but the files of its current snapshot. Even young files go, so the work
 * that they belong to must never be committed: the caller fences off the job after this has listed
 * them, and {@link Committed#PURGED_AT} does so for maintenance.
 */
public final class Purge {

  private final Table table;
  private final List<FileInfo> listed;

  public Purge(Table table) {
    this.table = table;

    this.listed = Orphans.list(table);
  }

  /** The paths of the data files of all snapshots that may have a row which meets the filter. */
  public static Set<String> dataFiles(Table table, Schema schema, Expression filter) {
    InclusiveMetricsEvaluator mayMatch = new InclusiveMetricsEvaluator(schema, filter);
    Set<String> paths = new HashSet<>();
    for (ManifestFile manifest :
        TableFiles.manifests(table.io(), Lake.metadata(table).snapshots()).values()) {
      if (manifest.content() == ManifestContent.DATA) {
        Closing.forEach(
            CloseableIterable.filter(
                ManifestFiles.read(manifest, table.io(), table.specs()), mayMatch::eval),
            file -> paths.add(SnapshotFiles.path(file)));
      }
    }
    return paths;
  }

  /** Returns how many files were deleted. */
  public long run() {
    Commits.apply(table, Purge::dropDeletedEntries);
    long expired = Expiry.run(table, Purge::onlyCurrent).expiredFilesDeleted();
    // A metadata file holds no value, and a commit may be about to name it.
    List<String> orphans =
        Orphans.among(table, listed, Long.MAX_VALUE)
            .orElseThrow(
                () ->
                    TidemarkException.failed(
                        "Cannot tell which files of "
                            + table.name()
                            + " are unused, so some may still hold the values. If its folder holds"
                            + " another table too, move that away. Then run the same command"
                            + " again."))
            .stream()
            .filter(
                file -> !file.contains(".metadata.json") && table.io().newInputFile(file).exists())
            .toList();
    if (Deletion.delete(table.io(), orphans) < orphans.size() || !deleteSavedIndexes()) {
      throw TidemarkException.failed(
          "Cannot delete some files of "
              + table.name()
              + ", which may still hold the values. Check the permissions, and run the same command"
              + " again.");
    }
    if (table.location().matches("(file:|/).*")) {
      deleteEmptyFolders(LocalFileIo.path(table.location()).resolve("data").toFile());
    }
    return expired + orphans.size();
  }

  /** An index has a hash of each row. Returns whether all are gone. */
  private boolean deleteSavedIndexes() {
    SideFile any = SideFile.of(table, SavedIndex.PREFIX);
    List<String> saved =
        Orphans.list(any.io(), StringUtils.substringBeforeLast(any.location(), SavedIndex.PREFIX))
            .stream()
            .map(FileInfo::location)
            .filter(file -> TableFiles.name(file).startsWith(SavedIndex.PREFIX))
            .toList();
    return Deletion.delete(any.io(), saved) == saved.size();
  }

  /** A manifest keeps the statistics and the partition of a file that was removed. */
  private static void dropDeletedEntries(Table staged) {
    Snapshot head = staged.currentSnapshot();
    if (head == null) {
      return;
    }
    RewriteManifests rewrite = staged.rewriteManifests();
    for (ManifestFile manifest : head.allManifests(staged.io())) {
      if (manifest.hasDeletedFiles()) {
        rewrite.deleteManifest(manifest);
        if (manifest.hasAddedFiles() || manifest.hasExistingFiles()) {
          PartitionSpec spec = requireNonNull(staged.specs().get(manifest.partitionSpecId()));
          org.apache.iceberg.io.OutputFile file =
              staged
                  .io()
                  .newOutputFile(
                      SideFile.besideMetadata(staged, UUID.randomUUID() + "-m0.avro").location());
          int format = Lake.metadata(staged).formatVersion();
          rewrite.addManifest(
              manifest.content() == ManifestContent.DATA
                  ? copy(
                      ManifestFiles.read(manifest, staged.io(), staged.specs()),
                      ManifestFiles.write(format, spec, file, null),
                      head)
                  : copy(
                      ManifestFiles.readDeleteManifest(manifest, staged.io(), staged.specs()),
                      ManifestFiles.writeDeleteManifest(format, spec, file, null),
                      head));
        }
      }
    }
    rewrite.commit();
    MirrorEdit.of(Committed.PURGED_AT, Lake.metadata(staged).lastSequenceNumber()).applyTo(staged);
  }

  private static <F extends ContentFile<F>> ManifestFile copy(
      ManifestReader<F> from, ManifestWriter<F> to, Snapshot head) {
    try (from;
        to) {
      from.forEach(
          file ->
              to.existing(
                  file, head.snapshotId(), file.dataSequenceNumber(), file.fileSequenceNumber()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return to.toManifestFile();
  }

  private static TableMetadata onlyCurrent(TableMetadata table) {
    TableMetadata.Builder next = TableMetadata.buildFrom(table);
    table.refs().keySet().stream()
        .filter(name -> !name.equals(SnapshotRef.MAIN_BRANCH))
        .forEach(next::removeRef);
    return next.removeSnapshots(
            table.snapshots().stream()
                .filter(snapshot -> !snapshot.equals(table.currentSnapshot()))
                .map(Snapshot::snapshotId)
                .toList())
        .build();
  }

  /** A partition's folder is named after its value. */
  private static void deleteEmptyFolders(File parent) {
    for (File folder :
        Objects.requireNonNullElse(parent.listFiles(File::isDirectory), new File[0])) {
      if (!Files.isSymbolicLink(folder.toPath())) {
        deleteEmptyFolders(folder);
        var unused = folder.delete();
      }
    }
  }
}
