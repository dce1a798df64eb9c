package dev.tidemark.job;

import dev.tidemark.avro.AvroRecords;
import dev.tidemark.common.Doubt;
import dev.tidemark.common.Question;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Unless told otherwise, the converters for Avro write a column's default in place of null. So a
 * default is in doubt until any record has had null in a field that has one.
 */
final class AvroDefaults {
  private final Set<String> columns = new TreeSet<>();
  private boolean keepsNulls;

  /** Takes the properties that a task wants set. Returns whether they raise a new doubt. */
  boolean add(Map<String, String> properties) {
    boolean news = false;
    keepsNulls |= properties.containsKey(AvroRecords.NULL_SEEN);
    for (String property : properties.keySet()) {
      news |=
          property.startsWith(AvroRecords.DEFAULT_SEEN)
              && columns.add(property.substring(AvroRecords.DEFAULT_SEEN.length()));
    }
    return news;
  }

  @Nullable Question question(Lake lake, TableSpec spec) {
    Table table = columns.isEmpty() || keepsNulls ? null : lake.find(spec.name());
    if (table == null) {
      return null;
    }
    TableRules rules = TableRules.of(spec, table.properties());
    boolean settled =
        table.properties().containsKey(AvroRecords.NULL_SEEN)
            || rules.accepts(Doubt.DEFAULTS_FOR_NULLS);
    columns.removeIf(column -> settled || rules.isLeftOut(column));
    return columns.isEmpty()
        ? null
        : Question.open(
            "Avro records have the default of "
                + String.join(", ", columns)
                + ", which their converter may have written in place of null. To prevent that, set"
                + " the converter's ignore.default.for.nullables to true and take a new snapshot."
                + " The remedy takes the values as they are, and verify --jdbc-url then names any"
                + " that are wrong.",
            Doubt.DEFAULTS_FOR_NULLS.accept());
  }
}
