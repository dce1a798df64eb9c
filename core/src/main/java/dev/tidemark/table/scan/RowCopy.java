package dev.tidemark.table.scan;

import dev.tidemark.parquet.ColumnarFile;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.HadoopDefaults;
import dev.tidemark.table.NewFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;

/**
 * Copies the live rows of data files, in their order, into one file of the table's present schema.
 *
 * @param dead gives the positions to leave out of each source
 */
public record RowCopy(
    Table table, NewFiles files, List<DataFile> sources, Function<DataFile, BitSet> dead) {

  /** The new file is in the partition of the first source. */
  public DataFile write() {
    return byColumns().orElseGet(this::byRecords);
  }

  /** Empty unless every source is Parquet and has the present schema. */
  Optional<DataFile> byColumns() {
    if (sources.stream().anyMatch(source -> source.format() != FileFormat.PARQUET)) {
      return Optional.empty();
    }
    return files.columnarBeside(sources.get(0), table.schema()).flatMap(this::fill);
  }

  private Optional<DataFile> fill(ColumnarFile copy) {
    try (copy) {
      if (HadoopDefaults.without(() -> appendAll(copy))) {
        ColumnarFile.Written written = copy.finish(MetricsConfig.forTable(table), Map.of());
        return Optional.of(
            written.asDataFile(files.specOf(sources.get(0)), sources.get(0).partition()));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Deletion.delete(table.io(), copy.created());
    return Optional.empty();
  }

  private boolean appendAll(ColumnarFile copy) throws IOException {
    for (DataFile source : sources) {
      if (!copy.append(
          table.io().newInputFile(SnapshotFiles.path(source), source.fileSizeInBytes()),
          dead.apply(source))) {
        return false;
      }
    }
    return true;
  }

  /** Slower, but it reads any file, and follows any setting of the table. */
  DataFile byRecords() {
    Schema schema = files.schemaOfCopies();
    return files.writeBeside(
        sources.get(0),
        schema,
        out -> {
          for (DataFile source : sources) {
            LiveRows.visit(
                table,
                source,
                dead.apply(source),
                schema,
                (file, position, row) -> out.accept(row));
          }
        });
  }
}
