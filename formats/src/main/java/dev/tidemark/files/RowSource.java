package dev.tidemark.files;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;

/** Plain rows in named columns, readable any number of times. */
interface RowSource extends Serializable {
  /** How the format writes values, which decides what inference may assume. */
  enum Dialect {
    JSON,
    /** Commas between cells, or a workbook: 1.234 is a fraction unless the file shows otherwise. */
    POINT,
    /** Semicolons between cells, as where the comma marks decimals: 1.234 may be either. */
    SEMICOLON
  }

  RawRows open() throws IOException;

  /** The columns as the file spells them. JSON adds to them during its first pass. */
  List<String> names();

  Dialect dialect();
}
