package dev.tidemark.files;

import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One pass over plain rows. */
interface RawRows extends Closeable {
  @Nullable RawRow next() throws IOException;
}
