package dev.tidemark.fileformats;

import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.util.List;

/** What a file was found to hold. */
sealed interface Content extends Serializable permits EventFile, PlainRows {
  long records();

  List<String> key();

  FileRecords open(Instant stamp) throws IOException;
}
