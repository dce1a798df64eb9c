package dev.tidemark.load;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.parquet.ColumnarFile;
import dev.tidemark.parquet.ShreddedRow;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.FileSettings;
import dev.tidemark.table.NewFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.encryption.PlaintextEncryptionManager;
import org.jspecify.annotations.Nullable;

/**
 * Writes the rows of a first load straight into data files, each partition's in the order given. A
 * file is one row group, which waits on the heap until it is written whole. So no stream stays
 * open, however many partitions there are. For one thread.
 */
public final class LoadedFiles implements AutoCloseable {
  private static final int MOST_OPEN_FILES = 256;
  private static final int MOST_OPEN_COLUMNS = 16_384;

  /** One file gives way to another only while the files have this many rows on average. */
  private static final int ROWS_FOR_A_FILE = 2_000;

  /** Those that are not closed share a part of the heap. */
  private static final AtomicInteger WRITERS = new AtomicInteger();

  private final Table table;
  private final Schema schema;
  private final PartitionSpec spec;
  private final String name;
  private final Map<String, String> properties;
  private final long rowGroupBytes;
  private final ByteReader stampCell;
  private final ShreddedRow shredded;
  private final int mostOpen;

  private final BitSet partitionColumns = new BitSet();
  private final ByteWriter partitionCells = new ByteWriter();
  private final CellRecords partitionRecords;
  private final InternalRecordWrapper partitionValues;
  private final PartitionKey partition;

  /** The file that has waited longest for a row comes first. */
  private final Map<PartitionKey, ColumnarFile> open = new LinkedHashMap<>(16, 0.75f, true);

  private final List<DataFile> written = new ArrayList<>();
  private final List<String> unfinished = new ArrayList<>();

  /** The open file of the last row's partition. */
  private @Nullable ColumnarFile current;

  private int files;
  private long rows;
  private long bytesUntilCheck;
  private boolean closed;

  /**
   * For a table that it {@link #suits}, in its present schema and partitioning.
   *
   * @param name how the name of each file starts; no other writer may have the same
   * @param stamp the version of every row
   */
  public LoadedFiles(Table table, String name, byte[] stamp) {
    this.table = FileSettings.forWriting(table, true);
    this.schema = table.schema();
    this.spec = table.spec();
    this.name = name;
    properties = new NewFiles(table).properties();
    rowGroupBytes = Mirror.of(this.table).get(Chosen.ROW_GROUP_BYTES);
    ByteWriter cell = new ByteWriter();
    cell.writeUnsigned(versionId(schema));
    Cells.writeBlock(cell, stamp);
    stampCell = cell.view();
    shredded = new ShreddedRow(schema);
    mostOpen = Math.max(1, Math.min(MOST_OPEN_FILES, MOST_OPEN_COLUMNS / shredded.columns()));
    spec.fields().forEach(field -> partitionColumns.set(field.sourceId()));
    Schema sources =
        new Schema(
            schema.columns().stream()
                .filter(column -> partitionColumns.get(column.fieldId()))
                .toList());
    partitionRecords = new CellRecords(sources.asStruct());
    partitionValues = new InternalRecordWrapper(sources.asStruct());
    partition = new PartitionKey(spec, sources);
    WRITERS.incrementAndGet();
  }

  /** False if the table's settings, types or partitioning need Iceberg's own writer. */
  public static boolean suits(Table table) {
    Map<String, String> properties = new NewFiles(table).properties();
    Schema schema = table.schema();
    return ColumnarFile.supports(properties)
        && properties
            .getOrDefault(TableProperties.DEFAULT_FILE_FORMAT, "parquet")
            .equalsIgnoreCase("parquet")
        && table.encryption() instanceof PlaintextEncryptionManager
        && ShreddedRow.supports(schema)
        && table.spec().fields().stream()
            .allMatch(
                field ->
                    schema.asStruct().field(field.sourceId()) != null
                        && field.sourceId() != versionId(schema));
  }

  private static int versionId(Schema schema) {
    return schema.findField(Companions.VERSION_COLUMN).fieldId();
  }

  /**
   * Takes a row of cells, and leaves its reader where it is. Returns false, and writes nothing, if
   * the schema cannot hold the row, or if its partition would be one too many.
   */
  public boolean add(ByteReader row) {
    try {
      ColumnarFile file = shredded.read(row, stampCell) ? fileFor(row) : null;
      if (file == null) {
        return false;
      }
      file.append(shredded);
      rows++;
      bytesUntilCheck -= shredded.bytes();
      if (bytesUntilCheck < 0) {
        makeRoom();
      }
      return true;
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private @Nullable ColumnarFile fileFor(ByteReader row) throws IOException {
    if (!partitionColumns.isEmpty()) {
      findPartition(row);
      current = open.get(partition);
    }
    if (current != null) {
      return current;
    }
    if (open.size() == mostOpen) {
      if (files >= mostOpen + rows / ROWS_FOR_A_FILE) {
        return null;
      }
      write(open.keySet().iterator().next());
    }
    String fileName = name + "-" + files++ + ".parquet";
    String location =
        spec.isUnpartitioned()
            ? table.locationProvider().newDataLocation(fileName)
            : table.locationProvider().newDataLocation(spec, partition, fileName);
    current = new ColumnarFile(table.io().newOutputFile(location), schema, properties);
    open.put(partition.copy(), current);
    return current;
  }

  private void findPartition(ByteReader row) {
    partitionCells.clear();
    for (ByteReader in = row.copy(); in.hasMore(); ) {
      int from = in.position();
      int id = in.readCount();
      Cells.skip(in);
      if (partitionColumns.get(id)) {
        partitionCells.writeRaw(in.array(), from, in.position());
      }
    }
    partition.partition(partitionValues.wrap(partitionRecords.read(partitionCells.view())));
  }

  /** Writes the largest files, unless compressing their open pages frees enough. */
  private void makeRoom() throws IOException {
    long share = Runtime.getRuntime().maxMemory() / 8 / Math.max(4, WRITERS.get());
    while (!open.isEmpty()) {
      Map.Entry<PartitionKey, ColumnarFile> largest =
          Collections.max(
              open.entrySet(), Comparator.comparingLong(entry -> entry.getValue().heldBytes()));
      long before = largest.getValue().heldBytes();
      if (before < rowGroupBytes
          && open.values().stream().mapToLong(ColumnarFile::heldBytes).sum() < share) {
        break;
      }
      largest.getValue().pause();
      if (largest.getValue().heldBytes() > before / 2) {
        write(largest.getKey());
      }
    }
    bytesUntilCheck = Math.min(share, rowGroupBytes) / 16;
  }

  private void write(PartitionKey key) throws IOException {
    current = null;
    ColumnarFile file = requireNonNull(open.remove(key));
    try (file) {
      written.add(file.finish(MetricsConfig.forTable(table), Map.of()).asDataFile(spec, key));
    } finally {
      unfinished.addAll(file.created());
    }
  }

  /** Returns the files of the rows since the last call. They are the caller's from now on. */
  public List<DataFile> finish() {
    try {
      for (PartitionKey key : List.copyOf(open.keySet())) {
        write(key);
      }
    } catch (IOException e) {
      throw failure(e);
    }
    List<DataFile> finished = List.copyOf(written);
    written.clear();
    unfinished.clear();
    return finished;
  }

  private UncheckedIOException failure(IOException cause) {
    return new UncheckedIOException("Cannot write a data file of " + table.name(), cause);
  }

  /** Deletes the files that {@link #finish} has not returned. */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      WRITERS.decrementAndGet();
      open.clear();
      current = null;
      Deletion.delete(table.io(), unfinished);
    }
  }
}
