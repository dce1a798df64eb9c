package dev.tidemark.files;

import dev.tidemark.change.ColumnType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Settles each column's type, decimal mark and date order, or refuses to guess. */
final class Typing {
  private static final ColumnType TEXT = ColumnType.of(Types.StringType.get());

  private final Survey survey;
  private final FileOptions options;
  private final RowSource.Dialect dialect;
  private final List<String> notes;
  private final Map<Integer, String> names;
  private final List<String> key;
  private boolean pointSeen;
  private boolean commaSeen;
  private boolean dayFirstSeen;
  private boolean monthFirstSeen;

  /** Takes the names of the columns to store, by their position in the file. */
  Typing(
      Survey survey,
      Map<Integer, String> names,
      List<String> key,
      RowSource.Dialect dialect,
      FileOptions options,
      List<String> notes) {
    this.survey = survey;
    this.names = names;
    this.key = key;
    this.dialect = dialect;
    this.options = options;
    this.notes = notes;
  }

  List<Column> columns() throws Refusal {
    refuseSecondHeader();
    // One program wrote the whole file, so a column that is clear speaks for one that is not.
    names.forEach(
        (position, name) -> {
          Profile profile = survey.profile(position);
          if (holdsNumbers(name, profile) && !profile.marks().isSplit()) {
            pointSeen |= profile.marks().forFirst();
            commaSeen |= profile.marks().forSecond();
          } else if (holdsDates(name, profile)) {
            dayFirstSeen |= profile.orders().forFirst();
            monthFirstSeen |= profile.orders().forSecond();
          }
        });
    List<Column> columns = new ArrayList<>();
    List<String> inferred = new ArrayList<>();
    for (Map.Entry<Integer, String> entry : names.entrySet()) {
      Column column = column(entry.getValue(), entry.getKey());
      columns.add(column);
      if (ColumnMatcher.fixedType(column.name(), options) == null) {
        inferred.add(column.name() + " " + column.typeName());
      }
    }
    if (!inferred.isEmpty() && survey.rows() > 0) {
      notes.add(
          "Inferred types: "
              + String.join(", ", inferred)
              + ". A column keeps its first type, so for others use a new table with --column-type"
              + " NAME=TYPE.");
    }
    return columns;
  }

  private void refuseSecondHeader() throws Refusal {
    List<String> spoiled = new ArrayList<>();
    names.forEach(
        (position, name) -> {
          Profile profile = survey.profile(position);
          if (profile.hasOneStray()
              && profile.strayLine() == survey.firstLine()
              && ColumnMatcher.fixedType(name, options) == null
              && !Names.saysCode(name)) {
            spoiled.add(name);
          }
        });
    if (spoiled.size() > 1 && dialect != RowSource.Dialect.JSON) {
      throw new Refusal(
          "line "
              + survey.firstLine()
              + " alone has text in the columns "
              + String.join(", ", spoiled)
              + ", like a row of units or a second header. Delete it, or give their types with"
              + " --column-type.");
    }
  }

  private boolean holdsNumbers(String name, Profile profile) {
    ColumnType fixed = ColumnMatcher.fixedType(name, options);
    if (fixed != null) {
      return switch (fixed.type().typeId()) {
        case INTEGER, LONG, FLOAT, DOUBLE, DECIMAL -> true;
        default -> false;
      };
    }
    boolean json = dialect == RowSource.Dialect.JSON;
    return profile.isNumeric(json) && (json || !Names.saysCode(name));
  }

  private boolean holdsDates(String name, Profile profile) {
    ColumnType fixed = ColumnMatcher.fixedType(name, options);
    Type type = fixed == null ? profile.dateOrNestedType() : fixed.type();
    return type != null
        && (type.typeId() == Type.TypeID.DATE || type.typeId() == Type.TypeID.TIMESTAMP);
  }

  private Column column(String name, int position) throws Refusal {
    Profile profile = survey.profile(position);
    ColumnType fixed = ColumnMatcher.fixedType(name, options);
    if (holdsNumbers(name, profile)) {
      return numeric(name, position, fixed);
    }
    boolean dayFirst = holdsDates(name, profile) && dayFirst(name, profile);
    if (fixed != null) {
      if (fixed.type().equals(Types.TimestampType.withZone()) && profile.hasDatesWithoutZone()) {
        notes.add("Read the times with no zone in column " + name + " as UTC.");
      }
      boolean comma = "comma".equals(options.decimalMark()) || profile.marks().forSecond();
      Column.Habit habit = habit(name, fixed, profile);
      return new Column(
          name, position, fixed, habit == Column.Habit.SERIAL_DAYS && comma, dayFirst, habit);
    }
    Type type = profile.isBoolean() ? Types.BooleanType.get() : profile.dateOrNestedType();
    ColumnType inferred =
        type == null || (type.isNestedType() && key.contains(name)) ? TEXT : ColumnType.of(type);
    if (profile.isEmpty()) {
      inferred = new ColumnType(Types.StringType.get(), ColumnType.Form.UNTYPED);
    } else if (type == null && profile.strayLine() > 0 && !Names.saysCode(name)) {
      notes.add(
          "Column "
              + name
              + " is text because of line "
              + profile.strayLine()
              + ", although most of it is numbers or dates. In a new table with --column-type, such"
              + " rows are rejected instead.");
    }
    if (type == null && profile.isAmounts()) {
      notes.add(
          "Column "
              + name
              + " is text, since its numbers have a currency or unit. Remove that to store"
              + " numbers.");
    } else if (type == null && profile.isNumeric(false) && !Names.saysCode(name)) {
      notes.add(
          "Column "
              + name
              + " is text, since its numbers are in quotes. For numbers, give --column-type.");
    }
    return new Column(name, position, inferred, false, dayFirst);
  }

  private Column.Habit habit(String name, ColumnType fixed, Profile profile) {
    if (dialect == RowSource.Dialect.JSON) {
      return Column.Habit.NONE;
    }
    if (holdsDates(name, profile)
        && fixed.form() == ColumnType.Form.PLAIN
        && profile.numbersAreSerialDays()) {
      notes.add("Read the numbers in column " + name + " as a spreadsheet's days since 1900.");
      return Column.Habit.SERIAL_DAYS;
    }
    if (profile.hasGuardedFormulas() && hasTablesColumns()) {
      notes.add("Dropped the apostrophe that guards formulas in column " + name + ".");
      return Column.Habit.GUARDED_FORMULAS;
    }
    return Column.Habit.NONE;
  }

  /** Whether the file could be the table's own export. */
  private boolean hasTablesColumns() {
    return List.copyOf(names.values()).equals(List.copyOf(options.tableTypes().keySet()));
  }

  private Column numeric(String name, int position, @Nullable ColumnType fixed) throws Refusal {
    Profile profile = survey.profile(position);
    if (fixed == null
        && dialect != RowSource.Dialect.JSON
        && profile.numbersAreSerialDays()
        && Names.saysDate(name)) {
      throw new Refusal(
          "column "
              + name
              + " is named like a date, but holds numbers that may be a spreadsheet's days since"
              + " 1900. To read them so, give --column-type "
              + name
              + "=timestamp (or date); to keep the numbers, --column-type "
              + name
              + "=double (or int).");
    }
    Votes votes = profile.marks();
    // Beside columns with decimal points, 1,2 in a file separated by commas is a list.
    boolean list =
        dialect != RowSource.Dialect.SEMICOLON
            && pointSeen
            && votes.forSecond()
            && !votes.forFirst();
    if (fixed == null && list && options.decimalMark() == null) {
      notes.add(
          "Column "
              + name
              + " is text, since its commas do not agree with the decimal points of other columns."
              + " For numbers, use a new table with --column-type "
              + name
              + "=double.");
      return new Column(name, position, TEXT, false, false);
    }
    boolean comma = decimalComma(name, votes);
    NumberRange range = profile.range(comma);
    ColumnType type = fixed;
    if (type == null) {
      Type inferred =
          range.type(key.contains(name), dialect == RowSource.Dialect.JSON, profile.hasNotFinite());
      type = inferred == null ? TEXT : ColumnType.of(inferred);
    } else if (type.type().typeId() == Type.TypeID.INTEGER
        && range.needsLong()
        && options.tableTypes().containsKey(name)) {
      notes.add("Column " + name + " widens from int to long.");
      type = ColumnType.of(Types.LongType.get());
    }
    return new Column(name, position, type, comma, false);
  }

  private boolean decimalComma(String name, Votes votes) throws Refusal {
    if (options.decimalMark() != null) {
      return options.decimalMark().equals("comma");
    }
    String remedy = " Give --decimal-mark point or --decimal-mark comma" + orAsText(name);
    if (votes.isSplit()) {
      throw new Refusal(
          "column " + name + " has both decimal marks: " + votes.splitExamples() + "." + remedy);
    }
    String open = votes.openExample();
    boolean comma = votes.forSecond();
    if (open != null && !votes.forFirst() && !comma) {
      if (pointSeen == commaSeen
          && (pointSeen || dialect == RowSource.Dialect.SEMICOLON || open.contains(","))) {
        throw new Refusal(
            "in column "
                + name
                + ", "
                + open
                + " may have a decimal mark or a thousands separator."
                + remedy);
      }
      comma = commaSeen;
      if (!pointSeen && !commaSeen) {
        notes.add(
            "Read "
                + open
                + " in column "
                + name
                + " as a fraction. If the point groups thousands, send the file again with"
                + " --decimal-mark comma, and for apply with --again.");
      }
    }
    if (comma) {
      notes.add("Read column " + name + " with a decimal comma.");
    }
    return comma;
  }

  private String orAsText(String name) {
    return options.tableTypes().containsKey(name)
        ? "."
        : ", or --column-type " + name + "=string to keep the text.";
  }

  private boolean dayFirst(String name, Profile profile) throws Refusal {
    if (profile.hasShortYears()) {
      notes.add("Read the two-digit years of column " + name + " as 1969 to 2068.");
    }
    if (options.dateOrder() != null) {
      return options.dateOrder().equals("dmy");
    }
    Votes votes = profile.orders();
    String remedy = " Give --date-order dmy or --date-order mdy" + orAsText(name);
    if (votes.isSplit()) {
      throw new Refusal(
          "column "
              + name
              + " has dates with the day first and with the month first: "
              + votes.splitExamples()
              + "."
              + remedy);
    }
    boolean dayFirst = votes.forFirst();
    if (!dayFirst && !votes.forSecond()) {
      if (votes.openExample() == null) {
        return true;
      }
      // No country writes the month first between dots.
      if (dayFirstSeen == monthFirstSeen && profile.hasSlashedDates()) {
        throw new Refusal(
            "in column "
                + name
                + ", "
                + votes.openExample()
                + " may have the day or the month first, and no other date settles it."
                + remedy);
      }
      dayFirst = dayFirstSeen || !profile.hasSlashedDates();
    }
    notes.add(
        "Read the dates of column "
            + name
            + " with the "
            + (dayFirst ? "day" : "month")
            + " first.");
    return dayFirst;
  }
}
