package dev.tidemark.parquet;

import dev.tidemark.change.Cells;
import dev.tidemark.common.ByteReader;
import java.io.IOException;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Type.TypeID;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * One row of cells at a time, taken apart into the values and levels of Parquet's columns. A row is
 * checked whole here before a file gets any of it.
 */
public final class ShreddedRow {
  private static final Set<TypeID> TYPES =
      EnumSet.of(
          TypeID.BOOLEAN,
          TypeID.INTEGER,
          TypeID.LONG,
          TypeID.FLOAT,
          TypeID.DOUBLE,
          TypeID.DATE,
          TypeID.TIMESTAMP,
          TypeID.STRING,
          TypeID.BINARY,
          TypeID.DECIMAL,
          TypeID.STRUCT,
          TypeID.LIST,
          TypeID.MAP);

  private static final int DIGITS_IN_AN_INT = 9;
  private static final int DIGITS_IN_A_LONG = 18;
  private static final int NO_VALUE = -1;

  private final @Nullable Field[] byId;
  private final Field root;
  private final PlainValues values = new PlainValues();

  /**
   * Four numbers for each value or null: column, repetition, definition, and index of the value.
   */
  private int[] entries = new int[64];

  private int size;
  private int columns;

  /** A field with its place in Parquet's tree. */
  private final class Field {
    final @Nullable Field parent;
    final TypeID type;
    final boolean optional;

    /** The definition level at which the field is not null. */
    final int definition;

    /** The repetition level of all elements but the first, if this is a list or a map. */
    final int repetition;

    final int firstColumn;
    final int endColumn;
    final Field[] children;
    final int digits;

    /** A decimal's unscaled values are nearer to zero than this. */
    final BigInteger limit;

    final long shortLimit;

    /** Whether the struct that is being read has had a cell for this field. */
    boolean seen;

    Field(@Nullable Field parent, Type type, boolean optional) {
      this.parent = parent;
      this.type = type.typeId();
      this.optional = optional;
      definition =
          (parent == null ? 0 : parent.definition + (parent.repeats() ? 1 : 0))
              + (optional ? 1 : 0);
      repetition = (parent == null ? 0 : parent.repetition) + (repeats() ? 1 : 0);
      digits = type instanceof Types.DecimalType decimal ? decimal.precision() : 0;
      limit = BigInteger.TEN.pow(digits);
      shortLimit = digits <= DIGITS_IN_A_LONG ? limit.longValue() : 0;
      firstColumn = columns;
      List<NestedField> nested = type.isNestedType() ? type.asNestedType().fields() : List.of();
      children = new Field[nested.size()];
      for (int i = 0; i < children.length; i++) {
        children[i] = new Field(this, nested.get(i).type(), nested.get(i).isOptional());
        byId[nested.get(i).fieldId()] = children[i];
      }
      columns += type.isNestedType() ? 0 : 1;
      endColumn = columns;
    }

    private boolean repeats() {
      return type == TypeID.LIST || type == TypeID.MAP;
    }
  }

  /** For a schema that it {@link #supports}. */
  public ShreddedRow(Schema schema) {
    byId = new Field[schema.highestFieldId() + 1];
    root = new Field(null, schema.asStruct(), false);
  }

  public static boolean supports(Schema schema) {
    return TypeUtil.indexById(schema.asStruct()).values().stream()
        .allMatch(field -> TYPES.contains(field.type().typeId()));
  }

  /** How many columns Parquet makes of the schema. */
  public int columns() {
    return columns;
  }

  /** About how much of the heap the row will take in a file's open pages. */
  public long bytes() {
    return values.byteCount() + (long) Integer.BYTES * size;
  }

  /**
   * Takes the row that has the cells of both readers, which do not move. Returns false if the
   * schema cannot hold it, or a value is {@link Cells#UNCHANGED}.
   */
  public boolean read(ByteReader cells, ByteReader moreCells) {
    values.clear();
    size = 0;
    boolean fits =
        readFields(root, cells.copy(), cells.end(), 0)
            && readFields(root, moreCells.copy(), moreCells.end(), 0)
            && endStruct(root, 0);
    if (!fits) {
      Arrays.stream(byId).filter(field -> field != null).forEach(field -> field.seen = false);
    }
    return fits;
  }

  void writeTo(List<ChunkWriter> chunks) throws IOException {
    for (int at = 0; at < size; at += 4) {
      ChunkWriter chunk = chunks.get(entries[at]);
      chunk.begin(entries[at + 1], entries[at + 2]);
      if (entries[at + 3] != NO_VALUE) {
        chunk.addForLater(values, entries[at + 3]);
      }
    }
  }

  private boolean readFields(Field struct, ByteReader in, int end, int repetition) {
    while (in.position() < end) {
      int id = in.readCount();
      Field field = id < byId.length ? byId[id] : null;
      if (field == null || field.parent != struct) {
        if (in.readByte() != Cells.NULL) {
          return false;
        }
      } else if (field.seen || !readCell(field, in, repetition)) {
        return false;
      } else {
        field.seen = true;
      }
    }
    return true;
  }

  /** The fields that had no cell are null. */
  private boolean endStruct(Field struct, int repetition) {
    for (Field field : struct.children) {
      if (!field.seen && !addNull(field, repetition)) {
        return false;
      }
      field.seen = false;
    }
    return true;
  }

  private boolean readCell(Field field, ByteReader in, int repetition) {
    int tag = in.readByte();
    if (tag == Cells.NULL) {
      return addNull(field, repetition);
    }
    if (field.children.length > 0) {
      return tag == Cells.BLOCK && readNested(field, in, repetition);
    }
    addEntry(field.firstColumn, repetition, field.definition, values.size());
    return switch (tag) {
      case Cells.WHOLE -> addWhole(field.type, in.readSigned());
      case Cells.BLOCK -> readBlock(field, in);
      case Cells.REAL -> addReal(field.type, Double.longBitsToDouble(in.readFixed()));
      case Cells.TRUE, Cells.FALSE -> {
        values.addBoolean(tag == Cells.TRUE);
        yield field.type == TypeID.BOOLEAN;
      }
      default -> false;
    };
  }

  private boolean readNested(Field field, ByteReader in, int repetition) {
    int length = in.readCount();
    int end = in.position() + length;
    if (field.type == TypeID.STRUCT) {
      return readFields(field, in, end, repetition) && endStruct(field, repetition);
    }
    if (length == 0) {
      addGap(field, repetition, field.definition);
    }
    for (int level = repetition; in.position() < end; level = field.repetition) {
      for (Field child : field.children) {
        if (!readCell(child, in, level)) {
          return false;
        }
      }
    }
    return true;
  }

  private boolean addWhole(TypeID type, long value) {
    if (type == TypeID.LONG || type == TypeID.TIMESTAMP) {
      values.addLong(value);
      return true;
    }
    values.addInt((int) value);
    return (type == TypeID.INTEGER || type == TypeID.DATE) && value == (int) value;
  }

  private boolean addReal(TypeID type, double value) {
    if (type == TypeID.FLOAT) {
      values.addInt(Float.floatToIntBits((float) value));
      return true;
    }
    values.addLong(Double.doubleToLongBits(value));
    return type == TypeID.DOUBLE;
  }

  private boolean readBlock(Field field, ByteReader in) {
    int length = in.readCount();
    int from = in.position();
    in.skip(length);
    if (field.type == TypeID.DECIMAL) {
      return length > 0 && addDecimal(field, in.array(), from, length);
    }
    values.addBinary(in.array(), from, length);
    return field.type == TypeID.STRING || field.type == TypeID.BINARY;
  }

  private boolean addDecimal(Field field, byte[] bytes, int from, int length) {
    if (length > Long.BYTES
        && new BigInteger(bytes, from, length).abs().compareTo(field.limit) >= 0) {
      return false;
    }
    if (field.digits > DIGITS_IN_A_LONG) {
      values.addSigned(bytes, from, length, TypeUtil.decimalRequiredBytes(field.digits));
      return true;
    }
    long unscaled = bytes[from];
    for (int i = 1; i < length; i++) {
      unscaled = unscaled << Byte.SIZE | (bytes[from + i] & 0xff);
    }
    if (field.digits > DIGITS_IN_AN_INT) {
      values.addLong(unscaled);
    } else {
      values.addInt((int) unscaled);
    }
    return -field.shortLimit < unscaled && unscaled < field.shortLimit;
  }

  private boolean addNull(Field field, int repetition) {
    addGap(field, repetition, field.definition - 1);
    return field.optional;
  }

  /** A null or an empty collection shows in each column below it. */
  private void addGap(Field field, int repetition, int definition) {
    for (int column = field.firstColumn; column < field.endColumn; column++) {
      addEntry(column, repetition, definition, NO_VALUE);
    }
  }

  private void addEntry(int column, int repetition, int definition, int value) {
    if (size == entries.length) {
      entries = Arrays.copyOf(entries, 2 * size);
    }
    entries[size] = column;
    entries[size + 1] = repetition;
    entries[size + 2] = definition;
    entries[size + 3] = value;
    size += 4;
  }
}
