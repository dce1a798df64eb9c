package dev.tidemark.query;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.SpillSort;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.scan.ChangedRows;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.relocated.com.google.common.collect.Iterators;
import org.apache.iceberg.relocated.com.google.common.collect.PeekingIterator;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * What has become of each key between two snapshots. A key whose values are the same in both has
 * not changed.
 */
public final class RowChanges {
  private static final NestedField CHANGE =
      NestedField.optional(
          HistoryTable.VALID_TO.fieldId() + 1, "_cdc_change", Types.StringType.get());

  private RowChanges() {}

  /**
   * Gives each key's row in the first snapshot and in the second, of which at most one is null. It
   * goes in the order of the keys, and takes those of which either side meets the filter. The
   * records have the columns of {@code schema}.
   */
  public static void forEach(
      Table table,
      @Nullable Snapshot from,
      @Nullable Snapshot to,
      Schema schema,
      Expression filter,
      BiConsumer<@Nullable Record, @Nullable Record> visitor) {
    Predicate<Record> matches = Where.predicate(schema, filter);
    MergedColumns merged = MergedColumns.between(table, from, to, schema);
    List<NestedField> key = UserColumns.key(schema);
    List<NestedField> values =
        Stream.concat(
                HistoryTable.valuesOf(schema).stream(),
                Stream.ofNullable(schema.findField(Companions.VERSION_COLUMN)))
            .toList();
    Schema projection = merged.projection(values);
    CellRecords records = new CellRecords(schema.asStruct());
    try (SpillSort sorted = new SpillSort()) {
      ByteWriter cells = new ByteWriter();
      ChangedRows.forEach(
          table,
          from,
          to,
          projection,
          (row, step) -> {
            merged.writeRow(cells.clear(), values, row);
            sorted.add(
                ArrayUtils.addAll(
                    SortKey.of(key, row), ByteBuffer.allocate(Integer.BYTES).putInt(step).array()),
                cells.toBytes());
          });
      PeekingIterator<SpillSort.Entry> entries = Iterators.peekingIterator(sorted.iterator());
      while (entries.hasNext()) {
        SpillSort.Entry first = entries.next();
        SpillSort.Entry last = first;
        while (entries.hasNext() && keyOf(entries.peek()).equals(keyOf(first))) {
          last = entries.next();
        }
        byte[] before = isAdded(first) ? null : first.value();
        byte[] after = isAdded(last) ? last.value() : null;
        if (!Arrays.equals(valuesOf(before, schema), valuesOf(after, schema))) {
          Record was = before == null ? null : records.read(new ByteReader(before));
          Record is = after == null ? null : records.read(new ByteReader(after));
          if ((was != null && matches.test(was)) || (is != null && matches.test(is))) {
            visitor.accept(was, is);
          }
        }
      }
    }
  }

  private static ByteBuffer keyOf(SpillSort.Entry entry) {
    return ByteBuffer.wrap(entry.key(), 0, entry.key().length - Integer.BYTES);
  }

  private static byte @Nullable [] valuesOf(byte @Nullable [] row, Schema schema) {
    if (row == null) {
      return null;
    }
    Map<Integer, byte[]> cells = Cells.split(new ByteReader(row));
    Optional.ofNullable(schema.findField(Companions.VERSION_COLUMN))
        .ifPresent(version -> cells.remove(version.fieldId()));
    return Cells.join(cells);
  }

  private static boolean isAdded(SpillSort.Entry entry) {
    return (entry.key()[entry.key().length - 1] & 1) == 1;
  }

  /**
   * Rows to print: one for an insert or a delete, and two for an update of which either side meets
   * the filter.
   */
  public static SortedRows read(
      Table table,
      @Nullable Snapshot from,
      @Nullable Snapshot to,
      Schema schema,
      Expression filter,
      long limit) {
    return listing(schema, limit)
        .filledBy(
            rows ->
                forEach(
                    table, from, to, schema, filter, (before, after) -> add(rows, before, after)));
  }

  /** An empty list of changes. */
  public static SortedRows listing(Schema schema, long limit) {
    return new SortedRows(
        Stream.concat(Stream.of(CHANGE), UserColumns.ofSource(schema).stream()).toList(), limit);
  }

  public static void add(SortedRows listing, @Nullable Record before, @Nullable Record after) {
    if (before != null) {
      add(listing, after == null ? "delete" : "update_before", before);
    }
    if (after != null) {
      add(listing, before == null ? "insert" : "update_after", after);
    }
  }

  private static void add(SortedRows listing, String change, Record row) {
    Record shown = GenericRecord.create(Types.StructType.of(listing.columns()));
    for (NestedField column : listing.columns()) {
      shown.setField(column.name(), column.equals(CHANGE) ? change : row.getField(column.name()));
    }
    listing.add(new byte[0], shown);
  }
}
