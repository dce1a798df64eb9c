package dev.tidemark.files;

import dev.tidemark.change.ColumnType;
import java.io.Serializable;
import java.util.Locale;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * A column to store, and how to read its cells.
 *
 * @param position among the file's columns, or {@link #NUMBERED}
 */
record Column(
    String name, int position, ColumnType type, boolean decimalComma, boolean dayFirst, Habit habit)
    implements Serializable {
  /** The position of the column that {@code --number-lines} adds. */
  static final int NUMBERED = -1;

  /** What spreadsheets have done to a column's cells. */
  enum Habit {
    NONE,
    /** Dates are counts of days since 1900. */
    SERIAL_DAYS,
    /** Text that would run as a formula has an apostrophe before it. */
    GUARDED_FORMULAS
  }

  Column(String name, int position, ColumnType type, boolean decimalComma, boolean dayFirst) {
    this(name, position, type, decimalComma, dayFirst, Habit.NONE);
  }

  boolean isInFile() {
    return position != NUMBERED;
  }

  boolean isTime() {
    Type.TypeID id = type.type().typeId();
    return id == Type.TypeID.DATE || id == Type.TypeID.TIMESTAMP;
  }

  /** Null if the row lacks the column. {@code number} is what {@code --number-lines} gives it. */
  @Nullable Cell cellOf(RawRow row, long number) {
    return isInFile() ? row.cell(position) : new Cell(Cell.Kind.NUMBER, Long.toString(number));
  }

  String typeName() {
    return switch (type.form()) {
      case UNTYPED -> "(no value yet)";
      case TIME, TIME_MILLIS -> "time";
      case HEX, HEX_BITS -> "binary";
      default ->
          type.type().isNestedType()
              ? type.type().typeId().name().toLowerCase(Locale.ROOT)
              : type.type().toString();
    };
  }
}
