package dev.tidemark.dialect.mysql;

import java.math.BigInteger;
import java.util.stream.IntStream;

/** Reads the decimals of one size, which MySQL stores in groups of up to nine digits. */
final class PackedDecimal {
  /** So many digits always fit a long. */
  static final int LONG_DIGITS = 18;

  private static final int GROUP = 9;
  private static final int[] BYTES = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

  /** The number of digits in each group. */
  private final int[] groups;

  private final int size;

  PackedDecimal(int precision, int scale) {
    int whole = precision - scale;
    IntStream.Builder digits = IntStream.builder().add(whole % GROUP);
    IntStream.range(0, whole / GROUP + scale / GROUP).forEach(full -> digits.add(GROUP));
    groups = digits.add(scale % GROUP).build().filter(count -> count > 0).toArray();
    size = IntStream.of(groups).map(count -> BYTES[count]).sum();
  }

  int size() {
    return size;
  }

  /** The digits without the point, if there are at most {@link #LONG_DIGITS}. */
  long toLong(byte[] bytes, int from) {
    long value = 0;
    int at = from;
    for (int digits : groups) {
      value = value * MySqlTimes.tenTo(digits) + group(bytes, from, at, digits);
      at += BYTES[digits];
    }
    return value;
  }

  BigInteger toBigInteger(byte[] bytes, int from) {
    BigInteger value = BigInteger.ZERO;
    int at = from;
    for (int digits : groups) {
      value =
          value
              .multiply(BigInteger.valueOf(MySqlTimes.tenTo(digits)))
              .add(BigInteger.valueOf(group(bytes, from, at, digits)));
      at += BYTES[digits];
    }
    return value;
  }

  /** The very first bit is turned over, and so is every bit of a negative number. */
  private static long group(byte[] bytes, int from, int at, int digits) {
    int bits = 8 * BYTES[digits];
    long stored = BinlogBytes.big(bytes, at, BYTES[digits]) ^ (at == from ? 1L << (bits - 1) : 0);
    return bytes[from] < 0 ? stored : -(stored ^ ((1L << bits) - 1));
  }
}
