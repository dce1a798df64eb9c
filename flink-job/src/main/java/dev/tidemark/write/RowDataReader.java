package dev.tidemark.write;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.Cells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.Companions;
import dev.tidemark.table.OvertakenException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.types.RowKind;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Builds Flink's rows from cells, by field id, for the very schema that a writer was built with.
 */
final class RowDataReader {
  private final Struct row;
  private final int[] keyPositions;
  private final int stampPosition;
  private final Types.StructType columns;

  private interface CellReader {
    Object read(int tag, ByteReader in);
  }

  RowDataReader(Schema schema) {
    row = new Struct(schema.asStruct());
    columns = schema.asStruct();
    keyPositions = Companions.keyOf(schema).stream().mapToInt(schema.columns()::indexOf).toArray();
    stampPosition = schema.columns().indexOf(schema.findField(Companions.VERSION_COLUMN));
  }

  RowData row(ByteReader cells, ByteReader stamp) {
    GenericRowData data = row.read(cells.copy());
    data.setField(stampPosition, stamp.remaining());
    return data;
  }

  /** A row that has its key and version, and otherwise the least that its columns allow. */
  RowData key(RowKind kind, ByteReader cells, ByteReader stamp) {
    GenericRowData data = least(columns);
    data.setRowKind(kind);
    ByteReader in = cells.copy();
    for (int position : keyPositions) {
      data.setField(position, value(row.readers[position], in));
    }
    data.setField(stampPosition, stamp.remaining());
    return data;
  }

  private static GenericRowData least(Types.StructType struct) {
    List<NestedField> fields = struct.fields();
    GenericRowData data = new GenericRowData(fields.size());
    for (int i = 0; i < fields.size(); i++) {
      data.setField(i, fields.get(i).isRequired() ? zero(fields.get(i).type()) : null);
    }
    return data;
  }

  private static Object zero(Type type) {
    return switch (type.typeId()) {
      case BOOLEAN -> false;
      case INTEGER, DATE -> Integer.valueOf(0);
      case LONG -> Long.valueOf(0);
      case FLOAT -> Float.valueOf(0);
      case DOUBLE -> Double.valueOf(0);
      case TIMESTAMP -> timestamp(0);
      case STRING -> StringData.fromString("");
      case DECIMAL -> decimal(new ByteReader(new byte[1]), (Types.DecimalType) type);
      case LIST -> new GenericArrayData(new Object[0]);
      case MAP -> new GenericMapData(Map.of());
      case STRUCT -> least(type.asStructType());
      default -> new byte[0];
    };
  }

  private static @Nullable Object value(CellReader reader, ByteReader in) {
    int tag = in.readByte();
    return tag == Cells.NULL ? null : reader.read(tag, in);
  }

  private static CellReader reader(Type type) {
    return switch (type.typeId()) {
      case BOOLEAN -> (tag, in) -> tag == Cells.TRUE;
      case INTEGER, DATE -> (tag, in) -> Math.toIntExact(in.readSigned());
      case LONG -> (tag, in) -> in.readSigned();
      case FLOAT -> (tag, in) -> (float) Double.longBitsToDouble(in.readFixed());
      case DOUBLE -> (tag, in) -> Double.longBitsToDouble(in.readFixed());
      case TIMESTAMP -> (tag, in) -> timestamp(in.readSigned());
      case STRING -> (tag, in) -> StringData.fromBytes(in.readBlock().remaining());
      case BINARY -> (tag, in) -> in.readBlock().remaining();
      case DECIMAL -> (tag, in) -> decimal(in.readBlock(), (Types.DecimalType) type);
      case LIST -> list(reader(type.asListType().elementType()));
      case MAP -> map(reader(type.asMapType().keyType()), reader(type.asMapType().valueType()));
      case STRUCT -> struct(new Struct(type.asStructType()));
      default ->
          throw TidemarkException.failed(
              "A column has the type "
                  + type
                  + ", which Iceberg's Flink writer cannot upsert exactly. Make it a string.");
    };
  }

  private static TimestampData timestamp(long micros) {
    return TimestampData.fromEpochMillis(
        Math.floorDiv(micros, 1000), Math.floorMod(micros, 1000) * 1000);
  }

  private static DecimalData decimal(ByteReader unscaled, Types.DecimalType type) {
    BigDecimal value = new BigDecimal(new BigInteger(unscaled.remaining()), type.scale());
    return requireNonNull(
        DecimalData.fromBigDecimal(value, type.precision(), type.scale()),
        "A decimal is wider than the writer's column");
  }

  private static CellReader list(CellReader element) {
    return (tag, in) -> {
      List<@Nullable Object> elements = new ArrayList<>();
      for (ByteReader block = in.readBlock(); block.hasMore(); ) {
        elements.add(value(element, block));
      }
      return new GenericArrayData(elements.toArray());
    };
  }

  private static CellReader map(CellReader key, CellReader element) {
    return (tag, in) -> {
      Map<@Nullable Object, @Nullable Object> entries = new LinkedHashMap<>();
      for (ByteReader block = in.readBlock(); block.hasMore(); ) {
        entries.put(value(key, block), value(element, block));
      }
      return new GenericMapData(entries);
    };
  }

  private static CellReader struct(Struct struct) {
    return (tag, in) -> struct.read(in.readBlock());
  }

  private static final class Struct {
    private final CellReader[] readers;
    private final int[] positions;

    Struct(Types.StructType type) {
      List<NestedField> fields = type.fields();
      readers = fields.stream().map(field -> reader(field.type())).toArray(CellReader[]::new);
      positions = new int[fields.stream().mapToInt(NestedField::fieldId).max().orElse(0) + 1];
      Arrays.fill(positions, -1);
      for (int i = 0; i < fields.size(); i++) {
        positions[fields.get(i).fieldId()] = i;
      }
    }

    GenericRowData read(ByteReader in) {
      GenericRowData data = new GenericRowData(readers.length);
      while (in.hasMore()) {
        int id = in.readCount();
        int position = id < positions.length ? positions[id] : -1;
        if (position >= 0) {
          data.setField(position, value(readers[position], in));
        } else if (in.readByte() != Cells.NULL) {
          throw new OvertakenException(
              "The table has lost the column with field id " + id + "; starting again from it");
        }
      }
      return data;
    }
  }
}
