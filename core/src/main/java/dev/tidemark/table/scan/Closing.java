package dev.tidemark.table.scan;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;
import org.apache.iceberg.io.CloseableIterable;

/** Reads the rows of a file, or the entries of a manifest, and then closes it. */
public final class Closing {
  private Closing() {}

  public static <T> void forEach(CloseableIterable<T> items, Consumer<? super T> action) {
    try (items) {
      items.forEach(action);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
