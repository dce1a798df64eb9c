package dev.tidemark.dialect.postgres;

import dev.tidemark.database.ChunkReader;

/** Goes through a range of a table in {@link Batches}. */
interface ChunkScan {
  /** The size of the first batch. */
  long firstSize();

  /** How much is left at most, which is zero at the end. */
  long left();

  /** What follows {@code FROM} for the next batch, if it has this size. */
  String rows(long size);

  /** Moves past a batch. {@code last} is its last row, if it has {@code found} any. */
  void advance(long size, int found, TextRow last);

  /**
   * {@code READ} if the rows have been where it looks for them, from its start until now. It is
   * asked before the first batch, and after each.
   */
  ChunkReader.Outcome check();
}
