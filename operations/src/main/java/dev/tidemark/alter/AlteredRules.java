package dev.tidemark.alter;

import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.OlderValue;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableRules;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what a table remembers about its columns true to an alteration. It changes nothing until it
 * is stored.
 */
final class AlteredRules {
  private final Table table;
  private final TableRules rules;

  /** The table properties to set; null removes one. */
  private final Map<String, @Nullable String> properties = new HashMap<>();

  AlteredRules(Table table) {
    this.table = table;
    this.rules = new TableRules(table.properties());
  }

  void setAll(Map<String, String> more) {
    properties.putAll(more);
  }

  /** {@code rewritten} is whether the rows get other columns or another key in this commit. */
  void store(Table staged, boolean rewritten) {
    UpdateProperties update = staged.updateProperties();
    properties.forEach(
        (name, value) -> {
          if (value == null) {
            update.remove(name);
          } else {
            update.set(name, value);
          }
        });
    if (rewritten) {
      update.set(TableRules.REWRITTEN, Long.toString(Lake.metadata(staged).nextSequenceNumber()));
    }
    update.commit();
  }

  void renamed(String from, String to) {
    for (String prefix :
        List.of(TableRules.EXCLUDED, TableRules.HASHED, TableRules.RETYPED, TableRules.FILLED)) {
      Optional.ofNullable(rules.get(prefix + from))
          .ifPresent(value -> properties.put(prefix + to, value));
    }
    rules
        .named(TableRules.RENAMED)
        .forEach(
            (earlier, now) -> {
              if (now.equalsIgnoreCase(from)) {
                properties.put(TableRules.RENAMED + earlier, to);
              }
            });
    properties.put(TableRules.RENAMED + to, null);
    added(to);
    properties.put(TableRules.RENAMED + from, to);
  }

  void added(String name) {
    properties.put(TableRules.DROPPED + name, null);
  }

  /** Later events are converted to the column's type. */
  void retyped(String name) {
    properties.put(TableRules.RETYPED + name, "true");
  }

  void forgetDeclaredType(String name) {
    properties.put(TableRules.DECLARED + name, null);
  }

  /** Iceberg refuses every later commit to a table whose settings name a column that it lacks. */
  void forgetSettings(String name) {
    table.properties().keySet().stream()
        .filter(setting -> setting.startsWith("write.") && setting.endsWith(".column." + name))
        .forEach(setting -> properties.put(setting, null));
  }

  void hashed(String name) {
    properties.put(TableRules.HASHED + name, "true");
    properties.put(TableRules.SECRET_CHECK, new ColumnHash(rules).check());
  }

  void excluded(String name) {
    properties.put(TableRules.EXCLUDED + name, "true");
  }

  /** The source is known to have this private column. */
  void sent(String name) {
    properties.put(TableRules.SENT + name, "true");
  }

  void dropped(String name) {
    properties.put(TableRules.DROPPED + name, "true");
    rules.named(TableRules.SENT).keySet().stream()
        .filter(sent -> rules.columnOf(sent, List.of()).equalsIgnoreCase(name))
        .forEach(sent -> properties.put(TableRules.SENT + sent, null));
  }

  void filled(AlteredColumn column) {
    properties.put(
        TableRules.FILLED + column.name(),
        RowJson.value(column.field.type(), column.fill).toString());
  }

  void rekeyed(List<String> former, List<String> key) {
    properties.put(TableRules.FORMER_KEY + formerKeys(), Json.write(former));
    properties.put(TableRules.SOURCE_KEY, null);
    rules
        .named(TableRules.FORMER_KEY)
        .forEach(
            (number, earlier) -> {
              if (TableRules.isSameKey(List.of(Json.read(earlier, String[].class)), key)) {
                properties.put(TableRules.FORMER_KEY + number, "[\"\"]");
              }
            });
  }

  /** Also for a key that keeps its columns, and gets other types. */
  void keyChanged(Instant time) {
    String micros = Long.toString(RecordCells.micros(time));
    properties.put(TableRules.KEY_CHANGED, micros);
    if (properties.containsKey(TableRules.FORMER_KEY + formerKeys())) {
      properties.put(TableRules.KEY_CHANGED + "." + formerKeys(), micros);
    }
  }

  private int formerKeys() {
    return rules.named(TableRules.FORMER_KEY).size();
  }

  /**
   * Sets the value of the rows from before the column. Without {@code text}, it is the one that the
   * pause has offered.
   */
  void fillOlder(AlteredColumn column, @Nullable String text) {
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
    column.older =
        text == null
            ? older
            : older.withValue(
                column.field.type(),
                rules.isHashed(column.name())
                    ? new ColumnHash(rules).of(text)
                    : column.parse("--fill-older", text));
    properties.put(OlderValue.OFFERED + id, null);
    properties.put(TableRules.OLDER_VALUE + id, column.older.encode());
  }

  /** Has each older value follow its column's values into another field, or go with them. */
  void moveOlderValues(List<AlteredColumn> columns) {
    OlderValue.of(rules)
        .forEach(
            (id, older) -> {
              if (columns.stream().anyMatch(column -> column.field.fieldId() == id)) {
                return;
              }
              properties.put(TableRules.OLDER_VALUE + id, null);
              NestedField former = table.schema().findField(id);
              for (AlteredColumn column : columns) {
                if (column.sources.contains(former)) {
                  properties.put(
                      TableRules.OLDER_VALUE + column.field.fieldId(),
                      converted(older, former, column).encode());
                }
              }
            });
  }

  private OlderValue converted(OlderValue older, NestedField former, AlteredColumn column) {
    Record row = GenericRecord.create(table.schema());
    row.setField(former.name(), older.value(former.type()));
    try {
      return older.withValue(
          column.field.type(),
          column.valueIn(row, column.form() == Form.HASHED ? new ColumnHash(rules) : null));
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException misfit) {
      return older.withValue(column.field.type(), null);
    }
  }
}
