package dev.tidemark.table;

import static java.util.Objects.requireNonNull;

import dev.tidemark.mirror.Mirror;
import dev.tidemark.parquet.ColumnarFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.encryption.PlaintextEncryptionManager;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.parquet.Parquet;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Names new Parquet files, each in the partition of a file that exists. Safe for many threads. */
public final class NewFiles {
  private final Table table;
  private final OutputFileFactory names;
  private final Queue<String> started = new ConcurrentLinkedQueue<>();

  public NewFiles(Table table) {
    this.table = FileSettings.forWriting(table, true);
    this.names = OutputFileFactory.builderFor(this.table, 0, 0).format(FileFormat.PARQUET).build();
  }

  public EncryptedOutputFile beside(DataFile file) {
    return in(specOf(file), file.partition());
  }

  private EncryptedOutputFile in(PartitionSpec spec, @Nullable StructLike partition) {
    EncryptedOutputFile output =
        spec.isUnpartitioned() ? names.newOutputFile() : names.newOutputFile(spec, partition);
    started.add(output.encryptingOutputFile().location());
    return output;
  }

  /** Writes one data file, of the records that {@code rows} passes on. */
  public DataFile write(
      Schema schema,
      PartitionSpec spec,
      @Nullable StructLike partition,
      Consumer<Consumer<Record>> rows) {
    try {
      DataWriter<Record> writer =
          HadoopDefaults.without(
              () ->
                  Parquet.writeData(in(spec, partition))
                      .createWriterFunc(stored -> IcebergVersion.recordWriter(schema, stored))
                      .schema(schema)
                      .setAll(properties())
                      .metricsConfig(MetricsConfig.forTable(table))
                      .withSpec(spec)
                      .withPartition(partition)
                      .overwrite()
                      .build());
      try (writer) {
        rows.accept(writer::write);
      }
      return writer.toDataFile();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The columns to read and write when rows are copied, so that they keep their lineage. */
  public Schema schemaOfCopies() {
    return RowLineage.forCopies(table);
  }

  /**
   * Empty if the table needs Iceberg's writer: for its settings, its rows' lineage or encryption.
   */
  public Optional<ColumnarFile> columnarBeside(DataFile file, Schema schema) {
    return ColumnarFile.supports(properties())
            && !TableFormat.hasVectors(table)
            && table.encryption() instanceof PlaintextEncryptionManager
        ? Optional.of(new ColumnarFile(beside(file).encryptingOutputFile(), schema, properties()))
        : Optional.empty();
  }

  public DeleteFile writeVector(DataFile target, RoaringBitmap positions) throws IOException {
    return IcebergVersion.writeVector(
        OutputFileFactory.builderFor(table, 0, 0).format(FileFormat.valueOf("PUFFIN")).build(),
        specOf(target),
        target,
        positions);
  }

  /** As {@link #write}, in the partition of a file that exists. */
  public DataFile writeBeside(DataFile file, Schema schema, Consumer<Consumer<Record>> rows) {
    return write(schema, specOf(file), file.partition(), rows);
  }

  public PartitionSpec specOf(DataFile file) {
    return requireNonNull(table.specs().get(file.specId()));
  }

  /** The settings for a writer. */
  public Map<String, String> properties() {
    return Mirror.of(table).spelled();
  }

  /** The locations that were handed out, whether or not their files were finished. */
  public List<String> started() {
    return List.copyOf(started);
  }
}
