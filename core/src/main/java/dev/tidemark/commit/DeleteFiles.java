package dev.tidemark.commit;

import dev.tidemark.parquet.ColumnarFile;
import dev.tidemark.table.HadoopDefaults;
import dev.tidemark.table.IcebergVersion;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableFormat;
import dev.tidemark.table.scan.DeadRows;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.MetricsUtil;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.io.DeleteSchemaUtil;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.TypeUtil;
import org.roaringbitmap.RoaringBitmap;

/**
 * Writes position delete files, each about one data file: Polars reads no other kind, and no reader
 * opens one that it does not need. In table format 3 they are deletion vectors. Safe for many
 * threads.
 */
public final class DeleteFiles {
  /** A data file never keeps more delete files than this. */
  public static final int MOST_ATTACHED = 6;

  /** A delete file this small is always merged into the next one. */
  private static final long SMALL_ROWS = 5_000;

  /** A larger one is merged once the next has a quarter of its rows. */
  private static final int TIER_RATIO = 4;

  private final Table table;
  private final NewFiles files;

  public DeleteFiles(Table table, NewFiles files) {
    this.table = table;
    this.files = files;
  }

  /**
   * Deletes more positions of a file, and merges the smaller of its delete files with them.
   *
   * @param mergeAll whether to leave the file a single delete file, as a deletion vector always
   *     does
   */
  public FileChanges add(
      DataFile file, RoaringBitmap positions, List<DeleteFile> attached, boolean mergeAll) {
    FileChanges changes = new FileChanges();
    List<DeleteFile> merged = changes.removedDeletes();
    long rows = positions.getCardinality();
    for (DeleteFile older :
        attached.stream().sorted(Comparator.comparingLong(DeleteFile::recordCount)).toList()) {
      if (mergeAll
          || TableFormat.hasVectors(table)
          || attached.size() - merged.size() >= MOST_ATTACHED
          || older.recordCount() <= Math.max(SMALL_ROWS, rows * TIER_RATIO)) {
        merged.add(older);
        rows += older.recordCount();
      }
    }
    RoaringBitmap all = RoaringBitmap.or(positions, read(file, merged));
    if (!all.isEmpty()) {
      changes.addedDeletes().add(write(file, all));
    }
    return changes;
  }

  /** The positions that these delete files have for a data file of the table. */
  public RoaringBitmap read(DataFile file, List<DeleteFile> deletes) {
    return deletes.isEmpty()
        ? new RoaringBitmap()
        : new DeadRows(table, List.of(file)).apply(deletes).copyOf(file);
  }

  /** The bounds of the path are left whole, which tells every reader what the file is about. */
  public DeleteFile write(DataFile target, RoaringBitmap positions) {
    try {
      if (TableFormat.hasVectors(table)) {
        return files.writeVector(target, positions);
      }
      Optional<ColumnarFile> columnar =
          files.columnarBeside(target, DeleteSchemaUtil.pathPosSchema());
      return columnar.isPresent()
          ? byColumns(columnar.get(), target, positions)
          : byRecords(target, positions);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private DeleteFile byColumns(ColumnarFile file, DataFile target, RoaringBitmap positions)
      throws IOException {
    try (file) {
      file.appendPositions(SnapshotFiles.path(target), positions);
      ColumnarFile.Written written =
          file.finish(
              IcebergVersion.positionDeleteMetrics(table), Map.of("delete-type", "position"));
      return FileMetadata.deleteFileBuilder(files.specOf(target))
          .ofPositionDeletes()
          .withPath(written.location())
          .withFormat(FileFormat.PARQUET)
          .withPartition(target.partition())
          .withFileSizeInBytes(written.bytes())
          .withMetrics(
              MetricsUtil.copyWithoutFieldCounts(
                  written.metrics(), TypeUtil.getProjectedIds(DeleteSchemaUtil.pathPosSchema())))
          .withSplitOffsets(written.splitOffsets())
          .build();
    }
  }

  private DeleteFile byRecords(DataFile target, RoaringBitmap positions) throws IOException {
    PositionDeleteWriter<Record> writer =
        HadoopDefaults.without(
            () ->
                Parquet.writeDeletes(files.beside(target))
                    .setAll(files.properties())
                    .metricsConfig(IcebergVersion.positionDeleteMetrics(table))
                    .withSpec(files.specOf(target))
                    .withPartition(target.partition())
                    .overwrite()
                    .buildPositionWriter());
    try (writer) {
      String path = SnapshotFiles.path(target);
      positions.stream().forEach(position -> writer.write(row(path, position)));
    }
    return writer.toDeleteFile();
  }

  /** A row of a position delete file. */
  public static PositionDelete<Record> row(String path, long position) {
    PositionDelete<Record> delete = PositionDelete.create();
    delete.set(0, path);
    delete.set(1, Long.valueOf(position));
    return delete;
  }
}
