package dev.tidemark.query;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Reads an older snapshot's rows in a later schema. Iceberg does that by field ids, which is not
 * enough once a rename has made one column of two: older files hold its values under either id.
 */
final class MergedColumns {
  /** A column that is gone, and the id of the one that has its values now. */
  private record Merged(NestedField former, int heir) {}

  private final Table table;
  private final Mirror mirror;
  private final List<Merged> merged = new ArrayList<>();

  private MergedColumns(Table table) {
    this.table = table;
    this.mirror = Mirror.of(table);
  }

  /** Refuses snapshots whose rows cannot be compared in {@code schema}, which is {@code to}'s. */
  static MergedColumns between(
      Table table, @Nullable Snapshot from, @Nullable Snapshot to, Schema schema) {
    MergedColumns columns = new MergedColumns(table);
    if (from == null) {
      return columns;
    }
    Schema start = UserColumns.at(table, from);
    boolean backward =
        to != null
            && !to.equals(table.currentSnapshot())
            && from.sequenceNumber() > to.sequenceNumber();
    if (backward) {
      columns.follow(schema, start);
      // Nothing says to which of the two columns a merged value belonged.
      require(columns.merged.isEmpty());
    } else {
      columns.follow(start, schema);
    }
    return columns;
  }

  private void follow(Schema before, Schema after) {
    require(
        before.identifierFieldIds().isEmpty()
            || before.identifierFieldIds().equals(after.identifierFieldIds()));
    for (NestedField column : before.columns()) {
      if (after.findField(column.fieldId()) != null
          || ColumnType.of(column).form() == Form.UNTYPED) {
        continue;
      }
      NestedField heir = heirOf(column.fieldId(), after);
      if (heir == null) {
        // A column that was dropped and then added again by alter is as good as retyped.
        String name = presentName(column);
        require(
            after.asStruct().field(name) == null
                || !(mirror.has(Chosen.RETYPED.of(name)) || mirror.isHashed(name)));
      } else {
        require(isHashed(column) == isHashed(heir));
        merged.add(new Merged(column, heir.fieldId()));
      }
    }
    merged.sort(Comparator.comparingInt((Merged each) -> each.former().fieldId()).reversed());
  }

  /** Follows a column through the table's schemas. Null if it was dropped. */
  private @Nullable NestedField heirOf(int id, Schema target) {
    Comparator<Schema> age = Comparator.comparingInt(Schema::schemaId);
    Schema last =
        table.schemas().values().stream()
            .filter(schema -> schema.findField(id) != null)
            .max(age)
            .orElseThrow();
    Schema next =
        table.schemas().values().stream()
            .filter(schema -> schema.schemaId() > last.schemaId())
            .min(age)
            .orElse(target);
    String name = presentName(last.findField(id));
    for (NestedField heir : next.columns()) {
      NestedField was = last.findField(heir.fieldId());
      if (presentName(heir).equalsIgnoreCase(name)
          && (was == null || !was.name().equals(heir.name()))) {
        // A column with another type has a new id, and the older files lack its values.
        require(was != null);
        NestedField kept = target.findField(heir.fieldId());
        return kept != null ? kept : heirOf(heir.fieldId(), target);
      }
    }
    return null;
  }

  private String presentName(NestedField column) {
    return mirror.columnOf(column.name(), List.of());
  }

  private static boolean isHashed(NestedField column) {
    return ColumnType.of(column).form() == Form.HASHED;
  }

  private static void require(boolean comparable) {
    if (!comparable) {
      throw TidemarkException.refused(
          "Between these snapshots, alter has changed the key, or has retyped, hashed or merged a"
              + " column, so their rows cannot be compared. Choose a snapshot from after that.");
    }
  }

  /** These columns, and then the former ones. */
  Schema projection(List<NestedField> columns) {
    return new Schema(
        Stream.concat(
                columns.stream(),
                merged.stream()
                    .map(Merged::former)
                    .map(
                        former ->
                            NestedField.optional(
                                former.fieldId(),
                                "_cdc_former_" + former.fieldId(),
                                former.type())))
            .toList());
  }

  /** Writes a row of the {@link #projection} as the cells of {@code columns}. */
  void writeRow(ByteWriter out, List<NestedField> columns, Record row) {
    for (int i = 0; i < columns.size(); i++) {
      NestedField source = columns.get(i);
      Object value = row.get(i);
      out.writeUnsigned(source.fieldId());
      for (int j = 0; j < merged.size(); j++) {
        if (merged.get(j).heir() == source.fieldId() && row.get(columns.size() + j) != null) {
          source = merged.get(j).former();
          value = row.get(columns.size() + j);
          break;
        }
      }
      RecordCells.write(out, source.type(), value);
    }
  }
}
