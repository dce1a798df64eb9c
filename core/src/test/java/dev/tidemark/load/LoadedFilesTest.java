package dev.tidemark.load;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.table.Companions;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.RandomRows;
import dev.tidemark.table.scan.RowCopy;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AfterTry;
import net.jqwik.api.lifecycle.BeforeTry;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** The files of a first load against Iceberg's own reader and writer. */
class LoadedFilesTest {
  private static final byte[] STAMP = {4, 8, 15, 16, 23, 42};
  private static final NestedField ID = required(1, "id", Types.IntegerType.get());
  private static final NestedField TEXT = optional(2, "text", Types.StringType.get());

  private Path folder;
  private Table table;

  @BeforeTry
  void makeFolder() throws IOException {
    folder = Files.createTempDirectory("loaded-files");
  }

  @AfterTry
  void removeFolder() throws IOException {
    FileUtils.deleteDirectory(folder.toFile());
  }

  @Property(seed = "1", tries = 20)
  void givesTheRowsAndTheMetricsThatIcebergsWriterGives(@ForAll long seed) {
    Random random = new Random(seed);
    List<NestedField> columns = RandomRows.SCHEMA.columns();
    create(columns, spec -> spec);
    List<NestedField> stored = table.schema().columns().subList(0, columns.size());
    List<ByteReader> rows = new ArrayList<>();
    CellRecords records = new CellRecords(table.schema().asStruct());
    boolean keepsNulls = random.nextBoolean();
    // The catalog has given the nested fields other ids.
    for (Record row :
        new RandomRows(random).next(Types.StructType.of(stored), 1 + random.nextInt(400))) {
      ByteWriter cells = new ByteWriter();
      RecordCells.writeRow(cells, stored, row);
      rows.add(
          keepsNulls
              ? cells.view()
              : new ByteReader(Cells.withoutNulls(Cells.split(cells.view()))));
    }

    DataFile found = load(rows).get(0);

    DataFile expected =
        new NewFiles(table)
            .write(
                table.schema(),
                table.spec(),
                null,
                out -> rows.stream().map(records::read).map(this::stamped).forEach(out));
    assertThat(read(found)).isEqualTo(read(expected));
    assertThat(found.recordCount()).isEqualTo(rows.size());
    assertThat(found.valueCounts()).isEqualTo(expected.valueCounts());
    assertThat(found.nullValueCounts()).isEqualTo(expected.nullValueCounts());
    assertThat(found.nanValueCounts()).isEqualTo(expected.nanValueCounts());
    assertThat(found.lowerBounds()).isEqualTo(expected.lowerBounds());
    assertThat(found.upperBounds()).isEqualTo(expected.upperBounds());
    assertThat(SnapshotFiles.path(found)).isEqualTo(folder + "/data/chunk-0.parquet");
    assertThat(
            read(
                new RowCopy(table, new NewFiles(table), List.of(found), f -> new BitSet()).write()))
        .isEqualTo(read(expected));
  }

  @Example
  void decimalsOfEveryWidthAreTakenUpToTheirPrecision() {
    int[] digits = {1, 9, 10, 18, 19, 38};
    create(
        IntStream.range(0, digits.length)
            .mapToObj(i -> optional(i + 1, "d" + i, Types.DecimalType.of(digits[i], 0)))
            .toList(),
        spec -> spec);
    List<Object> taken = new ArrayList<>();
    try (LoadedFiles files = new LoadedFiles(table, "chunk", STAMP)) {
      for (int i = 0; i < digits.length; i++) {
        BigDecimal limit = BigDecimal.TEN.pow(digits[i]);
        BigDecimal most = limit.subtract(BigDecimal.ONE);
        for (BigDecimal value :
            List.of(limit, most, limit.negate(), most.negate(), BigDecimal.valueOf(-1))) {
          Object[] values = new Object[i + 1];
          values[i] = value;
          boolean fits = value.precision() <= digits[i];
          assertThat(files.add(row(values))).isEqualTo(fits);
          if (fits) {
            taken.add(record(values));
          }
        }
      }
      assertThat(read(files.finish().get(0))).isEqualTo(taken);
    }
  }

  @Example
  void aRowThatTheSchemaCannotHoldLeavesNoTrace() {
    create(List.of(ID, TEXT), spec -> spec);
    try (LoadedFiles files = new LoadedFiles(table, "chunk", STAMP)) {
      assertThat(files.add(row(null, "no key"))).isFalse();
      assertThat(files.add(row(1L << 40, "too wide"))).isFalse();
      assertThat(files.add(cells(1, Cells.WHOLE, 2, 2, Cells.UNCHANGED))).isFalse();
      assertThat(files.add(cells(1, Cells.WHOLE, 2, 2, Cells.TRUE))).isFalse();
      assertThat(files.add(cells(1, Cells.WHOLE, 2, 1, Cells.WHOLE, 2))).isFalse();
      assertThat(files.add(cells(1, Cells.WHOLE, 2, 99, Cells.TRUE))).isFalse();
      assertThat(files.finish()).isEmpty();

      assertThat(files.add(cells(1, Cells.WHOLE, 2, 99, Cells.NULL))).isTrue();
      assertThat(read(files.finish().get(0))).containsExactly(record(1));
    }
  }

  @Example
  void theVersionTakesNoSpace() {
    create(List.of(ID, TEXT), spec -> spec);

    DataFile file = load(IntStream.range(0, 100_000).mapToObj(id -> row(id)).toList()).get(0);

    assertThat(file.columnSizes().get(3)).isLessThan(500);
  }

  @Example
  void eachPartitionGetsItsRowsInTheirOrder() {
    create(List.of(ID, optional(2, "day", Types.DateType.get())), spec -> spec.year("day"));
    LocalDate early = LocalDate.of(1969, 12, 31);
    LocalDate late = LocalDate.of(1972, 1, 1);

    List<DataFile> files = load(List.of(row(3, late), row(2, early), row(4), row(1, late)));

    assertThat(files)
        .map(file -> file.partition().get(0, Integer.class))
        .containsExactly(-1, null, 2);
    assertThat(read(files.get(2))).containsExactly(record(3, late), record(1, late));
    assertThat(SnapshotFiles.path(files.get(2))).endsWith("/data/day_year=1972/chunk-0.parquet");
  }

  @Example
  void aWideTableDeclinesPartitionsThatWouldMakeTinyFiles() {
    create(
        IntStream.rangeClosed(1, 1_600)
            .mapToObj(id -> optional(id, "c" + id, Types.IntegerType.get()))
            .toList(),
        spec -> spec.identity("c1"));
    try (LoadedFiles files = new LoadedFiles(table, "chunk", STAMP)) {
      assertThat(IntStream.range(0, 100).filter(id -> files.add(row(id))).count()).isEqualTo(10);
      assertThat(IntStream.range(0, 2_000).allMatch(id -> files.add(row(5)))).isTrue();

      assertThat(files.add(row(50))).isTrue();
      assertThat(files.add(row(51))).isFalse();
      assertThat(dataFiles()).containsExactly("chunk-0.parquet");
    }
    assertThat(dataFiles()).isEmpty();
  }

  @Example
  void largeRowsLeaveTheHeapInFilesOfOneRowGroup() {
    create(List.of(ID, optional(2, "bytes", Types.BinaryType.get())), spec -> spec);
    table.updateProperties().set(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "8000000").commit();
    Random random = new Random(1);
    List<ByteBuffer> values =
        Stream.generate(() -> ByteBuffer.allocate(1 << 20)).limit(16).toList();
    values.forEach(value -> random.nextBytes(value.array()));

    List<DataFile> files =
        load(IntStream.range(0, 16).mapToObj(id -> row(id, values.get(id))).toList());

    assertThat(files).hasSizeBetween(2, 4).allMatch(file -> file.recordCount() <= 8);
    assertThat(files.stream().flatMap(file -> read(file).stream()).map(row -> row.get(1)).toList())
        .isEqualTo(values);
  }

  @Example
  void aTableThatNeedsIcebergsWriterIsNotSuited() {
    create(List.of(ID, TEXT), spec -> spec);
    for (String setting :
        List.of(TableProperties.PARQUET_COMPRESSION, TableProperties.DEFAULT_FILE_FORMAT)) {
      boolean isFormat = setting.equals(TableProperties.DEFAULT_FILE_FORMAT);
      table.updateProperties().set(setting, isFormat ? "orc" : "gzip").commit();
      assertThat(LoadedFiles.suits(table)).isFalse();
      table.updateProperties().set(setting, isFormat ? "parquet" : "zstd").commit();
      assertThat(LoadedFiles.suits(table)).isTrue();
    }
    table.updateSchema().addColumn("other", Types.UUIDType.get()).commit();
    assertThat(LoadedFiles.suits(table)).isFalse();
  }

  private void create(List<NestedField> columns, UnaryOperator<PartitionSpec.Builder> spec) {
    List<NestedField> all = new ArrayList<>(columns);
    all.add(optional(10_000, Companions.VERSION_COLUMN, Types.BinaryType.get()));
    Schema schema = new Schema(all);
    table =
        new HadoopTables(new Configuration())
            .create(
                schema,
                spec.apply(PartitionSpec.builderFor(schema)).build(),
                Map.of(TableProperties.DEFAULT_WRITE_METRICS_MODE, "full"),
                folder.toString());
    assertThat(LoadedFiles.suits(table)).isTrue();
  }

  private List<DataFile> load(List<ByteReader> rows) {
    try (LoadedFiles files = new LoadedFiles(table, "chunk", STAMP)) {
      assertThat(rows.stream().allMatch(files::add)).isTrue();
      return files.finish();
    }
  }

  private ByteReader row(@Nullable Object... values) {
    ByteWriter out = new ByteWriter();
    for (int i = 0; i < values.length; i++) {
      NestedField column = table.schema().columns().get(i);
      out.writeUnsigned(column.fieldId());
      RecordCells.write(out, column.type(), values[i]);
    }
    return out.view();
  }

  private static ByteReader cells(int... bytes) {
    ByteWriter out = new ByteWriter();
    IntStream.of(bytes).forEach(out::writeByte);
    return out.view();
  }

  private Record record(@Nullable Object... values) {
    return stamped(new CellRecords(table.schema().asStruct()).read(row(values)));
  }

  private Record stamped(Record row) {
    row.setField(Companions.VERSION_COLUMN, ByteBuffer.wrap(STAMP));
    return row;
  }

  private List<Record> read(DataFile file) {
    try (CloseableIterable<Record> rows =
        FileRows.open(
            table.io().newInputFile(SnapshotFiles.path(file), file.fileSizeInBytes()),
            FileFormat.PARQUET,
            table.schema())) {
      return StreamSupport.stream(rows.spliterator(), false).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private List<String> dataFiles() {
    return FileUtils.listFiles(folder.toFile(), new String[] {"parquet"}, true).stream()
        .map(file -> file.getName())
        .toList();
  }
}
