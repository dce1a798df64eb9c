package dev.tidemark.table;

import java.net.URL;
import org.apache.commons.lang3.function.FailableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Iceberg makes a new Hadoop configuration for each Parquet file, which parses 400 KB of defaults
 * that Parquet does not use. That takes longer than writing a small file, so those defaults are
 * hidden.
 */
public final class HadoopDefaults {
  private static final ClassLoader WITHOUT =
      new ClassLoader(HadoopDefaults.class.getClassLoader()) {
        @Override
        public @Nullable URL getResource(String name) {
          return name.endsWith("-default.xml") ? null : super.getResource(name);
        }
      };

  private HadoopDefaults() {}

  /** Opens a reader or a writer. */
  public static <T, E extends Exception> T without(FailableSupplier<T, E> opening) throws E {
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    thread.setContextClassLoader(WITHOUT);
    try {
      return opening.get();
    } finally {
      thread.setContextClassLoader(usual);
    }
  }
}
