package dev.tidemark.generator;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Changes of a source table's columns and key. */
final class Migrations {
  private Migrations() {}

  /** {@code column} is named after its type, as in text_3. */
  record AddColumn(String table, String column, boolean withDefault) implements Step.OnTable {
    @Override
    public boolean fits(Trial trial, ModelTable table) {
      ValueType type = SourceSteps.typeOf(column);
      // Events without schemas show neither a default nor every type.
      return table.column(column) == null
          && (!withDefault || type == ValueType.INT || type == ValueType.TEXT)
          && (trial.kind != SourceKind.SCHEMALESS || !(withDefault || type.needsDeclaring()));
    }

    @Override
    public void play(Trial trial, ModelTable table) throws Exception {
      prepare(trial, table);
      admitDropped(trial, table);
      ModelColumn added = table.addColumn(column, SourceSteps.typeOf(column));
      String rest = "";
      if (withDefault) {
        added.defaultValue = added.type == ValueType.INT ? "7" : "shop";
        // The Avro converter of the tests writes a column's default in place of null.
        added.nullable = trial.kind != SourceKind.AVRO;
        rest = " DEFAULT '" + added.defaultValue + "'";
        table.expected.tag = null;
      }
      table.migrate(row -> row.with(added, added.defaultValue));
      String add = "ADD COLUMN " + column + " ";
      finish(
          trial,
          table,
          new Feeder.Ddl(
              add + added.type.postgres + rest,
              add + added.type.mysql + rest,
              List.of(),
              withDefault));
    }
  }

  record DropColumn(String table, String column) implements Step.OnColumn {
    @Override
    public boolean fits(Trial trial, ModelTable table, ModelColumn column) {
      // A read or a plain row that lacks one of an erased row's columns is taken for that row.
      return table.canSpare(column)
          && ((trial.kind.isKafka() && !table.appendOnly) || !table.expected.hasErasedRows())
          && !(column.partitions && trial.kind == SourceKind.FILES);
    }

    @Override
    public void play(Trial trial, ModelTable table, ModelColumn column) throws Exception {
      prepare(trial, table);
      column.dropped = true;
      table.expected.tag = null;
      table.migrate(row -> row.without(column));
      String drop = "DROP COLUMN " + column.name;
      // Otherwise each later file has only some of the columns, and brings no erased row back.
      List<String> alter =
          column.isStored() ? List.of("--drop-column", column.storedName) : List.of();
      finish(trial, table, new Feeder.Ddl(drop, drop, alter, false));
    }
  }

  record RenameColumn(String table, String column) implements Step.OnColumn {
    @Override
    public boolean fits(Trial trial, ModelTable table, ModelColumn column) {
      // To a mirror that has dropped the column, its new name is a new column.
      // An append-only table knows an erased row only until two of its columns have gone.
      // To the snapshot that fills a twin, the column was dropped.
      boolean twins = trial.kind.isDatabase() && !Waiting.RENAMES_WITHOUT_A_TWIN.isOn();
      return !column.unmirrored && !((table.appendOnly || twins) && table.expected.hasErasedRows());
    }

    @Override
    public void play(Trial trial, ModelTable table, ModelColumn column) throws Exception {
      prepare(trial, table);
      String name = column.unusedName();
      String rename = "RENAME COLUMN " + column.name + " TO " + name;
      List<String> alter = List.of("--rename-column", column.storedName + "=" + name);
      String old = column.storedName;
      column.rename(name);
      boolean twins = trial.kind.isDatabase() && !Waiting.RENAMES_WITHOUT_A_TWIN.isOn();
      if (twins) {
        // The snapshot that fills the twin adds a version of each row.
        table.migrate(row -> row);
      }
      finish(trial, table, new Feeder.Ddl(rename, rename, alter, false));
      if (twins) {
        StoredTable mirror = trial.mirrorOf(table);
        if (mirror != null && mirror.table.schema().findField(old) != null) {
          trial.user.complete(User.on(table, "alter", alter), 0);
        }
      }
    }
  }

  /** Makes a column of whole numbers wider, or text. */
  record RetypeColumn(String table, String column, ValueType type) implements Step.OnColumn {
    @Override
    public boolean fits(Trial trial, ModelTable table, ModelColumn column) {
      return column.type == ValueType.INT
          && column.defaultValue == null
          && !column.equals(table.revision)
          && (type == ValueType.LONG
              || (trial.kind != SourceKind.SCHEMALESS
                  && (!column.partitions || Waiting.NEW_TYPE_OF_A_PARTITION_COLUMN.isOn())));
    }

    @Override
    public void play(Trial trial, ModelTable table, ModelColumn column) throws Exception {
      prepare(trial, table);
      column.type = type;
      table.expected.tag = null;
      finish(
          trial,
          table,
          new Feeder.Ddl(
              "ALTER " + column.name + " TYPE " + type.postgres,
              "MODIFY " + column.name + " " + type.mysql,
              column.isStored() && !column.hashed && !column.retyped
                  ? List.of("--retype-column", column.storedName + "=" + type.declared)
                  : List.of(),
              false));
    }
  }

  /** Makes a column the primary key, or with {@code extend} its last part. */
  record ChangeKey(String table, String column, boolean extend) implements Step.OnColumn {
    @Override
    public boolean fits(Trial trial, ModelTable table, ModelColumn column) {
      return canJoinKey(table, column);
    }

    @Override
    public void play(Trial trial, ModelTable table, ModelColumn column) throws Exception {
      fillNulls(trial, table, column);
      if (!Waiting.NEW_KEY_AFTER_A_BACKFILL.isOn()
          && table.expected.history.stream().anyMatch(entry -> entry.row().get(column) == null)) {
        trial.catchUp();
      }
      prepare(trial, table);
      table.key =
          Stream.concat(table.key.stream().filter(old -> extend), Stream.of(column)).toList();
      table.keyBy(table.key);
      table.expected.tag = null;
      String key = String.join(",", table.key.stream().map(each -> each.name).toList());
      finish(
          trial,
          table,
          new Feeder.Ddl(
              "DROP CONSTRAINT " + table.name + "_pkey, ADD PRIMARY KEY (" + key + ")",
              "DROP PRIMARY KEY, ADD PRIMARY KEY (" + key + ")",
              List.of("--key", CommandSteps.storedKey(table)),
              false));
    }
  }

  /** Whether the column's values differ from row to row, and are fit for a key. */
  static boolean canJoinKey(ModelTable table, ModelColumn column) {
    return !table.appendOnly
        && !table.keyChanged
        && !table.options.contains(TableOption.EQUALITY_DELETES)
        && table.canSpare(column)
        && column.isStored()
        && column.defaultValue == null
        && column.fill == null
        && Set.of(ValueType.INT, ValueType.LONG, ValueType.TEXT).contains(column.type);
  }

  /** Updates the rows that have null in the column. */
  static void fillNulls(Trial trial, ModelTable table, ModelColumn column) throws Exception {
    trial.overwriteEdits(table);
    column.nullable = false;
    for (int row : List.copyOf(table.rows.keySet())) {
      if (table.rows.get(row).get(column) == null) {
        trial.commit(List.of(table.write(row, ModelTable.EVERY_COLUMN)));
      }
    }
  }

  /** Unless it is told, the mirror has to ask whether a new column is a private one renamed. */
  private static void admitDropped(Trial trial, ModelTable table) throws Exception {
    for (ModelColumn column : table.allColumns) {
      if (trial.kind.isDatabase() && column.dropped && column.hashed && column.isStored()) {
        new AlterSteps.AlterAway(table.name, column.name, false).play(trial, table, column);
      }
    }
  }

  private static void prepare(Trial trial, ModelTable table) throws Exception {
    trial.overwriteEdits(table);
    if (trial.kind.isDatabase()
        && ((table.reshaped && !Waiting.MIGRATIONS_IN_A_ROW.isOn())
            || (table.expected.hasUnreadReturns()
                && trial.kind != SourceKind.POSTGRES
                && !Waiting.ERASED_ROWS_RETURN_ACROSS_A_MIGRATION.isOn()))) {
      trial.catchUp();
    }
  }

  private static void finish(Trial trial, ModelTable table, Feeder.Ddl ddl) throws Exception {
    trial.note("ALTER TABLE " + table.name + " " + ddl.postgres());
    table.reshaped = true;
    trial.fallBehind();
    trial.feeder.migrate(table, ddl);
    // Events and files show a migration only in the next row that they carry.
    if (!trial.kind.isDatabase() || !Waiting.QUIET_MIGRATIONS.isOn()) {
      trial.touch(table);
    }
  }
}
