package dev.tidemark.table;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.ColumnForms;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.OfCompanion;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * The table that holds every version of another's rows. It has that table's columns under the same
 * field ids, so a row's cells fit both. A source may have a table of such a name too, so only the
 * properties say that a table is a history.
 */
public final class HistoryTable {
  public static final int FORMAT = 1;

  /** The ids are beyond any that the source's columns reach. */
  public static final NestedField OP =
      NestedField.optional(100_000_001, "_cdc_op", Types.StringType.get(), "c, r, u or d");

  public static final NestedField VALID_FROM =
      NestedField.optional(100_000_002, "_cdc_valid_from", Types.TimestampType.withZone());
  public static final NestedField ORDER =
      NestedField.optional(
          100_000_003, "_cdc_order", Types.StringType.get(), "sorts the versions of one key");

  /** It is worked out when reading, and never stored. */
  public static final NestedField VALID_TO =
      NestedField.optional(100_000_004, "_cdc_valid_to", Types.TimestampType.withZone());

  private HistoryTable() {}

  public static String name(String table) {
    return table + "__history";
  }

  public static boolean isOne(@Nullable Table table) {
    return Mirror.of(table).has(OfCompanion.HISTORY_OF);
  }

  /** The history of the table of this name, or null if it has none. */
  public static @Nullable Table find(TableOpener lake, String table) {
    Table history = lake.find(name(table));
    if (Mirror.of(history).get(OfCompanion.HISTORY_FORMAT) > FORMAT) {
      throw TidemarkException.refused(
          name(table) + " was written by a newer Tidemark. Upgrade this one.");
    }
    return isOne(history) ? history : null;
  }

  public static Schema schemaOf(Schema table) {
    for (NestedField own : List.of(OP, VALID_FROM, ORDER, VALID_TO)) {
      if (table.asStruct().caseInsensitiveField(own.name()) != null) {
        throw TidemarkException.refused(
                "A history needs the column name " + own.name() + ", which the source has too.")
            .mendedBy(List.of("--rename-column", own.name() + "=source" + own.name()));
      }
    }
    return new Schema(
        Stream.concat(
                table.columns().stream().map(NestedField::asOptional),
                Stream.of(OP, VALID_FROM, ORDER))
            .toList());
  }

  /** Whether the history has that table's present columns. */
  public static boolean follows(Table history, Schema table) {
    return history.schema().sameSchema(ColumnForms.read(schemaOf(table), Mirror.NONE));
  }

  /** The columns that come from the source, and the row id of an append-only table. */
  public static List<NestedField> valuesOf(Schema schema) {
    return schema.columns().stream()
        .filter(
            column ->
                column.fieldId() < OP.fieldId() && !column.name().equals(Companions.VERSION_COLUMN))
        .toList();
  }

  public static List<NestedField> keyOf(Table history) {
    return Mirror.of(history).get(OfCompanion.HISTORY_KEY).stream()
        .map(history.schema()::findField)
        .toList();
  }
}
