package dev.tidemark.commit;

import dev.tidemark.merge.ReplacedRows;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.Lake;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.SnapshotLayout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.common.DynClasses;
import org.apache.iceberg.common.DynMethods;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.WriteResult;
import org.roaringbitmap.RoaringBitmap;

/**
 * The files that one snapshot adds and removes.
 *
 * <p>Iceberg 1.6 has no public way to remove files in a snapshot that adds deletes. Its row delta
 * can do it all the same, through methods that it inherits.
 */
public record FileChanges(
    List<DataFile> addedData,
    List<DeleteFile> addedDeletes,
    List<DataFile> removedData,
    List<DeleteFile> removedDeletes) {
  private static final DynMethods.UnboundMethod REMOVE_DATA = inherited("delete", DataFile.class);
  private static final DynMethods.UnboundMethod REMOVE_DELETES =
      inherited("delete", DeleteFile.class);
  private static final DynMethods.UnboundMethod SET_SEQUENCE =
      inherited("setNewDataFilesDataSequenceNumber", long.class);

  private static final DynMethods.UnboundMethod ADD_MANIFEST = inherited("add", ManifestFile.class);

  public FileChanges() {
    this(new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
  }

  private static DynMethods.UnboundMethod inherited(String name, Class<?> parameter) {
    Class<?> producer =
        DynClasses.builder()
            .loader(RowDelta.class.getClassLoader())
            .impl("org.apache.iceberg.MergingSnapshotProducer")
            .build();
    return DynMethods.builder(name).hiddenImpl(producer, parameter).build();
  }

  /** Puts these files in the place of all that the table has. */
  public static FileChanges replacingAll(Table staged, List<DataFile> files) {
    SnapshotLayout old = SnapshotLayout.of(staged, staged.currentSnapshot());
    return new FileChanges(files, List.of(), List.copyOf(old.data().values()), old.deletes());
  }

  /**
   * Deletes the live rows that {@code chosen} takes, which is given records of {@code projection}.
   */
  public static FileChanges deleting(Table staged, Schema projection, Predicate<Record> chosen) {
    Map<String, RoaringBitmap> positions = new HashMap<>();
    LiveRows.forEach(
        staged,
        staged.currentSnapshot(),
        projection,
        (file, position, row) -> {
          if (chosen.test(row)) {
            positions
                .computeIfAbsent(SnapshotFiles.path(file), path -> new RoaringBitmap())
                .add(position);
          }
        });
    return deleting(staged, positions);
  }

  /** Deletes these positions, by the paths of files that the table has. */
  public static FileChanges deleting(Table staged, Map<String, RoaringBitmap> positions) {
    return writing(staged, List.of(), positions);
  }

  /** As {@link #deleting}, and adds files, which may have some of the positions. */
  static FileChanges writing(
      Table staged, List<DataFile> files, Map<String, RoaringBitmap> positions) {
    return PositionDeletes.of(
        staged,
        List.of(
            new TableWrites(
                List.of(WriteResult.builder().addDataFiles(files).build()),
                new ReplacedRows(positions, Long.MAX_VALUE),
                Set.of(),
                !positions.isEmpty())));
  }

  /** Adds these files too, and returns itself. */
  public FileChanges adding(List<DataFile> files) {
    addedData.addAll(files);
    return this;
  }

  public void addAll(FileChanges other) {
    addedData.addAll(other.addedData);
    addedDeletes.addAll(other.addedDeletes);
    removedData.addAll(other.removedData);
    removedDeletes.addAll(other.removedDeletes);
  }

  /** A snapshot that changes rows. Other engines look for new deletes in it before they compact. */
  public SnapshotUpdate<?> asWrite(Table staged) {
    if (addedDeletes.isEmpty() && removedData.isEmpty() && removedDeletes.isEmpty()) {
      AppendFiles append = staged.newAppend();
      addData(staged, append, append::appendFile);
      return append;
    }
    return asRowDelta(staged);
  }

  /**
   * A snapshot that changes no row.
   *
   * @param sequence for the added data files, so that later equality deletes still reach them
   * @param converts whether it turns equality deletes into position deletes. Another engine's
   *     compaction must see those, or it would commit its copy of rows whose deletes are gone
   */
  public SnapshotUpdate<?> asMaintenance(Table staged, long sequence, boolean converts) {
    if (converts) {
      RowDelta delta = asRowDelta(staged);
      SET_SEQUENCE.invoke(delta, sequence);
      return delta.set(Summary.MAINTENANCE.name(), "position-deletes");
    }
    // The caller has checked the files, so Iceberg's check of the history is left nothing to do.
    RewriteFiles rewrite =
        staged
            .newRewrite()
            .validateFromSnapshot(staged.currentSnapshot().snapshotId())
            .dataSequenceNumber(sequence);
    addedData.forEach(rewrite::addFile);
    addedDeletes.forEach(rewrite::addFile);
    removedData.forEach(rewrite::deleteFile);
    removedDeletes.forEach(rewrite::deleteFile);
    return rewrite;
  }

  private RowDelta asRowDelta(Table staged) {
    RowDelta delta = staged.newRowDelta();
    if (staged.currentSnapshot() != null) {
      // Or Iceberg would take each earlier deletion vector for another writer's.
      delta.validateFromSnapshot(staged.currentSnapshot().snapshotId());
    }
    addData(staged, delta, delta::addRows);
    addedDeletes.forEach(delta::addDeletes);
    removedData.forEach(file -> REMOVE_DATA.invoke(delta, file));
    removedDeletes.forEach(file -> REMOVE_DELETES.invoke(delta, file));
    return delta;
  }

  /**
   * Iceberg 1.6 takes single files of one partition spec only, so the others go in as manifests.
   */
  private void addData(Table staged, SnapshotUpdate<?> update, Consumer<DataFile> add) {
    addedData.stream()
        .collect(Collectors.groupingBy(DataFile::specId))
        .forEach(
            (specId, files) -> {
              if (specId == addedData.get(0).specId()) {
                files.forEach(add);
                return;
              }
              String location =
                  Lake.operations(staged).metadataFileLocation(UUID.randomUUID() + "-m0.avro");
              ManifestWriter<DataFile> manifest =
                  ManifestFiles.write(
                      Lake.metadata(staged).formatVersion(),
                      staged.specs().get(specId),
                      staged.io().newOutputFile(location),
                      null);
              try (manifest) {
                files.forEach(manifest::add);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
              ADD_MANIFEST.invoke(update, manifest.toManifestFile());
            });
  }
}
