package dev.tidemark.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.scan.LiveRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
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
    Schema schema = new Schema(Columns.ofSource(Columns.at(table, snapshot)));
    List<Types.NestedField> byName =
        schema.columns().stream().sorted(Comparator.comparing(Types.NestedField::name)).toList();
    MessageDigest hash = sha256();
    long rows = 0;
    long high = 0;
    long low = 0;
    try (CloseableIterable<Record> live =
        LiveRows.read(table, snapshot, schema, Expressions.alwaysTrue())) {
      for (Record row : live) {
        for (Types.NestedField column : byName) {
          Object value = row.getField(column.name());
          if (value != null) {
            update(hash, column.name());
            update(hash, RowJson.text(RowJson.value(column.type(), value)));
          }
        }
        ByteBuffer sum = ByteBuffer.wrap(hash.digest());
        high += sum.getLong();
        low += sum.getLong();
        rows++;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new RowDigest(rows, HexFormat.of().toHexDigits(high) + HexFormat.of().toHexDigits(low));
  }

  private static void update(MessageDigest hash, String text) {
    hash.update(text.getBytes(UTF_8));
    // No UTF-8 text holds this byte, so neighbours cannot run together.
    hash.update((byte) 0xff);
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
