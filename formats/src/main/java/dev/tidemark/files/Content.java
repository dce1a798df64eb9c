package dev.tidemark.files;

import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.util.List;
import java.util.function.Predicate;

/** What a file was found to hold. */
sealed interface Content extends Serializable permits EventFile, PlainRows {
  long records();

  List<String> key();

  /** Returns false if {@code action} has stopped it before the end. */
  boolean read(Instant stamp, Predicate<FileRecord> action) throws IOException;
}
