package dev.tidemark.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Bytes that sort as a key's values do, and that are equal only for equal keys. */
public final class SortKey {
  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

  public static byte[] of(List<Types.NestedField> key, Record row) {
    SortKey sortKey = new SortKey();
    key.forEach(column -> sortKey.add(column.type(), row.getField(column.name())));
    return sortKey.toBytes();
  }

  /** Appends a value of Iceberg's generic data model. A decimal must have its column's scale. */
  public SortKey add(Type type, @Nullable Object value) {
    bytes.write(value == null ? 0 : 1);
    if (value == null) {
      return this;
    }
    switch (type.typeId()) {
      case INTEGER, LONG -> addLong(((Number) value).longValue());
      case FLOAT, DOUBLE -> {
        long bits = Double.doubleToLongBits(((Number) value).doubleValue());
        addLong(bits < 0 ? bits ^ Long.MAX_VALUE : bits);
      }
      case DECIMAL -> {
        BigInteger unscaled = ((BigDecimal) value).unscaledValue();
        addLong(unscaled.shiftRight(Long.SIZE).longValue());
        addLong(unscaled.longValue() ^ Long.MIN_VALUE);
      }
      case DATE -> addLong(((LocalDate) value).toEpochDay());
      case TIMESTAMP -> {
        OffsetDateTime time =
            value instanceof LocalDateTime local
                ? local.atOffset(ZoneOffset.UTC)
                : (OffsetDateTime) value;
        addLong(time.toEpochSecond());
        addLong(time.getNano());
      }
      default -> addText(RowJson.text(RowJson.value(type, value)));
    }
    return this;
  }

  public byte[] toBytes() {
    return bytes.toByteArray();
  }

  private void addLong(long value) {
    long unsigned = value ^ Long.MIN_VALUE;
    for (int shift = Long.SIZE - Byte.SIZE; shift >= 0; shift -= Byte.SIZE) {
      bytes.write((int) (unsigned >>> shift));
    }
  }

  private void addText(String text) {
    // UTF-8 never holds 0xff, so adding one leaves zero free to end the text.
    for (byte b : text.getBytes(UTF_8)) {
      bytes.write(b + 1);
    }
    bytes.write(0);
  }
}
