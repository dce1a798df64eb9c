package dev.tidemark.alter;

import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.mirror.OlderValue;
import dev.tidemark.mirror.Property.Family;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.Lake;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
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
  private final Mirror mirror;

  final MirrorEdit edit = new MirrorEdit();

  AlteredRules(Table table) {
    this.table = table;
    this.mirror = Mirror.of(table);
  }

  /** {@code rewritten} is whether the rows get other columns or another key in this commit. */
  void store(Table staged, boolean rewritten) {
    if (rewritten) {
      edit.set(Committed.REWRITTEN, Lake.metadata(staged).nextSequenceNumber());
    }
    edit.applyTo(staged);
  }

  void renamed(String from, String to) {
    Stream.of(Chosen.EXCLUDED, Chosen.HASHED, Chosen.RETYPED, Chosen.FILLED)
        .forEach(rule -> copy(rule, from, to));
    for (String earlier : mirror.members(Chosen.RENAMED)) {
      if (mirror.get(Chosen.RENAMED.of(earlier)).equalsIgnoreCase(from)) {
        edit.set(Chosen.RENAMED.of(earlier), to);
      }
    }
    edit.remove(Chosen.RENAMED.of(to));
    added(to);
    edit.set(Chosen.RENAMED.of(from), to);
  }

  private <T> void copy(Family<T> rule, String from, String to) {
    if (mirror.has(rule.of(from))) {
      edit.set(rule.of(to), mirror.get(rule.of(from)));
    }
  }

  void added(String name) {
    edit.remove(Chosen.DROPPED.of(name));
  }

  /** Later events are converted to the column's type. */
  void retyped(String name) {
    edit.set(Chosen.RETYPED.of(name));
  }

  void forgetDeclaredType(String name) {
    edit.remove(Chosen.DECLARED.of(name));
  }

  /** Iceberg refuses every later commit to a table whose settings name a column that it lacks. */
  void forgetSettings(String name) {
    edit.removeAll(mirror.settingsOf(name));
  }

  void hashed(String name) {
    edit.set(Chosen.HASHED.of(name));
    edit.set(Learned.SECRET_CHECK, new ColumnHash(mirror).check());
  }

  void excluded(String name) {
    edit.set(Chosen.EXCLUDED.of(name));
  }

  /** The source is known to have this private column. */
  void sent(String name) {
    edit.set(Learned.SENT.of(name));
  }

  void dropped(String name) {
    edit.set(Chosen.DROPPED.of(name));
    mirror.members(Learned.SENT).stream()
        .filter(sent -> mirror.columnOf(sent, List.of()).equalsIgnoreCase(name))
        .forEach(sent -> edit.remove(Learned.SENT.of(sent)));
  }

  void filled(AlteredColumn column) {
    edit.set(
        Chosen.FILLED.of(column.name()),
        RowJson.value(column.field.type(), column.fill).toString());
  }

  void rekeyed(List<String> former, List<String> key) {
    edit.set(Chosen.FORMER_KEY.of(formerKeys()), former);
    edit.remove(Learned.SOURCE_KEY);
    for (String number : mirror.members(Chosen.FORMER_KEY)) {
      if (Mirror.isSameKey(mirror.get(Chosen.FORMER_KEY.of(number)), key)) {
        edit.set(Chosen.FORMER_KEY.of(number), List.of(""));
      }
    }
  }

  /** Also for a key that keeps its columns, and gets other types. */
  void keyChanged(Instant time) {
    long micros = RecordCells.micros(time);
    edit.set(Committed.KEY_CHANGED, micros);
    if (mirror.after(edit).has(Chosen.FORMER_KEY.of(formerKeys()))) {
      edit.set(Committed.KEY_ENDED.of(formerKeys()), micros);
    }
  }

  private int formerKeys() {
    return mirror.members(Chosen.FORMER_KEY).size();
  }

  /**
   * Sets the value of the rows from before the column. Without {@code text}, it is the one that the
   * pause has offered.
   */
  void fillOlder(AlteredColumn column, @Nullable String text) {
    int id = column.field.fieldId();
    OlderValue older = mirror.find(Learned.OFFERED_VALUE.of(id));
    if (older == null && !mirror.has(Chosen.OLDER_VALUE.of(id))) {
      throw TidemarkException.refused(
          "No pause has asked about the older rows of "
              + column.name()
              + ", so it is not known which they are. To give all its nulls a value, use --fill.");
    }
    if (older == null) {
      return;
    }
    column.older =
        text == null
            ? older
            : older.withValue(
                column.field.type(),
                mirror.isHashed(column.name())
                    ? new ColumnHash(mirror).of(text)
                    : column.parse("--fill-older", text));
    edit.remove(Learned.OFFERED_VALUE.of(id));
    edit.set(Chosen.OLDER_VALUE.of(id), column.older);
  }

  /** Has each older value follow its column's values into another field, or go with them. */
  void moveOlderValues(List<AlteredColumn> columns) {
    OlderValue.of(mirror)
        .forEach(
            (id, older) -> {
              if (columns.stream().anyMatch(column -> column.field.fieldId() == id)) {
                return;
              }
              edit.remove(Chosen.OLDER_VALUE.of(id));
              NestedField former = table.schema().findField(id);
              for (AlteredColumn column : columns) {
                if (column.sources.contains(former)) {
                  edit.set(
                      Chosen.OLDER_VALUE.of(column.field.fieldId()),
                      converted(older, former, column));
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
          column.valueIn(row, column.form() == Form.HASHED ? new ColumnHash(mirror) : null));
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException misfit) {
      return older.withValue(column.field.type(), null);
    }
  }
}
