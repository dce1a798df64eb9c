package dev.tidemark.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.Hash;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.io.api.Binary;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** Values of one column in Parquet's plain encoding, except that a boolean takes a whole byte. */
final class PlainValues {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private byte[] bytes = new byte[0];
  private int[] starts = new int[1];
  private int size;

  /** Takes over the content of a page. */
  static PlainValues of(ColumnDescriptor column, byte[] page) {
    PlainValues values = new PlainValues();
    values.bytes = page;
    PrimitiveTypeName type = column.getPrimitiveType().getPrimitiveTypeName();
    if (type == PrimitiveTypeName.BOOLEAN) {
      values.bytes = new byte[page.length * Byte.SIZE];
      BitSet.valueOf(page).stream().forEach(bit -> values.bytes[bit] = 1);
    }
    int width =
        switch (type) {
          case BOOLEAN -> 1;
          case INT32, FLOAT, BINARY -> Integer.BYTES;
          case INT64, DOUBLE -> Long.BYTES;
          case INT96, FIXED_LEN_BYTE_ARRAY -> column.getPrimitiveType().getTypeLength();
        };
    // Some writers pad a page, so the last bytes may be too few for a value.
    for (int at = 0; at <= values.bytes.length - width; ) {
      int length = type == PrimitiveTypeName.BINARY ? values.intAt(values.size) : 0;
      Objects.checkFromIndexSize(at + width, length, values.bytes.length);
      at += width + length;
      values.endAt(at);
    }
    return values;
  }

  static PlainValues ofText(String text) {
    byte[] utf8 = text.getBytes(UTF_8);
    PlainValues values = new PlainValues();
    values.addBinary(utf8, 0, utf8.length);
    return values;
  }

  /** The first {@code count} of the numbers, as longs. */
  static PlainValues ofLongs(int[] numbers, int count) {
    PlainValues values = new PlainValues();
    values.bytes = new byte[count * Long.BYTES];
    for (int i = 0; i < count; i++) {
      values.addLong(numbers[i]);
    }
    return values;
  }

  int size() {
    return size;
  }

  int byteCount() {
    return starts[size];
  }

  long heldBytes() {
    return bytes.length + (long) Integer.BYTES * starts.length;
  }

  int length(int index) {
    return starts[Objects.checkIndex(index, size) + 1] - starts[index];
  }

  void add(PlainValues from, int index) {
    int length = from.length(index);
    int at = append(length);
    System.arraycopy(from.bytes, from.starts[index], bytes, at, length);
  }

  void addBoolean(boolean value) {
    int at = append(1);
    bytes[at] = (byte) (value ? 1 : 0);
  }

  void addInt(int value) {
    int at = append(Integer.BYTES);
    INTS.set(bytes, at, value);
  }

  void addLong(long value) {
    int at = append(Long.BYTES);
    LONGS.set(bytes, at, value);
  }

  void addBinary(byte[] source, int from, int length) {
    int at = append(Integer.BYTES + length);
    INTS.set(bytes, at, length);
    System.arraycopy(source, from, bytes, at + Integer.BYTES, length);
  }

  /** Adds a big-endian number in two's complement as {@code width} bytes, which must hold it. */
  void addSigned(byte[] source, int from, int length, int width) {
    int at = append(width);
    int kept = Math.min(length, width);
    Arrays.fill(bytes, at, at + width - kept, (byte) (source[from] >> 7));
    System.arraycopy(source, from + length - kept, bytes, at + width - kept, kept);
  }

  /** Makes room for one more value, and returns where it starts. */
  private int append(int length) {
    int at = starts[size];
    if (length > bytes.length - at) {
      bytes = Arrays.copyOf(bytes, Math.max(2 * bytes.length, at + length));
    }
    endAt(at + length);
    return at;
  }

  private void endAt(int end) {
    if (++size == starts.length) {
      starts = Arrays.copyOf(starts, 2 * size);
    }
    starts[size] = end;
  }

  void clear() {
    size = 0;
  }

  int hash(int index) {
    return (int) Hash.of(bytes, starts[index], starts[index + 1]);
  }

  boolean isSame(int index, PlainValues other, int otherIndex) {
    return Arrays.equals(
        bytes,
        starts[index],
        starts[index + 1],
        other.bytes,
        other.starts[otherIndex],
        other.starts[otherIndex + 1]);
  }

  boolean booleanAt(int index) {
    return bytes[starts[index]] != 0;
  }

  int intAt(int index) {
    return (int) INTS.get(bytes, starts[index]);
  }

  long longAt(int index) {
    return (long) LONGS.get(bytes, starts[index]);
  }

  /** A view of the value without its first {@code skipped} bytes. */
  Binary binaryAt(int index, int skipped) {
    return Binary.fromReusedByteArray(bytes, starts[index] + skipped, length(index) - skipped);
  }

  /** The content of a page, valid until the next change. */
  BytesInput encode(ColumnDescriptor column) {
    if (column.getPrimitiveType().getPrimitiveTypeName() != PrimitiveTypeName.BOOLEAN) {
      return BytesInput.from(bytes, 0, byteCount());
    }
    byte[] bits = new byte[(size + Byte.SIZE - 1) / Byte.SIZE];
    for (int i = 0; i < size; i++) {
      bits[i / Byte.SIZE] |= (byte) (bytes[i] << (i % Byte.SIZE));
    }
    return BytesInput.from(bits);
  }
}
