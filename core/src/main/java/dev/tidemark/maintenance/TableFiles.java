package dev.tidemark.maintenance;

import dev.tidemark.common.Pause;
import dev.tidemark.table.scan.Closing;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;

/**
 * Finds out which files a table still uses. Files are told apart by name alone: one place has many
 * spellings (file:/ and file:///, s3 and s3a), and a clash only keeps a file.
 */
final class TableFiles {

  private TableFiles() {}

  static String name(String location) {
    return location.substring(location.lastIndexOf('/') + 1);
  }

  /** Those of {@code locations} that the table does not use. Throws if it cannot be sure. */
  static Collection<String> unused(FileIO io, TableMetadata table, Collection<String> locations) {
    Map<String, String> left = new HashMap<>();
    locations.forEach(location -> left.put(name(location), location));
    Consumer<String> keep = location -> left.remove(name(location));
    keep.accept(table.metadataFileLocation());
    table.previousFiles().forEach(entry -> keep.accept(entry.file()));
    table.statisticsFiles().forEach(file -> keep.accept(file.path()));
    table.partitionStatisticsFiles().forEach(file -> keep.accept(file.path()));
    if (left.isEmpty()) {
      return List.of();
    }
    table.snapshots().forEach(snapshot -> keep.accept(snapshot.manifestListLocation()));
    for (ManifestFile manifest : manifests(io, table.snapshots()).values()) {
      keep.accept(manifest.path());
      if (!left.isEmpty()) {
        forEachLiveFile(io, table, manifest, keep);
      }
    }
    return left.values();
  }

  /** The snapshots' manifests, by location. */
  static Map<String, ManifestFile> manifests(FileIO io, Collection<Snapshot> snapshots) {
    Map<String, ManifestFile> manifests = new HashMap<>();
    for (Snapshot snapshot : snapshots) {
      Pause.stopIfInterrupted();
      snapshot.allManifests(io).forEach(manifest -> manifests.put(manifest.path(), manifest));
    }
    return manifests;
  }

  static void forEachLiveFile(
      FileIO io, TableMetadata table, ManifestFile manifest, Consumer<String> action) {
    Pause.stopIfInterrupted();
    if (!manifest.hasAddedFiles() && !manifest.hasExistingFiles()) {
      return;
    }
    ManifestReader<? extends ContentFile<?>> files =
        manifest.content() == ManifestContent.DATA
            ? ManifestFiles.read(manifest, io, table.specsById())
            : ManifestFiles.readDeleteManifest(manifest, io, table.specsById());
    Closing.forEach(
        files.select(List.of("file_path")), file -> action.accept(SnapshotFiles.path(file)));
  }
}
