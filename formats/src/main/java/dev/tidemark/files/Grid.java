package dev.tidemark.files;

import java.io.IOException;
import java.io.Serializable;

/** Rows of cells in which the header has yet to be found: a CSV file or a worksheet. */
interface Grid extends Serializable {
  RawRows open() throws IOException;

  RowSource.Dialect dialect();

  /** Whether every row spells out its empty cells, so that a short one is damaged. */
  boolean writesEmptyCells();
}
