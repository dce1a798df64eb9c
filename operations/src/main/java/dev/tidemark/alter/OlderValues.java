package dev.tidemark.alter;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.OlderValue;
import dev.tidemark.table.TableRules;
import java.time.DateTimeException;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Sets the values that rows from before a column have in it, and keeps them fit for the column. */
final class OlderValues {
  private final Table table;
  private final TableRules rules;
  private final Map<String, @Nullable String> properties;

  /** A null in {@code properties} removes one. */
  OlderValues(Table table, Map<String, @Nullable String> properties) {
    this.table = table;
    this.rules = new TableRules(table.properties());
    this.properties = properties;
  }

  /** Without {@code text}, the value is the one that the pause has offered. */
  void fill(AlteredColumn column, @Nullable String text) {
    int id = column.field.fieldId();
    String offered = table.properties().get(OlderValue.OFFERED + id);
    if (offered == null && !rules.has(TableRules.OLDER_VALUE + id)) {
      throw TidemarkException.refused(
          "No pause has asked about the older rows of "
              + column.name()
              + ", so it is not known which they are. To give all its nulls a value, use --fill.");
    }
    if (offered == null) {
      return;
    }
    OlderValue older = OlderValue.read(offered);
    column.older = text == null ? older : older.withValue(column.field.type(), parse(column, text));
    properties.put(OlderValue.OFFERED + id, null);
    properties.put(TableRules.OLDER_VALUE + id, column.older.encode());
  }

  private Object parse(AlteredColumn column, String text) {
    try {
      return rules.isHashed(column.name())
          ? new ColumnHash(rules).of(text)
          : Conversion.parse(text, ColumnType.of(column.field));
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
      throw TidemarkException.refused(
          "--fill-older gives %s the value '%s', which is no %s."
              .formatted(column.name(), text, column.field.type()));
    }
  }

  /** Has each rule follow its column's values into another field, or go with them. */
  void follow(List<AlteredColumn> columns) {
    OlderValue.of(rules)
        .forEach(
            (id, older) -> {
              if (columns.stream().anyMatch(column -> column.field.fieldId() == id)) {
                return;
              }
              properties.put(TableRules.OLDER_VALUE + id, null);
              NestedField former = table.schema().findField(id);
              columns.stream()
                  .filter(column -> column.sources.contains(former))
                  .forEach(
                      column ->
                          properties.put(
                              TableRules.OLDER_VALUE + column.field.fieldId(),
                              converted(older, former, column).encode()));
            });
  }

  private OlderValue converted(OlderValue older, NestedField former, AlteredColumn column) {
    Record row = GenericRecord.create(table.schema());
    row.setField(former.name(), older.value(former.type()));
    boolean hashed = ColumnType.of(column.field).form() == ColumnType.Form.HASHED;
    try {
      return older.withValue(
          column.field.type(), column.valueIn(row, hashed ? new ColumnHash(rules) : null));
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException misfit) {
      return older.withValue(column.field.type(), null);
    }
  }
}
