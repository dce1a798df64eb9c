package dev.tidemark.table;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Finds the column for each name of a row, without going through all columns each time. */
public final class ColumnsByName {
  private final List<NestedField> columns;
  private final Set<String> taken;
  private final Map<String, NestedField> exact = new HashMap<>();

  /** Most rows spell every name as the table does, so this is made only when one does not. */
  private @Nullable Map<String, String> free;

  /** {@code taken} are all the names of the row. */
  public ColumnsByName(List<NestedField> columns, Collection<String> taken) {
    this.columns = new ArrayList<>(columns);
    this.taken = new HashSet<>(taken);
    columns.forEach(this::put);
  }

  /** The column of that name; else one that differs in case and that the row has no name for. */
  public @Nullable NestedField find(String name) {
    NestedField column = exact.get(name);
    if (column != null) {
      return column;
    }
    if (free == null) {
      free = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
      for (NestedField other : columns) {
        if (!taken.contains(other.name())) {
          free.put(other.name(), other.name());
        }
      }
    }
    String similar = free.get(name);
    return similar == null ? null : exact.get(similar);
  }

  /** Takes a column that was added or changed for one of the row's names. */
  void put(NestedField column) {
    exact.put(column.name(), column);
  }
}
