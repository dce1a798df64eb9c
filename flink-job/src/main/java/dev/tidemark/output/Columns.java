package dev.tidemark.output;

import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Tells a table's own columns from Tidemark's bookkeeping, and finds its key. */
public final class Columns {
  private Columns() {}

  public static boolean isBookkeeping(Types.NestedField column) {
    return column.name().startsWith("_cdc");
  }

  /** The columns that came from the source, in the table's order. */
  public static List<Types.NestedField> ofSource(Schema schema) {
    return schema.columns().stream().filter(column -> !isBookkeeping(column)).toList();
  }

  /** The identifier fields, in the table's order. */
  public static List<Types.NestedField> key(Schema schema) {
    return schema.columns().stream()
        .filter(column -> schema.identifierFieldIds().contains(column.fieldId()))
        .toList();
  }

  /** Today's schema for the current snapshot, and for an older one the schema of its day. */
  public static Schema at(Table table, @Nullable Snapshot snapshot) {
    if (snapshot == null || snapshot.equals(table.currentSnapshot())) {
      return table.schema();
    }
    return table.schemas().getOrDefault(snapshot.schemaId(), table.schema());
  }
}
