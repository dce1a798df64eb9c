package dev.tidemark.table.scan;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.Pause;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.HadoopDefaults;
import dev.tidemark.table.IcebergVersion;
import dev.tidemark.table.RowLineage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.function.ObjIntConsumer;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.avro.Avro;
import org.apache.iceberg.data.IdentityPartitionConverters;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.orc.GenericOrcReader;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.orc.ORC;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** The rows of one file, in their stored order, with columns matched as any engine does. */
public final class FileRows {
  private static final int ROWS_BETWEEN_INTERRUPT_CHECKS = 4096;

  private FileRows() {}

  /**
   * Passes each row and its position. The record is valid during the call only.
   *
   * @throws CancellationException if the thread is interrupted
   */
  public static void forEach(
      Table table, ContentFile<?> file, Schema schema, ObjIntConsumer<Record> action) {
    forEach(open(table, file, schema, true), action);
  }

  /**
   * As above, for a file that has left the table. An imported one may lack a column that only its
   * partition held, which is then null.
   */
  public static void forEach(
      Table table, String path, Schema schema, ObjIntConsumer<Record> action) {
    FileFormat format =
        Objects.requireNonNullElse(FileFormat.fromFileName(path), FileFormat.PARQUET);
    Schema lenient = new Schema(schema.columns().stream().map(NestedField::asOptional).toList());
    forEach(
        open(table.io().newInputFile(path), format, lenient, mappingOf(table), Map.of(), true),
        action);
  }

  private static void forEach(CloseableIterable<Record> rows, ObjIntConsumer<Record> action) {
    try (rows) {
      int position = 0;
      for (Record row : rows) {
        if (position % ROWS_BETWEEN_INTERRUPT_CHECKS == 0) {
          Pause.stopIfInterrupted();
        }
        action.accept(row, position);
        position = Math.incrementExact(position);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The rows whose positions are not in {@code dead}, each a record of its own. */
  static CloseableIterable<Record> live(Table table, DataFile file, Schema schema, BitSet dead) {
    CloseableIterable<Record> rows = open(table, file, schema, false);
    if (dead.isEmpty()) {
      return rows;
    }
    return CloseableIterable.combine(
        () -> {
          int[] position = {0};
          return CloseableIterable.filter(rows, row -> !dead.get(position[0]++)).iterator();
        },
        rows);
  }

  private static CloseableIterable<Record> open(
      Table table, ContentFile<?> file, Schema schema, boolean reuse) {
    InputFile input = table.io().newInputFile(SnapshotFiles.path(file), file.fileSizeInBytes());
    // A file that was imported has no field ids, and may lack the columns that it is partitioned
    // by.
    return open(
        input, file.format(), schema, mappingOf(table), constants(table, file, schema), reuse);
  }

  private static @Nullable NameMapping mappingOf(Table table) {
    String names = Mirror.of(table).find(Chosen.NAME_MAPPING);
    return names == null ? null : NameMappingParser.fromJson(names);
  }

  /** The rows of a file that Iceberg wrote. */
  public static CloseableIterable<Record> open(InputFile input, FileFormat format, Schema schema) {
    return open(input, format, schema, null, Map.of(), false);
  }

  private static CloseableIterable<Record> open(
      InputFile input,
      FileFormat format,
      Schema schema,
      @Nullable NameMapping mapping,
      Map<Integer, Object> constants,
      boolean reuse) {
    return switch (format) {
      case PARQUET -> {
        Parquet.ReadBuilder builder =
            Parquet.read(input)
                .project(schema)
                .withNameMapping(mapping)
                .createReaderFunc(
                    stored -> GenericParquetReaders.buildReader(schema, stored, constants));
        yield HadoopDefaults.without(() -> (reuse ? builder.reuseContainers() : builder).build());
      }
      case AVRO ->
          IcebergVersion.readingRecords(
                  Avro.read(input).project(schema).withNameMapping(mapping), schema, constants)
              .build();
      case ORC ->
          ORC.read(input)
              .project(TypeUtil.selectNot(schema, constants.keySet()))
              .withNameMapping(mapping)
              .createReaderFunc(stored -> GenericOrcReader.buildReader(schema, stored, constants))
              .build();
      default ->
          throw TidemarkException.failed(
              "Cannot read %s, which is a %s file. Rewrite it as Parquet with another engine."
                  .formatted(input.location(), format));
    };
  }

  private static Map<Integer, Object> constants(Table table, ContentFile<?> file, Schema schema) {
    Map<Integer, Object> values =
        new HashMap<>(
            file instanceof DataFile data ? RowLineage.constants(data, schema) : Map.of());
    List<PartitionField> fields = requireNonNull(table.specs().get(file.specId())).fields();
    for (int i = 0; file instanceof DataFile && i < fields.size(); i++) {
      Type type = schema.findType(fields.get(i).sourceId());
      Object value = file.partition().get(i, Object.class);
      if (type != null && value != null && fields.get(i).transform().isIdentity()) {
        // A partition value keeps the type that its column had when the file was written.
        Object widened =
            value instanceof Integer number && type.typeId() == Type.TypeID.LONG
                ? (Object) number.longValue()
                : value instanceof Float number && type.typeId() == Type.TypeID.DOUBLE
                    ? (Object) number.doubleValue()
                    : value;
        values.put(
            fields.get(i).sourceId(), IdentityPartitionConverters.convertConstant(type, widened));
      }
    }
    return values;
  }
}
