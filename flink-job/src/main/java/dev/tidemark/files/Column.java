package dev.tidemark.files;

import dev.tidemark.row.ColumnType;
import java.io.Serializable;
import java.util.Locale;

/**
 * A column to store, and how to read its cells.
 *
 * @param position among the file's columns, or {@link #NUMBERED}
 */
record Column(String name, int position, ColumnType type, boolean decimalComma, boolean dayFirst)
    implements Serializable {
  /** The position of the column that {@code --number-lines} adds. */
  static final int NUMBERED = -1;

  String typeName() {
    return switch (type.form()) {
      case UNTYPED -> "(no value yet)";
      case TIME, TIME_MILLIS -> "time";
      case HEX -> "binary";
      default ->
          type.type().isNestedType()
              ? type.type().typeId().name().toLowerCase(Locale.ROOT)
              : type.type().toString();
    };
  }
}
