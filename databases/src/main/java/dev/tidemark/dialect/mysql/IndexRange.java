package dev.tidemark.dialect.mysql;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A chunk of a table: its rows after one key, up to and with another. A boundary has what {@link
 * KeyPart#selected} gives for each part, or nothing if that end is open.
 *
 * @param order the {@link KeyOrder#id} under which the boundaries were found
 */
record IndexRange(String order, List<byte[]> after, List<byte[]> last) {
  static IndexRange parse(String text) {
    String[] fields = text.split(";", -1);
    return new IndexRange(fields[0], boundary(fields[1]), boundary(fields[2]));
  }

  private static List<byte[]> boundary(String text) {
    return Arrays.stream(text.split("x", -1)).skip(1).map(HexFormat.of()::parseHex).toList();
  }

  String text() {
    return order + ";" + text(after) + ";" + text(last);
  }

  private static String text(List<byte[]> boundary) {
    return boundary.stream()
        .map(value -> "x" + HexFormat.of().formatHex(value))
        .collect(Collectors.joining());
  }

  IndexRange from(List<byte[]> key) {
    return new IndexRange(order, key, last);
  }

  IndexRange upTo(List<byte[]> key) {
    return new IndexRange(order, after, key);
  }
}
