package dev.tidemark.dialect.mysql;

import dev.tidemark.common.Json;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;

/** A place in the binary log. As a position, it is the file's number and then the offset. */
record BinlogOffset(String file, long offset) {
  static final long FIRST_EVENT = 4;

  private static final int OFFSET_BITS = 40;

  /** Earlier releases stored more in it, which is not needed. */
  static BinlogOffset parse(String json) {
    Map<?, ?> stored = Json.read(json, Map.class);
    return new BinlogOffset(
        String.valueOf(stored.get("file")), Long.parseLong(String.valueOf(stored.get("pos"))));
  }

  String json() {
    return Json.write(new TreeMap<>(Map.of("file", file, "pos", offset)));
  }

  long position() {
    return Long.parseLong(StringUtils.substringAfterLast(file, '.')) << OFFSET_BITS | offset;
  }

  /** Another place in the same series of files. */
  BinlogOffset at(long position) {
    String series = StringUtils.substringBeforeLast(file, ".");
    return new BinlogOffset(
        String.format(Locale.ROOT, "%s.%06d", series, position >>> OFFSET_BITS),
        position & ((1L << OFFSET_BITS) - 1));
  }
}
