package dev.tidemark.change;

import dev.tidemark.common.ByteReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Builds Iceberg's generic records from cells, by field id. It undoes {@link RecordCells}. */
public final class CellRecords {
  private final Types.StructType type;
  private final GenericRecord empty;
  private final int[] ids;

  public CellRecords(Types.StructType type) {
    this.type = type;
    this.empty = GenericRecord.create(type);
    this.ids = type.fields().stream().mapToInt(NestedField::fieldId).toArray();
  }

  /** Throws {@link IllegalStateException} for a value whose column the type lacks. */
  public Record read(ByteReader cells) {
    Record record = empty.copy();
    int position = -1;
    for (ByteReader in = cells.copy(); in.hasMore(); ) {
      int id = in.readCount();
      position =
          position + 1 < ids.length && ids[position + 1] == id
              ? position + 1
              : ArrayUtils.indexOf(ids, id);
      if (position >= 0) {
        record.set(position, value(type.fields().get(position).type(), in));
      } else if (in.readByte() != Cells.NULL) {
        throw new IllegalStateException(
            "The table has lost the column with field id " + id + "; starting again from it");
      }
    }
    return record;
  }

  /** Reads one cell. */
  public static @Nullable Object value(Type type, ByteReader in) {
    int tag = in.readByte();
    if (tag == Cells.NULL) {
      return null;
    }
    return switch (type.typeId()) {
      case BOOLEAN -> tag == Cells.TRUE;
      case INTEGER -> Math.toIntExact(in.readSigned());
      case LONG -> in.readSigned();
      case FLOAT -> (float) Double.longBitsToDouble(in.readFixed());
      case DOUBLE -> Double.longBitsToDouble(in.readFixed());
      case DATE -> LocalDate.ofEpochDay(in.readSigned());
      case TIMESTAMP ->
          ((Types.TimestampType) type).shouldAdjustToUTC()
              ? DateTimeUtil.timestamptzFromMicros(in.readSigned())
              : DateTimeUtil.timestampFromMicros(in.readSigned());
      case STRING -> in.readText();
      case BINARY -> ByteBuffer.wrap(in.readBlock().remaining());
      case DECIMAL ->
          new BigDecimal(
              new BigInteger(in.readBlock().remaining()), ((Types.DecimalType) type).scale());
      case STRUCT -> new CellRecords(type.asStructType()).read(in.readBlock());
      case LIST -> list(type.asListType(), in.readBlock());
      case MAP -> map(type.asMapType(), in.readBlock());
      default -> throw new IllegalStateException("No cell holds a " + type);
    };
  }

  private static Object list(Types.ListType type, ByteReader in) {
    List<@Nullable Object> elements = new ArrayList<>();
    while (in.hasMore()) {
      elements.add(value(type.elementType(), in));
    }
    return elements;
  }

  private static Object map(Types.MapType type, ByteReader in) {
    Map<@Nullable Object, @Nullable Object> entries = new LinkedHashMap<>();
    while (in.hasMore()) {
      entries.put(value(type.keyType(), in), value(type.valueType(), in));
    }
    return entries;
  }
}
