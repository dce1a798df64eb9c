package dev.tidemark.files;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Nearest;
import dev.tidemark.table.Companions;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A file of plain rows, with everything settled that is needed to turn them into events.
 *
 * @param opPosition of the column that says what each row does, or -1
 */
record PlainRows(
    RowSource source,
    List<Column> columns,
    List<String> key,
    int opPosition,
    long records,
    RowRules rules)
    implements Content {

  static PlainRows inspect(RowSource source, FileOptions options, List<String> notes)
      throws IOException {
    Survey survey = Survey.of(source, options);
    List<String> stored = ColumnMatcher.storedNames(source.names(), options);
    int opPosition = survey.opPosition(stored);
    Map<Integer, String> names = new LinkedHashMap<>();
    for (int i = 0; i < stored.size(); i++) {
      if (stored.get(i).isEmpty()) {
        skipUnnamed(i, survey.profile(i), notes);
      } else if (stored.get(i).equalsIgnoreCase(Companions.VERSION_COLUMN)) {
        notes.add("Skipped the column " + stored.get(i) + ", which Tidemark fills in itself.");
      } else if (i != opPosition) {
        names.put(i, stored.get(i));
      }
    }
    String numbered = numbered(options, names.values());
    List<String> key = key(options, List.copyOf(names.values()), numbered);
    List<Column> columns =
        new Typing(survey, names, key, source.dialect(), options, notes).columns();
    if (numbered != null) {
      ColumnType type =
          Objects.requireNonNullElse(
              ColumnMatcher.fixedType(numbered, options), ColumnType.of(Types.IntegerType.get()));
      columns.add(new Column(numbered, Column.NUMBERED, type, false, false));
    }
    for (String declared : options.declaredTypes().keySet()) {
      if (columns.stream().noneMatch(column -> Names.alike(column.name(), declared))) {
        notes.add("--column-type names " + declared + ", which is not a column of this file.");
      }
    }
    PlainRows rows =
        new PlainRows(
            source,
            List.copyOf(columns),
            key,
            opPosition,
            survey.rows(),
            named(rules(options, names.values(), notes), columns));
    if (numbered != null && options.rules().deletesAbsent()) {
      checkWhole(columns, rows.rules(), options);
    }
    if (numbered == null && !options.lastRowWins()) {
      DuplicateKeyCheck.refuseRepeats(rows, !options.tableTypes().isEmpty());
    } else if (numbered != null && opPosition >= 0 && !options.rules().deletesAbsent()) {
      DuplicateKeyCheck.refuseHistory(rows, numbered, options.tableTypes().isEmpty());
    }
    return rows;
  }

  /** Data frames write their row numbers as a first column with no name. */
  private static void skipUnnamed(int position, Profile profile, List<String> notes)
      throws Refusal {
    if (position == 0 && profile.isNumeric(false) && profile.range(false).isWhole()) {
      notes.add("Skipped the first column, which has no name and holds whole numbers.");
    } else if (!profile.isEmpty()) {
      throw new Refusal(
          "column "
              + (position + 1)
              + " has values but no name in the header. Name it or delete it.");
    }
  }

  private static @Nullable String numbered(FileOptions options, Collection<String> names)
      throws Refusal {
    String given = options.numberLines();
    if (given == null) {
      // In whole groups, a line's number is its place in the file.
      List<String> lacking =
          options.key().stream().filter(name -> Names.find(name, names) == null).toList();
      List<String> rest =
          options.key().stream()
              .filter(name -> Names.find(name, options.rules().replaceBy()) == null)
              .toList();
      ColumnType type =
          lacking.size() == 1 ? ColumnMatcher.fixedType(lacking.get(0), options) : null;
      return lacking.equals(rest)
              && options.key().size() > 1
              && type != null
              && type.type().equals(Types.IntegerType.get())
          ? lacking.get(0)
          : null;
    }
    if (Names.find(given, names) != null) {
      throw new Refusal(
          "it already has a column "
              + given
              + ". Leave out --number-lines"
              + (options.tableTypes().isEmpty() ? ", or give it another name." : "."));
    }
    if (!options.key().isEmpty() && Names.find(given, options.key()) == null) {
      throw new Refusal(
          "the column of --number-lines must be part of the key. Give "
              + (options.tableTypes().isEmpty() ? "" : "another --table and ")
              + "--key "
              + String.join(",", options.key())
              + ","
              + given
              + ".");
    }
    return Objects.requireNonNullElse(Names.find(given, options.tableTypes().keySet()), given);
  }

  private static List<String> key(
      FileOptions options, List<String> names, @Nullable String numbered) throws Refusal {
    Set<String> key = new LinkedHashSet<>();
    for (String given : options.key().isEmpty() ? List.of("InvoiceNo") : options.key()) {
      String name =
          numbered != null && Names.alike(given, numbered) ? numbered : Names.find(given, names);
      if (name == null) {
        throw ColumnMatcher.noKey(options, names);
      }
      key.add(name);
    }
    if (numbered != null) {
      key.add(numbered);
    }
    return List.copyOf(key);
  }

  private static RowRules rules(FileOptions options, Collection<String> names, List<String> notes) {
    RowRules given = options.rules();
    for (String name : given.versionColumn() == null ? options.versionNames() : List.<String>of()) {
      if (Names.find(name, names) != null) {
        notes.add("Ordered the rows by " + name + ", which is the table's version column.");
        return new RowRules(name, given.replaceBy(), given.complete());
      }
    }
    return given;
  }

  /** The rules with their columns as the file has them. */
  private static RowRules named(RowRules rules, List<Column> columns) throws Refusal {
    List<String> groups = new ArrayList<>();
    for (String name : rules.replaceBy()) {
      groups.add(find("--replace-by", name, columns).name());
    }
    Column version =
        rules.versionColumn() == null
            ? null
            : find("--version-column", rules.versionColumn(), columns);
    if (version != null
        && !version.isTime()
        && !Set.of(Type.TypeID.INTEGER, Type.TypeID.LONG)
            .contains(version.type().type().typeId())) {
      throw new Refusal(
          "--version-column takes whole numbers, dates or times, and "
              + version.name()
              + " is "
              + version.typeName()
              + ". For a new column, give --column-type "
              + version.name()
              + "=long or =timestamp.");
    }
    return new RowRules(version == null ? null : version.name(), groups, rules.complete());
  }

  private static Column find(String option, String name, List<Column> columns) throws Refusal {
    List<String> names = columns.stream().filter(Column::isInFile).map(Column::name).toList();
    String found = Names.find(name, names);
    if (found == null) {
      throw new Refusal(
          option + " names " + name + ", which is not a column of it." + Nearest.hint(name, names));
    }
    return columns.get(names.indexOf(found));
  }

  /** A line may get the number that another had, and would take over that one's other values. */
  private static void checkWhole(List<Column> columns, RowRules rules, FileOptions options)
      throws Refusal {
    List<String> names = columns.stream().map(Column::name).toList();
    List<String> lacking =
        options.tableTypes().keySet().stream().filter(name -> !names.contains(name)).toList();
    if (!lacking.isEmpty()
        && columns.size() > options.key().size() + (rules.versionColumn() == null ? 0 : 1)) {
      throw new Refusal(
          "its lines are numbered anew, so it needs every column of the table, and lacks "
              + String.join(", ", lacking)
              + ". Add those, empty if need be; or add the lines' own numbers as "
              + names.get(names.size() - 1)
              + ".");
    }
  }

  List<Column> columnsOf(List<String> names) {
    return names.stream()
        .flatMap(name -> columns.stream().filter(column -> column.name().equals(name)))
        .toList();
  }

  List<Column> keyColumns() {
    return columnsOf(key);
  }

  Op op(RawRow row) {
    Op op = Op.parse(row.trimmed(opPosition));
    if (op == null) {
      throw new BadRecordException(
          "Column " + source.names().get(opPosition) + " must say I, U or D, or be empty.");
    }
    return op;
  }

  @Override
  public boolean read(Instant stamp, Predicate<FileRecord> action) throws IOException {
    try (RawRows rows = source.open();
        RowEvents events = new RowEvents(this, stamp)) {
      RawRow row = rows.next();
      while (row != null && action.test(events.recordOf(row))) {
        row = rows.next();
      }
      return row == null;
    }
  }
}
