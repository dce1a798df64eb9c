package dev.tidemark.table.scan;

import dev.tidemark.table.IcebergVersion;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The files of a snapshot, straight from its manifests. Iceberg's own planning lists every delete
 * file under every data file, which alone can fill the heap. Data files keep the statistics of
 * equality columns only.
 */
public record SnapshotFiles(List<DataFile> data, List<DeleteFile> deletes) {
  public static SnapshotFiles of(Table table, Snapshot snapshot) {
    return of(table, snapshot, file -> true);
  }

  /**
   * All delete files, and the data files that {@code wanted} accepts given all their statistics.
   */
  public static SnapshotFiles of(Table table, Snapshot snapshot, Predicate<DataFile> wanted) {
    List<DeleteFile> deletes = deletesOf(table, snapshot);
    Set<Integer> keyIds = new HashSet<>();
    deletes.stream()
        .filter(SnapshotFiles::isEquality)
        .forEach(file -> keyIds.addAll(file.equalityFieldIds()));
    List<DataFile> data = new ArrayList<>();
    for (ManifestFile manifest : snapshot.dataManifests(table.io())) {
      Closing.forEach(
          CloseableIterable.filter(ManifestFiles.read(manifest, table.io(), table.specs()), wanted),
          file -> data.add(file.copyWithStats(keyIds)));
    }
    return new SnapshotFiles(data, deletes);
  }

  public static List<DeleteFile> deletesOf(Table table, Snapshot snapshot) {
    List<DeleteFile> deletes = new ArrayList<>();
    for (ManifestFile manifest : snapshot.deleteManifests(table.io())) {
      Closing.forEach(
          ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs()), deletes::add);
    }
    return deletes;
  }

  /** Tells delete files apart. Deletion vectors for several data files may share a path. */
  public static String id(DeleteFile file) {
    return isVector(file) ? path(file) + " " + target(file) : path(file);
  }

  public static boolean isVector(DeleteFile file) {
    return file.format().name().equals("PUFFIN");
  }

  @SuppressWarnings("deprecation") // Iceberg 1.6 has no other way.
  public static String path(ContentFile<?> file) {
    return file.path().toString();
  }

  /** Whether the file came into the table after this sequence number, or may have. */
  public static boolean isAddedAfter(ContentFile<?> file, long sequence) {
    return file.fileSequenceNumber() == null || file.fileSequenceNumber() > sequence;
  }

  public static boolean isEquality(DeleteFile file) {
    return file.content() == FileContent.EQUALITY_DELETES;
  }

  /** The one data file that a position delete file is about, or null if its bounds do not say. */
  public static @Nullable String target(DeleteFile file) {
    String referenced = isEquality(file) ? null : IcebergVersion.referencedDataFile(file);
    if (referenced != null) {
      return referenced;
    }
    Map<Integer, ByteBuffer> lower = file.lowerBounds();
    Map<Integer, ByteBuffer> upper = file.upperBounds();
    if (isEquality(file) || lower == null || upper == null) {
      return null;
    }
    int id = MetadataColumns.DELETE_FILE_PATH.fieldId();
    ByteBuffer first = lower.get(id);
    if (first == null || !first.equals(upper.get(id))) {
      return null;
    }
    CharSequence path = Conversions.fromByteBuffer(Types.StringType.get(), first);
    return path.toString();
  }
}
