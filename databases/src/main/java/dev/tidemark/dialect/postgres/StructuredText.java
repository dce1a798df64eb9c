package dev.tidemark.dialect.postgres;

import dev.tidemark.common.Json;
import dev.tidemark.event.TypedTape;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.HStoreConverter;

/** Reads bytes, bits, geometries and maps, and writes them as Debezium does. */
final class StructuredText {
  private static final int WKB_POINT = 1;
  private static final int WKB_POINT_BYTES = 21;
  private static final int WKB_HAS_SRID = 0x20000000;

  private StructuredText() {}

  /** Such as {@code \x00ff}. */
  static void writeBytes(byte[] text, int from, int to, TypedTape tape) {
    byte[] bytes = new byte[(to - from) / 2 - 1];
    for (int i = 0, at = from + 2; at < to; i++, at += 2) {
      bytes[i] =
          (byte) (HexFormat.fromHexDigit(text[at]) << 4 | HexFormat.fromHexDigit(text[at + 1]));
    }
    writeAll(bytes, tape);
  }

  /** The lowest byte comes first, and the highest are left out while they are zero. */
  static void writeBits(byte[] text, int from, int to, TypedTape tape) {
    BitSet bits = new BitSet(to - from);
    for (int at = from; at < to; at++) {
      bits.set(to - 1 - at, text[at] == '1');
    }
    writeAll(bits.toByteArray(), tape);
  }

  /** Such as {@code (1.5,2)}. */
  static void writePoint(String text, TypedTape tape) {
    double x = Double.parseDouble(StringUtils.substringBetween(text, "(", ","));
    double y = Double.parseDouble(StringUtils.substringBetween(text, ",", ")"));
    ByteBuffer wkb = ByteBuffer.allocate(WKB_POINT_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    wkb.put((byte) 1).putInt(WKB_POINT).putDouble(x).putDouble(y);
    int object = tape.beginObject();
    tape.name("x").writeDouble(x);
    tape.name("y").writeDouble(y);
    writeAll(wkb.array(), tape.name("wkb"));
    tape.name("srid").writeNull();
    tape.close(object);
  }

  /** PostGIS writes its extended WKB in hex digits. */
  static void writeGeometry(String text, TypedTape tape) {
    byte[] wkb = HexFormat.of().parseHex(text);
    TextConverter.require(wkb.length >= 1 + 2 * Integer.BYTES);
    ByteBuffer header = ByteBuffer.wrap(wkb);
    header.order(header.get() == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
    int object = tape.beginObject();
    writeAll(wkb, tape.name("wkb"));
    if ((header.getInt() & WKB_HAS_SRID) == 0) {
      tape.name("srid").writeNull();
    } else {
      tape.name("srid").writeLong(header.getInt());
    }
    tape.close(object);
  }

  static void writeHstore(String text, TypedTape tape) {
    int object = tape.beginObject();
    HStoreConverter.fromString(text).forEach((key, value) -> writeText(value, tape.name(key)));
    tape.close(object);
  }

  static void writeHstoreAsJson(String text, TypedTape tape) {
    tape.writeString(Json.write(HStoreConverter.fromString(text)));
  }

  /** Such as {@code {1:0.5,3:2}/5}. */
  static void writeSparseVector(String text, TypedTape tape) {
    String[] parts = StringUtils.split(text, "{:,}/");
    // Stored hashes have the entries in the order of such a map.
    Map<Integer, Double> entries = new HashMap<>(parts.length / 2);
    for (int i = 0; i + 1 < parts.length; i += 2) {
      entries.put(Integer.valueOf(parts[i]), Double.valueOf(parts[i + 1]));
    }
    int object = tape.beginObject();
    tape.name("dimensions").writeLong(Integer.parseInt(parts[parts.length - 1]));
    int pairs = tape.name("vector").beginArray();
    entries.forEach(
        (index, value) -> {
          int pair = tape.beginArray();
          tape.writeLong(index);
          tape.writeDouble(value);
          tape.close(pair);
        });
    tape.close(pairs);
    tape.close(object);
  }

  static void writeAll(byte[] bytes, TypedTape tape) {
    tape.writeBytes(bytes, 0, bytes.length);
  }

  private static void writeText(@Nullable String text, TypedTape tape) {
    if (text == null) {
      tape.writeNull();
    } else {
      tape.writeString(text);
    }
  }
}
