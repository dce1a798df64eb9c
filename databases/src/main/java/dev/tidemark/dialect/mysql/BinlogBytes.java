package dev.tidemark.dialect.mysql;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;

/** The ways in which the binary log writes numbers and blocks. */
final class BinlogBytes {
  private static final int NO_ZLIB_HEADER = 8;

  private BinlogBytes() {}

  static ByteBuffer view(byte[] bytes, int from, int to) {
    return ByteBuffer.wrap(bytes, from, to - from).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** The bytes that a {@link #view} counts its positions in. */
  @SuppressWarnings("ByteBufferBackingArray")
  static byte[] under(ByteBuffer view) {
    return view.array();
  }

  /** An unsigned number with its lowest byte first. */
  static long little(byte[] bytes, int at, int size) {
    long value = 0;
    for (int i = size - 1; i >= 0; i--) {
      value = value << 8 | (bytes[at + i] & 0xff);
    }
    return value;
  }

  static long little(ByteBuffer in, int size) {
    return little(under(in), skip(in, size), size);
  }

  /** An unsigned number with its highest byte first. */
  static long big(byte[] bytes, int at, int size) {
    long value = 0;
    for (int i = 0; i < size; i++) {
      value = value << 8 | (bytes[at + i] & 0xff);
    }
    return value;
  }

  static long signed(long value, int size) {
    int unused = Long.SIZE - 8 * size;
    return value << unused >> unused;
  }

  /** A number whose first byte says how long it is. */
  static long packed(ByteBuffer in) {
    int first = in.get() & 0xff;
    return first < 252 ? first : little(in, first == 252 ? 2 : first == 253 ? 3 : 8);
  }

  /** Returns where the skipped bytes begin. */
  static int skip(ByteBuffer in, int size) {
    int at = in.position();
    in.position(at + size);
    return at;
  }

  /** The bytes that follow their {@link #packed} length. */
  static byte[] block(ByteBuffer in) {
    byte[] block = new byte[Math.toIntExact(packed(in))];
    in.get(block);
    return block;
  }

  static boolean isSet(byte[] bytes, int bitmap, int bit) {
    return (bytes[bitmap + (bit >> 3)] >> (bit & 7) & 1) != 0;
  }

  /** What MariaDB has compressed, in an event or in a column. */
  static byte[] inflated(byte[] bytes, int from, int to) {
    int start = from + 1 + (bytes[from] & 7);
    Inflater inflater = new Inflater((bytes[from] & NO_ZLIB_HEADER) != 0);
    try {
      return new InflaterInputStream(new ByteArrayInputStream(bytes, start, to - start), inflater)
          .readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      inflater.end();
    }
  }
}
