package dev.tidemark.query;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.table.scan.LiveRows;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.mutable.MutableLong;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A fingerprint of a table's rows. The order of rows and columns, bookkeeping and columns that hold
 * only nulls do not change it. Row hashes are added, so a row that is there twice counts twice.
 */
public record RowDigest(long rows, String digest) {
  public static RowDigest of(Table table) {
    return of(table, table.currentSnapshot());
  }

  /** A null snapshot is an empty table. */
  public static RowDigest of(Table table, @Nullable Snapshot snapshot) {
    List<Types.NestedField> columns =
        UserColumns.ofSource(UserColumns.at(table, snapshot)).stream()
            .sorted(Comparator.comparing(Types.NestedField::name))
            .toList();
    long[] names = columns.stream().mapToLong(column -> Hash.of(column.name())).toArray();
    ByteWriter cells = new ByteWriter();
    MessageDigest hash = DigestUtils.getSha256Digest();
    MutableLong rows = new MutableLong();
    MutableLong high = new MutableLong();
    MutableLong low = new MutableLong();
    LiveRows.forEach(
        table,
        snapshot,
        new Schema(columns),
        (file, position, row) -> {
          cells.clear();
          for (int i = 0; i < names.length; i++) {
            Object value = row.get(i);
            if (value != null) {
              cells.writeFixed(names[i]);
              write(cells, columns.get(i).type(), value);
            }
          }
          hash.update(cells.array(), 0, cells.size());
          ByteBuffer sum = ByteBuffer.wrap(hash.digest());
          high.add(sum.getLong());
          low.add(sum.getLong());
          rows.increment();
        });
    HexFormat hex = HexFormat.of();
    return new RowDigest(
        rows.longValue(), hex.toHexDigits(high.longValue()) + hex.toHexDigits(low.longValue()));
  }

  private static void write(ByteWriter cells, Type type, Object value) {
    switch (type.typeId()) {
      case STRING, INTEGER, LONG, FLOAT, DOUBLE, BOOLEAN, DATE, TIMESTAMP, DECIMAL, BINARY ->
          RecordCells.write(cells, type, value);
      default -> cells.writeText(RowJson.text(RowJson.value(type, value)));
    }
  }
}
