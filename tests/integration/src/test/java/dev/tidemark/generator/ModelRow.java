package dev.tidemark.generator;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.relocated.com.google.common.collect.Maps;
import org.jspecify.annotations.Nullable;

/**
 * One version of a row.
 *
 * @param life the same for all versions from an insert until the row is deleted, moved or erased
 * @param values with an entry, which may be null, for each column that the source had at the time
 */
record ModelRow(int life, Map<ModelColumn, @Nullable String> values) {
  @Nullable String get(ModelColumn column) {
    return values.get(column);
  }

  List<@Nullable String> get(List<ModelColumn> columns) {
    return columns.stream().map(values::get).toList();
  }

  ModelRow with(ModelColumn column, @Nullable String value) {
    Map<ModelColumn, @Nullable String> changed = new LinkedHashMap<>(values);
    changed.put(column, value);
    return new ModelRow(life, changed);
  }

  ModelRow without(ModelColumn column) {
    Map<ModelColumn, @Nullable String> changed = new LinkedHashMap<>(values);
    changed.remove(column);
    return new ModelRow(life, changed);
  }

  boolean hasLargeColumn() {
    return !withoutLargeValues().values.equals(values);
  }

  ModelRow withoutLargeValues() {
    return new ModelRow(life, Maps.filterKeys(values, column -> column.type != ValueType.LARGE));
  }

  /** Whether a row of the mirror is this version, in all the columns that it has. */
  boolean isShownBy(ModelRow stored) {
    return stored.values.keySet().stream().allMatch(column -> shows(column, stored.get(column)));
  }

  private boolean shows(ModelColumn column, @Nullable String stored) {
    if (Objects.equals(get(column), stored) || !column.isStored()) {
      return true;
    }
    if (get(column) == null && stored.equals(column.fill)) {
      return true;
    }
    // A dropped column stays in the mirror, and a default reaches the versions from before it.
    return !values.containsKey(column) && (column.dropped || stored.equals(column.defaultValue));
  }

  @Override
  public String toString() {
    return values.toString().replaceAll("-{100,}", "…");
  }
}
