package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.common.Hash;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Picks, among the right spellings of a value, the one that a column uses. A key has to be spelled
 * as in the table to find its row, and a fix should be spelled as the connector would.
 */
final class Spelling {
  private static final int SAMPLE = 10_000;

  private final Table table;
  private final Types.NestedField column;
  private final boolean inKey;

  /** The sorted hashes of the column's values, once they are needed. */
  private long @Nullable [] held;

  /** The place of the last spelling that the column was seen to hold. */
  private int usual;

  Spelling(Table table, Types.NestedField column, boolean inKey) {
    this.table = table;
    this.column = column;
    this.inKey = inKey;
  }

  JsonNode among(List<JsonNode> spellings) {
    int first = Math.min(usual, spellings.size() - 1);
    for (int i = 0; i < spellings.size(); i++) {
      int place = (first + i) % spellings.size();
      if (holds(spellings.get(place))) {
        usual = place;
        return spellings.get(place);
      }
    }
    return spellings.get(first);
  }

  private boolean holds(JsonNode value) {
    held = held == null ? read() : held;
    return Arrays.binarySearch(held, Hash.of(value.toString())) >= 0;
  }

  private long[] read() {
    try (CloseableIterable<Record> rows =
        LiveRows.read(
            table, table.currentSnapshot(), new Schema(column), Expressions.alwaysTrue())) {
      return StreamSupport.stream(rows.spliterator(), false)
          .limit(inKey ? Long.MAX_VALUE : SAMPLE)
          .mapToLong(
              row -> Hash.of(RowJson.value(column.type(), row.getField(column.name())).toString()))
          .sorted()
          .toArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
