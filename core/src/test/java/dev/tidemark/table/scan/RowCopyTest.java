package dev.tidemark.table.scan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.DeleteFiles;
import dev.tidemark.table.IcebergVersion;
import dev.tidemark.table.NewFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AfterTry;
import net.jqwik.api.lifecycle.BeforeTry;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DeleteSchemaUtil;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.ParquetProperties;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ColumnIndexValidator;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.roaringbitmap.RoaringBitmap;

/** The copy by columns against Iceberg's own reader and writer. */
class RowCopyTest {
  private static final Configuration HADOOP = new Configuration();

  private final List<DataFile> sources = new ArrayList<>();
  private final List<BitSet> dead = new ArrayList<>();
  private final List<Record> live = new ArrayList<>();
  private Path folder;
  private Table table;

  @BeforeTry
  void makeFolder() throws IOException {
    folder = Files.createTempDirectory("row-copy");
    List.of(sources, dead, live).forEach(List::clear);
  }

  @AfterTry
  void removeFolder() throws IOException {
    FileUtils.deleteDirectory(folder.toFile());
  }

  @Property(seed = "1", tries = 25)
  void givesTheRowsAndTheBoundsThatIcebergsWriterGives(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    create(
        RandomRows.SCHEMA,
        Map.of(
            TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
            random.nextBoolean() ? "8000" : "8000000"));
    for (int files = 1 + random.nextInt(3); files > 0; files--) {
      int percent = List.of(0, 30, 99).get(random.nextInt(3));
      add(
          new RandomRows(random).next(1 + random.nextInt(random.nextBoolean() ? 5 : 400)),
          position -> position > 0 && random.nextInt(100) < percent);
    }

    assertSameAsByRecords(copy().byColumns().orElseThrow());
  }

  @Example
  void aDictionaryThatOutgrowsItsLimitGivesWayToPlainPages() throws IOException {
    create(UpsertTable.SCHEMA, Map.of());
    for (int file = 0; file < 3; file++) {
      add(
          rows(file * 30_000, 30_000, id -> id < 25_000 ? "text " + id % 7 : "x".repeat(40) + id),
          position -> position % 10 == 3);
    }

    DataFile copied = copy().byColumns().orElseThrow();

    assertSameAsByRecords(copied);
    assertThat(rowGroups(copied))
        .singleElement()
        .satisfies(
            group -> {
              assertThat(group.getColumns().get(0).getEncodingStats().hasDictionaryPages())
                  .isFalse();
              assertThat(group.getColumns().get(1).getEncodingStats().getDataEncodings())
                  .hasSize(2);
            });
  }

  @Example
  void rowGroupsKeepToTheTablesSize() throws IOException {
    create(UpsertTable.SCHEMA, Map.of(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "50000"));
    Random random = new Random(1);
    add(rows(0, 20_000, id -> Long.toString(random.nextLong())), position -> position < 5_000);

    DataFile copied = copy().byColumns().orElseThrow();

    assertSameAsByRecords(copied);
    assertThat(rowGroups(copied))
        .hasSizeGreaterThan(2)
        .allMatch(group -> group.getCompressedSize() <= 50_000)
        .map(BlockMetaData::getStartingPos)
        .isEqualTo(copied.splitOffsets());
  }

  @Example
  void aLargeRowGroupThatLosesNoRowStaysAsItIs() throws IOException {
    List<NestedField> columns = new ArrayList<>(UpsertTable.SCHEMA.columns());
    columns.add(NestedField.optional(100, "real", Types.DoubleType.get()));
    create(new Schema(columns), Map.of());
    List<Record> large = rows(10, 200_000, id -> id % 9 == 0 ? null : "text " + id / 1_000);
    large.get(5).setField("real", Double.NaN);
    large.get(6).setField("real", 1.5);
    add(rows(0, 10, id -> "before"), position -> false);
    add(large, position -> false);
    add(rows(200_010, 10, id -> "zzz"), position -> false);

    DataFile copied = copy().byColumns().orElseThrow();

    assertSameAsByRecords(copied);
    assertThat(rowGroups(copied))
        .map(BlockMetaData::getRowCount)
        .containsExactly(10L, 200_000L, 10L);
    // A reader that skips pages goes by their offsets, which have moved.
    try (ParquetFileReader in = ParquetFileReader.open(input(copied))) {
      for (ColumnChunkMetaData chunk : in.getRowGroups().get(1).getColumns()) {
        assertThat(in.readOffsetIndex(chunk).getOffset(0))
            .isEqualTo(chunk.getFirstDataPageOffset());
      }
    }

    dead.get(1).set(7);
    assertThat(rowGroups(copy().byColumns().orElseThrow()))
        .map(BlockMetaData::getRowCount)
        .containsExactly(200_019L);
  }

  @Example
  void aRowGroupFarBeyondThatSizeIsSplit() throws IOException {
    create(UpsertTable.SCHEMA, Map.of());
    Random random = new Random(1);
    add(rows(0, 20_000, id -> Long.toString(random.nextLong())), position -> false);
    table.updateProperties().set(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "50000").commit();

    assertThat(rowGroups(copy().write())).hasSizeGreaterThan(2);
  }

  @Example
  void aDroppedValueDoesNotStayInTheDictionary() throws IOException {
    create(UpsertTable.SCHEMA, Map.of());
    add(rows(0, 1_000, id -> id % 2 == 0 ? "secret" : "kept"), position -> position % 2 == 0);

    try (ParquetFileReader in = ParquetFileReader.open(input(copy().byColumns().orElseThrow()))) {
      ColumnDescriptor text = in.getFileMetaData().getSchema().getColumns().get(1);
      assertThat(
              new String(
                  in.readNextRowGroup()
                      .getPageReader(text)
                      .readDictionaryPage()
                      .getBytes()
                      .toByteArray(),
                  UTF_8))
          .isEqualTo("\4\0\0\0kept");
    }
  }

  @Example
  void aFileOfAnotherSchemaIsCopiedByRecordsAndNoHalfCopyStays() throws IOException {
    create(UpsertTable.SCHEMA, Map.of(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "4000"));
    add(rows(0, 1, id -> "of the dropped column"), position -> false);
    table.updateSchema().deleteColumn("text").commit();
    table.updateSchema().addColumn("text", Types.StringType.get()).commit();
    add(rows(1, 2_000, id -> "text " + id), position -> false);
    Collections.reverse(sources);

    List<Record> copied = read(copy().write());

    assertThat(copied).hasSize(2_001).endsWith(rows(0, 1, id -> null).get(0));
    assertThat(folder.resolve("data").toFile().list((parent, name) -> name.endsWith(".parquet")))
        .hasSize(3);
  }

  @Example
  void aTablesOwnParquetSettingsAreFollowed() throws IOException {
    create(
        UpsertTable.SCHEMA,
        Map.of(TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + "id", "true"));
    add(rows(0, 10, id -> "text"), position -> false);
    assertThat(rowGroups(copy().write()).get(0).getColumns().get(0).getBloomFilterOffset())
        .isPositive();

    table
        .updateProperties()
        .remove(TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + "id")
        .set(TableProperties.PARQUET_COMPRESSION, "gzip")
        .commit();
    assertThat(rowGroups(copy().write()).get(0).getColumns().get(0).getCodec())
        .isEqualTo(CompressionCodecName.GZIP);
  }

  @Example
  void pagesOfParquetsSecondVersionAreCopiedByRecords() throws IOException {
    create(UpsertTable.SCHEMA, Map.of());
    String path = folder + "/other.parquet";
    FileAppender<Record> writer =
        Parquet.write(table.io().newOutputFile(path))
            .schema(table.schema())
            .writerVersion(ParquetProperties.WriterVersion.PARQUET_2_0)
            .createWriterFunc(stored -> IcebergVersion.recordWriter(table.schema(), stored))
            .build();
    try (writer) {
      writer.addAll(rows(0, 100, id -> "text " + id));
    }
    sources.add(
        DataFiles.builder(table.spec())
            .withPath(path)
            .withFileSizeInBytes(writer.length())
            .withMetrics(writer.metrics())
            .build());
    dead.add(new BitSet());

    assertThat(copy().byColumns()).isEmpty();
    assertThat(read(copy().write())).isEqualTo(rows(0, 100, id -> "text " + id));
  }

  @Example
  void aPositionDeleteFileIsTheSameByEitherWriter() throws IOException {
    create(UpsertTable.SCHEMA, Map.of());
    add(rows(0, 1, id -> "text"), position -> false);
    RoaringBitmap positions =
        RoaringBitmap.bitmapOf(new Random(1).ints(30_000, 0, Integer.MAX_VALUE).toArray());

    DeleteFile byColumns =
        new DeleteFiles(table, new NewFiles(table)).write(sources.get(0), positions);
    table.updateProperties().set(TableProperties.DELETE_PARQUET_COMPRESSION, "gzip").commit();
    DeleteFile byRecords =
        new DeleteFiles(table, new NewFiles(table)).write(sources.get(0), positions);

    assertThat(rowGroups(byRecords).get(0).getColumns().get(0).getCodec())
        .isEqualTo(CompressionCodecName.GZIP);
    assertThat(SnapshotFiles.target(byColumns)).isEqualTo(SnapshotFiles.path(sources.get(0)));
    assertSameFile(byColumns, byRecords, DeleteSchemaUtil.pathPosSchema());
  }

  private void create(Schema schema, Map<String, String> properties) {
    Map<String, String> all = new HashMap<>(properties);
    all.put(TableProperties.DEFAULT_WRITE_METRICS_MODE, "full");
    table =
        new HadoopTables(HADOOP)
            .create(schema, PartitionSpec.unpartitioned(), all, folder.toString());
  }

  private List<Record> rows(int first, int count, IntFunction<String> text) {
    return IntStream.range(first, first + count)
        .mapToObj(
            id -> {
              Record row = GenericRecord.create(table.schema());
              row.set(0, id);
              row.set(1, text.apply(id));
              return row;
            })
        .toList();
  }

  private void add(List<Record> rows, IntPredicate isDead) {
    sources.add(new NewFiles(table).write(table.schema(), table.spec(), null, rows::forEach));
    BitSet positions = new BitSet();
    IntStream.range(0, rows.size()).filter(isDead).forEach(positions::set);
    IntStream.range(0, rows.size())
        .filter(i -> !positions.get(i))
        .mapToObj(rows::get)
        .forEach(live::add);
    dead.add(positions);
  }

  private RowCopy copy() {
    return new RowCopy(
        table, new NewFiles(table), sources, file -> dead.get(sources.indexOf(file)));
  }

  private void assertSameAsByRecords(DataFile copied) throws IOException {
    assertThat(read(copied).stream().map(row -> row.get(0)).toList())
        .isEqualTo(live.stream().map(row -> row.get(0)).toList());
    assertSameFile(copied, copy().byRecords(), table.schema());
  }

  private void assertSameFile(ContentFile<?> found, ContentFile<?> expected, Schema schema)
      throws IOException {
    assertThat(read(found, schema)).isEqualTo(read(expected, schema));
    assertThat(found.recordCount()).isEqualTo(expected.recordCount());
    assertThat(found.valueCounts()).isEqualTo(expected.valueCounts());
    assertThat(found.nullValueCounts()).isEqualTo(expected.nullValueCounts());
    assertThat(found.nanValueCounts()).isEqualTo(expected.nanValueCounts());
    assertThat(found.lowerBounds()).isEqualTo(expected.lowerBounds());
    assertThat(found.upperBounds()).isEqualTo(expected.upperBounds());
    assertThat(found.fileSizeInBytes()).isEqualTo(input(found).getLength());
    assertThat(ColumnIndexValidator.checkContractViolations(input(found))).isEmpty();
  }

  private List<Record> read(DataFile file) throws IOException {
    return read(file, table.schema());
  }

  private List<Record> read(ContentFile<?> file, Schema schema) throws IOException {
    try (CloseableIterable<Record> rows =
        FileRows.open(
            table.io().newInputFile(SnapshotFiles.path(file)), FileFormat.PARQUET, schema)) {
      return StreamSupport.stream(rows.spliterator(), false).toList();
    }
  }

  private static List<BlockMetaData> rowGroups(ContentFile<?> file) throws IOException {
    try (ParquetFileReader in = ParquetFileReader.open(input(file))) {
      return in.getRowGroups();
    }
  }

  private static HadoopInputFile input(ContentFile<?> file) throws IOException {
    return HadoopInputFile.fromPath(
        new org.apache.hadoop.fs.Path(SnapshotFiles.path(file)), HADOOP);
  }
}
