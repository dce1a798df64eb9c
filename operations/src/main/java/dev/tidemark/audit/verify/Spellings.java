package dev.tidemark.audit.verify;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.common.Hash;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;

/**
 * Picks, among the right spellings of a value, the one that a column uses. A key has to be spelled
 * as in the table to find its row, and a fix should be spelled as the connector would.
 */
final class Spellings {
  private static final int SAMPLE = 1_000;

  private final Table table;
  private final Schema schema;
  private final List<Types.NestedField> key;

  /** By field id, the sorted hashes of all values of a key column, and of some of any other. */
  private final Map<Integer, long[]> held = new HashMap<>();

  /** By field id, the place of the last spelling that the column was seen to hold. */
  private final Map<Integer, Integer> usual = new HashMap<>();

  /** The ids of the key's columns that were read beyond the sample. */
  private final Set<Integer> whole = new HashSet<>();

  Spellings(Table table, Schema schema, List<Types.NestedField> key) {
    this.table = table;
    this.schema = schema;
    this.key = key;
  }

  JsonNode choose(Types.NestedField column, List<JsonNode> spellings) {
    long[] hashes = hashesOf(column);
    int first = Math.min(usual.getOrDefault(column.fieldId(), 0), spellings.size() - 1);
    for (int i = 0; i < spellings.size(); i++) {
      int place = (first + i) % spellings.size();
      if (Arrays.binarySearch(hashes, Hash.of(spellings.get(place).toString())) >= 0) {
        usual.put(column.fieldId(), place);
        return spellings.get(place);
      }
    }
    return spellings.get(first);
  }

  private long[] hashesOf(Types.NestedField column) {
    if (held.isEmpty()) {
      read(schema, SAMPLE);
    }
    if (requireNonNull(held.get(column.fieldId())).length == SAMPLE
        && key.contains(column)
        && whole.add(column.fieldId())) {
      read(new Schema(column), Long.MAX_VALUE);
    }
    return requireNonNull(held.get(column.fieldId()));
  }

  private void read(Schema wanted, long mostRows) {
    List<Types.NestedField> columns = wanted.columns();
    List<LongStream.Builder> hashes = columns.stream().map(column -> LongStream.builder()).toList();
    try (CloseableIterable<Record> rows =
        LiveRows.read(table, table.currentSnapshot(), wanted, Expressions.alwaysTrue())) {
      Iterator<Record> each = rows.iterator();
      for (long count = 0; count < mostRows && each.hasNext(); count++) {
        Record row = each.next();
        for (int i = 0; i < columns.size(); i++) {
          hashes.get(i).add(Hash.of(RowJson.value(columns.get(i).type(), row.get(i)).toString()));
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    for (int i = 0; i < columns.size(); i++) {
      held.put(columns.get(i).fieldId(), hashes.get(i).build().sorted().toArray());
    }
  }
}
