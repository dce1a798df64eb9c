package dev.tidemark.table;

import dev.tidemark.mirror.Mirror;
import java.io.Closeable;
import java.io.Serializable;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** Travels with a Flink operator and opens tables where that runs. Safe for many threads. */
public interface TableOpener extends Serializable, Closeable {
  /** A fresh handle on the table {@code namespace.name}, or null if it does not exist. */
  @Nullable Table find(String name);

  /** What the table of this name stores. If it is null, the rules that wait for it. */
  default Mirror mirror(String name, @Nullable Table table) {
    return table != null ? Mirror.of(table) : Mirror.of(find(Companions.rejects(name))).onlyRules();
  }

  /** As above, with what the command adds. */
  default Mirror mirror(TableSpec spec, @Nullable Table table) {
    return mirror(spec.name(), table).orElse(spec.chosen());
  }

  @Override
  void close();
}
