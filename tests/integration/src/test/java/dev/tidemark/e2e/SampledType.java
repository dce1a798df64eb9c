package dev.tidemark.e2e;

import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * A type of a database, and how to make and check its values.
 *
 * @param stored the Iceberg type of its column, without the ids of fields
 * @param answer SQL for a value as {@code RowJson} spells it; {@code ?} stands for the column
 * @param edges SQL for the values that every table gets
 * @param random makes SQL for further ones
 */
record SampledType(
    String declared,
    String stored,
    String answer,
    List<String> edges,
    Function<Random, String> random) {
  private static final List<String> PIECES =
      List.of(
          "a", "Z", "7", " ", "\"", "'", "\\", ",", "{", "}", "(", ")", "=>", "\n", "\t", "\r",
          "\1", "NULL", "\\N", "é", "ß", "İ", "日本", "🦊", "\uFFFD", "\uFEFF", "%", "?");

  /** The first rows get the edges, and one in eight of the others is null. */
  String value(int row, Random dice) {
    return row < edges.size() ? edges.get(row) : dice.nextInt(8) == 0 ? "NULL" : random.apply(dice);
  }

  static <T> T oneOf(Random dice, List<T> choices) {
    return choices.get(dice.nextInt(choices.size()));
  }

  /** At most {@code length} characters. */
  static String text(Random dice, int length) {
    return Stream.generate(() -> oneOf(dice, PIECES))
        .limit(dice.nextInt(length / 4 + 1))
        .collect(Collectors.joining());
  }

  /** Small numbers come as often as large ones. */
  static long whole(Random dice, int bits) {
    return dice.nextLong() >> (Long.SIZE - 1 - dice.nextInt(bits));
  }

  static String digits(Random dice, int count, int radix) {
    return dice.ints(count, 0, radix).mapToObj(Integer::toString).collect(Collectors.joining());
  }

  static String decimal(Random dice, int precision, int scale) {
    return (dice.nextBoolean() ? "-0" : "0")
        + digits(dice, dice.nextInt(precision - scale + 1), 10)
        + (scale == 0 ? "" : "." + digits(dice, scale, 10));
  }

  static String real(Random dice) {
    double any = Double.longBitsToDouble(dice.nextLong());
    return Double.toString(
        dice.nextBoolean() && Double.isFinite(any) ? any : whole(dice, 30) / 100.0);
  }

  static String single(Random dice) {
    float any = Float.intBitsToFloat(dice.nextInt());
    return Float.toString(dice.nextBoolean() && Float.isFinite(any) ? any : whole(dice, 20) / 100f);
  }

  static String hex(Random dice, int mostBytes) {
    byte[] bytes = new byte[dice.nextInt(mostBytes + 1)];
    dice.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  static String day(Random dice, int firstYear, int lastYear) {
    return padded(dice.nextInt(firstYear, lastYear + 1), 4)
        + "-"
        + padded(dice.nextInt(1, 13), 2)
        + "-"
        + padded(dice.nextInt(1, 29), 2);
  }

  static String clock(Random dice, int hours) {
    return padded(dice.nextInt(hours), 2)
        + ":"
        + padded(dice.nextInt(60), 2)
        + ":"
        + padded(dice.nextInt(60), 2)
        + "."
        + digits(dice, dice.nextInt(1, 7), 10);
  }

  private static String padded(int number, int length) {
    return StringUtils.leftPad(Integer.toString(number), length, '0');
  }
}
