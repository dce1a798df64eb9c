package dev.tidemark.parquet;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.shaded.org.apache.parquet.ParquetReadOptions;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.ParquetProperties;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageReadStore;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.iceberg.shaded.org.apache.parquet.io.SeekableInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** A new Parquet file, compressed with zstd. It is created only when its first row group ends. */
public final class ColumnarFile implements Closeable {
  private static final int POSITIONS_AT_ONCE = 4096;

  /** A row group with so many rows gains little from more, so it is not merged with others. */
  private static final int ENOUGH_ROWS = 200_000;

  /** The settings that this writer follows, or that have no bearing on it. */
  private static final Set<String> KNOWN_SETTINGS =
      Set.of(
          TableProperties.PARQUET_COMPRESSION,
          TableProperties.PARQUET_COMPRESSION_LEVEL,
          TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
          TableProperties.PARQUET_ROW_GROUP_CHECK_MIN_RECORD_COUNT,
          TableProperties.PARQUET_ROW_GROUP_CHECK_MAX_RECORD_COUNT);

  private final OutputFile output;
  private final Schema schema;
  private final MessageType type;
  private final List<ColumnDescriptor> columns;
  private final List<ColumnStatistics> statistics;
  private final int compressionLevel;
  private final long rowGroupBytes;
  private final List<ChunkWriter> chunks = new ArrayList<>();
  private @Nullable PositionOutputStream stream;
  private @Nullable ParquetFileWriter file;
  private long groupRows;

  /** What a manifest needs to know of a finished file. */
  public record Written(String location, long bytes, Metrics metrics, List<Long> splitOffsets) {
    public DataFile asDataFile(PartitionSpec spec, StructLike partition) {
      return DataFiles.builder(spec)
          .withPath(location)
          .withFormat(FileFormat.PARQUET)
          .withPartition(partition)
          .withFileSizeInBytes(bytes)
          .withMetrics(metrics)
          .withSplitOffsets(splitOffsets)
          .build();
    }
  }

  /** For a table with these properties, which it must {@link #supports support}. */
  public ColumnarFile(OutputFile output, Schema schema, Map<String, String> properties) {
    this.output = output;
    this.schema = schema;
    this.type = ParquetSchemaUtil.convert(schema, "table");
    this.columns = type.getColumns();
    this.statistics = columns.stream().map(ColumnStatistics::new).toList();
    this.compressionLevel =
        PropertyUtil.propertyAsInt(properties, TableProperties.PARQUET_COMPRESSION_LEVEL, 3);
    this.rowGroupBytes =
        PropertyUtil.propertyAsLong(
            properties,
            TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
            TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES_DEFAULT);
    startRowGroup();
  }

  /** False if a table asks for anything else of its Parquet files, such as Bloom filters. */
  public static boolean supports(Map<String, String> properties) {
    return "zstd".equalsIgnoreCase(properties.get(TableProperties.PARQUET_COMPRESSION))
        && properties.keySet().stream()
            .filter(key -> key.contains("parquet."))
            .allMatch(KNOWN_SETTINGS::contains);
  }

  /**
   * Adds the rows of a Parquet file in their order, but for those at the {@code dropped} positions.
   * Returns false, and adds none, if the file has other columns or an encoding that is not read
   * here.
   */
  public boolean append(InputFile source, BitSet dropped) throws IOException {
    var input = ParquetStreams.of(source);
    try (ParquetFileReader in =
        ParquetFileReader.open(input, ParquetReadOptions.builder().build())) {
      List<BlockMetaData> groups = in.getRowGroups();
      if (!in.getFileMetaData().getSchema().getFields().equals(type.getFields())
          || !groups.stream().allMatch(this::canCopy)) {
        return false;
      }
      int first = 0;
      for (BlockMetaData group : groups) {
        int end = Math.toIntExact(first + group.getRowCount());
        BitSet own = dropped.get(first, end);
        if (own.isEmpty() && group.getRowCount() >= ENOUGH_ROWS) {
          try (SeekableInputStream bytes = input.newStream()) {
            appendWhole(in, bytes, group);
          }
        } else {
          append(in, group, own);
        }
        first = end;
      }
      return true;
    }
  }

  /** A row group is never split, so one far beyond the limit would stay so. */
  private boolean canCopy(BlockMetaData group) {
    return group.getRowCount() > 0
        && group.getCompressedSize() <= 2 * rowGroupBytes
        && group.getColumns().stream().allMatch(ChunkCopy::canRead);
  }

  private void append(ParquetFileReader in, BlockMetaData group, BitSet dropped)
      throws IOException {
    long kept = group.getRowCount() - dropped.cardinality();
    if (kept == 0) {
      in.skipNextRowGroup();
      return;
    }
    double bytes = (double) group.getCompressedSize() * kept / group.getRowCount();
    if (heldBytes() + bytes > rowGroupBytes) {
      endRowGroup();
    }
    PageReadStore pages = in.readNextRowGroup();
    for (int i = 0; i < columns.size(); i++) {
      copy(pages, i, dropped);
    }
    groupRows += kept;
  }

  private void copy(PageReadStore pages, int index, BitSet dropped) throws IOException {
    ColumnDescriptor column = columns.get(index);
    if (new ChunkCopy(column, pages.getPageReader(column), dropped, chunks.get(index)).run()
        != pages.getRowCount()) {
      throw new IOException("A column of a Parquet file does not have the rows of its row group");
    }
  }

  /** Adds a row group as one of its own, and decodes only the columns that it has to. */
  private void appendWhole(ParquetFileReader in, SeekableInputStream bytes, BlockMetaData group)
      throws IOException {
    endRowGroup();
    ParquetFileWriter out = started();
    out.startBlock(group.getRowCount());
    PageReadStore pages = null;
    for (int i = 0; i < columns.size(); i++) {
      ColumnChunkMetaData chunk = group.getColumns().get(i);
      if (chunk.getCodec() == CompressionCodecName.ZSTD
          && chunk.getOffsetIndexReference() != null
          && statistics.get(i).followFrom(chunk)) {
        out.appendColumnChunk(
            columns.get(i),
            bytes,
            chunk,
            null,
            in.readColumnIndex(chunk),
            in.readOffsetIndex(chunk));
      } else {
        pages = pages == null ? in.readNextRowGroup() : pages;
        copy(pages, i, new BitSet());
        chunks.get(i).writeTo(out);
      }
    }
    if (pages == null) {
      in.skipNextRowGroup();
    }
    out.endBlock();
    startRowGroup();
  }

  /** Adds a row that was read for this file's schema. The row group grows without a limit. */
  public void append(ShreddedRow row) throws IOException {
    row.writeTo(chunks);
    groupRows++;
  }

  /** About how much of the heap the open row group takes. */
  public long heldBytes() {
    return chunks.stream().mapToLong(ChunkWriter::bytes).sum();
  }

  /** Takes less of the heap from now on, at the price of smaller pages. */
  public void pause() throws IOException {
    for (ChunkWriter chunk : chunks) {
      chunk.pause();
    }
  }

  /** Adds the rows of a position delete file, whose schema this file must have. */
  public void appendPositions(String path, RoaringBitmap positions) throws IOException {
    PlainValues name = PlainValues.ofText(path);
    ChunkWriter names = chunks.get(0);
    ChunkWriter numbers = chunks.get(1);
    numbers.skipDictionary();
    int id = ChunkWriter.UNKNOWN;
    int[] batch = new int[POSITIONS_AT_ONCE];
    for (var rest = positions.getBatchIterator(); rest.hasNext(); ) {
      int count = rest.nextBatch(batch);
      PlainValues values = PlainValues.ofLongs(batch, count);
      for (int i = 0; i < count; i++) {
        names.begin(0, 0);
        id = names.add(name, 0, id);
        numbers.begin(0, 0);
        numbers.add(values, i, ChunkWriter.UNKNOWN);
      }
      groupRows += count;
    }
  }

  private void startRowGroup() {
    groupRows = 0;
    chunks.clear();
    for (int i = 0; i < columns.size(); i++) {
      chunks.add(new ChunkWriter(columns.get(i), statistics.get(i), compressionLevel));
    }
  }

  private void endRowGroup() throws IOException {
    if (groupRows > 0) {
      ParquetFileWriter out = started();
      out.startBlock(groupRows);
      for (ChunkWriter chunk : chunks) {
        chunk.writeTo(out);
      }
      out.endBlock();
      startRowGroup();
    }
  }

  private ParquetFileWriter started() throws IOException {
    if (file == null) {
      stream = output.createOrOverwrite();
      file =
          new ParquetFileWriter(
              ParquetStreams.of(stream),
              type,
              ParquetFileWriter.Mode.OVERWRITE,
              rowGroupBytes,
              0,
              ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
              ParquetProperties.DEFAULT_STATISTICS_TRUNCATE_LENGTH,
              ParquetProperties.DEFAULT_PAGE_WRITE_CHECKSUM_ENABLED);
      file.start();
    }
    return file;
  }

  /** Ends the file. {@code metadata} goes into the footer, beside the schema */
  public Written finish(MetricsConfig config, Map<String, String> metadata) throws IOException {
    endRowGroup();
    ParquetFileWriter out = started();
    Map<String, String> all = new HashMap<>(metadata);
    all.put("iceberg.schema", SchemaParser.toJson(schema));
    out.end(all);
    ParquetMetadata footer = out.getFooter();
    return new Written(
        output.location(),
        out.getPos(),
        ParquetUtil.footerMetrics(
            footer, statistics.stream().flatMap(ColumnStatistics::beyondFooter), config),
        ParquetUtil.getSplitOffsets(footer));
  }

  /** The location of the file, if it was created. The caller has to delete an unfinished one. */
  public List<String> created() {
    return stream == null ? List.of() : List.of(output.location());
  }

  @Override
  public void close() throws IOException {
    if (stream != null) {
      stream.close();
    }
  }
}
