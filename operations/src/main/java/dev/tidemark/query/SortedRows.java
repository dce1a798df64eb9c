package dev.tidemark.query;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.tidemark.common.SpillSort;
import dev.tidemark.table.scan.LiveRows;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.relocated.com.google.common.collect.Iterators;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Rows in key order, each an array of values in {@link RowJson}'s spelling. */
public final class SortedRows implements Iterable<JsonNode>, AutoCloseable {
  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder()
                      .maxStringLength(Integer.MAX_VALUE)
                      .maxNameLength(Integer.MAX_VALUE)
                      .build())
              .build());

  private final List<Types.NestedField> columns;
  private final long limit;
  private final SpillSort sort;
  private long matched;

  SortedRows(List<Types.NestedField> columns, long limit) {
    this.columns = columns;
    this.limit = limit;
    this.sort = new SpillSort(SpillSort.defaultBudgetBytes(), limit);
  }

  /** Reads the given columns of the first {@code limit} rows that pass the filter. */
  public static SortedRows read(
      Table table,
      @Nullable Snapshot snapshot,
      List<Types.NestedField> columns,
      Expression filter,
      long limit) {
    return read(
        table, snapshot, columns, UserColumns.key(UserColumns.at(table, snapshot)), filter, limit);
  }

  static SortedRows read(
      Table table,
      @Nullable Snapshot snapshot,
      List<Types.NestedField> columns,
      List<Types.NestedField> key,
      Expression filter,
      long limit) {
    Schema schema = UserColumns.at(table, snapshot);
    return new SortedRows(columns, limit)
        .filledBy(
            rows ->
                LiveRows.forEach(
                    table, snapshot, schema, filter, row -> rows.add(SortKey.of(key, row), row)));
  }

  /** Returns itself, or is closed if {@code reading} fails. */
  SortedRows filledBy(Consumer<SortedRows> reading) {
    try {
      reading.accept(this);
      return this;
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Rows with equal keys keep the order in which they were added. */
  void add(byte[] sortKey, Record row) {
    ArrayNode values = JSON.createArrayNode();
    columns.forEach(c -> values.add(RowJson.value(c.type(), row.getField(c.name()))));
    sort.add(sortKey, Failable.get(() -> JSON.writeValueAsBytes(values)));
    matched++;
  }

  public List<Types.NestedField> columns() {
    return columns;
  }

  /** The rows that passed the filter, whatever the limit. */
  public long matched() {
    return matched;
  }

  public long size() {
    return Math.min(matched, limit);
  }

  @Override
  public Iterator<JsonNode> iterator() {
    return Iterators.transform(
        sort.iterator(), entry -> Failable.get(() -> JSON.readTree(entry.value())));
  }

  @Override
  public void close() {
    sort.close();
  }
}
