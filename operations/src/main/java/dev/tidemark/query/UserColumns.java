package dev.tidemark.query;

import dev.tidemark.common.Nearest;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.Companions;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Tells a table's own columns from Tidemark's bookkeeping, and finds its key. */
public final class UserColumns {
  private UserColumns() {}

  /** The columns that came from the source, in the table's order. */
  public static List<Types.NestedField> ofSource(Schema schema) {
    return schema.columns().stream().filter(column -> !Companions.isBookkeeping(column)).toList();
  }

  /** The identifier fields, in the table's order. */
  public static List<Types.NestedField> key(Schema schema) {
    return schema.columns().stream()
        .filter(column -> schema.identifierFieldIds().contains(column.fieldId()))
        .toList();
  }

  /** The column that a user means, whose name may be typed in another case. */
  public static Types.NestedField named(Schema schema, String name) {
    List<String> names = schema.columns().stream().map(Types.NestedField::name).toList();
    List<String> alike = names.stream().filter(name::equalsIgnoreCase).toList();
    if (!alike.contains(name) && alike.size() != 1) {
      throw TidemarkException.refused(
          "The table has no column " + name + "." + Nearest.hint(name, names));
    }
    return schema.asStruct().field(alike.size() == 1 ? alike.get(0) : name);
  }

  /** Today's schema for the current snapshot, and for an older one the schema of its day. */
  public static Schema at(Table table, @Nullable Snapshot snapshot) {
    if (snapshot == null || snapshot.equals(table.currentSnapshot())) {
      return table.schema();
    }
    return table.schemas().getOrDefault(snapshot.schemaId(), table.schema());
  }
}
