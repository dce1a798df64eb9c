package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;

/** The table's side of a comparison. */
final class TableRows {
  private TableRows() {}

  /** Gives the rows of the current snapshot, in the shape's columns, and notes what was read. */
  static void read(
      Table table, ComparedColumns shape, Findings findings, Consumer<ObjectNode> rows) {
    Types.StructType type = shape.schema().asStruct();
    Snapshot snapshot = table.currentSnapshot();
    findings.snapshot = snapshot == null ? null : snapshot.snapshotId();
    findings.tableRows = 0;
    LiveRows.forEach(
        table,
        snapshot,
        shape.schema(),
        (file, position, row) -> {
          rows.accept(RowJson.of(type, row));
          findings.tableRows++;
        });
  }

  /**
   * The columns that the connector masks: by their schema, or because they hold nothing but
   * asterisks.
   */
  static Set<String> masked(Table table) {
    List<Types.NestedField> texts =
        table.schema().columns().stream()
            .filter(column -> column.type().equals(Types.StringType.get()))
            .toList();
    Set<String> open = new HashSet<>();
    Set<String> masked = new HashSet<>();
    try (CloseableIterable<Record> rows =
        LiveRows.read(
            table,
            texts.isEmpty() ? null : table.currentSnapshot(),
            new Schema(texts),
            Expressions.alwaysTrue())) {
      for (Iterator<Record> each = rows.iterator();
          open.size() < texts.size() && each.hasNext(); ) {
        Record row = each.next();
        for (Types.NestedField column : texts) {
          Object value = row.getField(column.name());
          if (value != null) {
            (value.toString().matches("\\*+") ? masked : open).add(column.name());
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    masked.removeAll(open);
    texts.stream()
        .filter(column -> ColumnType.of(column).form() == Form.MASKED)
        .forEach(column -> masked.add(column.name()));
    return masked;
  }
}
