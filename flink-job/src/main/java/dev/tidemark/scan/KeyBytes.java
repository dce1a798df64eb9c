package dev.tidemark.scan;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/** A reusable buffer in which two keys of one schema have equal bytes exactly if they are equal. */
final class KeyBytes {
  private byte[] bytes = new byte[64];
  private int length;

  void set(StructLike key) {
    length = 0;
    putFields(key);
  }

  byte[] bytes() {
    return bytes;
  }

  int length() {
    return length;
  }

  int hash() {
    long hash = 0;
    for (int i = 0; i < length; i++) {
      hash = (hash + bytes[i] + 1) * 0x9E3779B97F4A7C15L;
    }
    hash = (hash ^ (hash >>> 29)) * 0xBF58476D1CE4E5B9L;
    return (int) (hash >>> 32);
  }

  private void putFields(StructLike struct) {
    for (int i = 0; i < struct.size(); i++) {
      put(struct.get(i, Object.class));
    }
  }

  private void put(@Nullable Object value) {
    putNumber(value == null ? 0 : 1);
    if (value instanceof String text) {
      putBytes(text.getBytes(StandardCharsets.UTF_8));
    } else if (value instanceof Integer || value instanceof Long) {
      putNumber(((Number) value).longValue());
    } else if (value instanceof Float || value instanceof Double) {
      putNumber(Double.doubleToLongBits(((Number) value).doubleValue()));
    } else if (value instanceof BigDecimal decimal) {
      putBytes(decimal.unscaledValue().toByteArray());
    } else if (value instanceof byte[] array) {
      putBytes(array);
    } else if (value instanceof ByteBuffer buffer) {
      byte[] array = new byte[buffer.remaining()];
      buffer.duplicate().get(array);
      putBytes(array);
    } else if (value instanceof StructLike struct) {
      putFields(struct);
    } else if (value != null) {
      // Booleans, UUIDs, dates and times. Readers give every instant in UTC.
      putBytes(value.toString().getBytes(StandardCharsets.UTF_8));
    }
  }

  private void putBytes(byte[] value) {
    putNumber(value.length);
    reserve(value.length);
    System.arraycopy(value, 0, bytes, length, value.length);
    length += value.length;
  }

  private void putNumber(long value) {
    reserve(10);
    long rest = value;
    while ((rest & ~0x7FL) != 0) {
      bytes[length++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    bytes[length++] = (byte) rest;
  }

  private void reserve(int more) {
    if (length + more > bytes.length) {
      bytes = Arrays.copyOf(bytes, 2 * (length + more));
    }
  }
}
