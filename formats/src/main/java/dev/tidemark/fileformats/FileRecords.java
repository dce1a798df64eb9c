package dev.tidemark.fileformats;

import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One pass over a file's records, for one thread. */
public interface FileRecords extends Closeable {
  /** Returns the next record, or null at the end. */
  @Nullable FileRecord next() throws IOException;
}
