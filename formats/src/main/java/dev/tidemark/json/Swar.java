package dev.tidemark.json;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Text read eight bytes at a time, the first byte lowest. */
final class Swar {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private Swar() {}

  /** Bytes beyond the array read as zero, which no JSON text holds. */
  static long at(byte[] text, int at) {
    return at <= text.length - Long.BYTES ? (long) LONGS.get(text, at) : last(text, at);
  }

  private static long last(byte[] text, int at) {
    long word = 0;
    for (int i = text.length - 1; i >= at; i--) {
      word = word << 8 | (text[i] & 0xff);
    }
    return word;
  }

  /** The number that the digits from {@code from} to {@code to} spell. It wraps when too large. */
  static long digits(byte[] text, int from, int to) {
    int head = ((to - from - 1) & 7) + 1;
    long sum = eightDigits(at(text, from) << (8 * (Long.BYTES - head)));
    for (int at = from + head; at < to; at += Long.BYTES) {
      sum = sum * 100_000_000 + eightDigits(at(text, at));
    }
    return sum;
  }

  /** Joins neighbours into pairs, fours and eight. */
  private static long eightDigits(long word) {
    long ones = word & 0x0f0f0f0f0f0f0f0fL;
    long pairs = (ones * 10 + (ones >>> 8)) & 0x00ff00ff00ff00ffL;
    long fours = (pairs * 100 + (pairs >>> 16)) & 0x0000ffff0000ffffL;
    return (fours * 10_000 + (fours >>> 32)) & 0xffffffffL;
  }
}
