package dev.tidemark.erase;

import dev.tidemark.change.Version;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.StoredKeys;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;

/**
 * Tells which rows of a history go. One from before a change of the key may lack the present key,
 * and is found by the former one. It takes records of {@link ErasedKeys#projection}.
 */
final class ErasedVersions implements Predicate<Record> {
  private final ErasedKeys keys;
  private final KeyEras eras;

  /**
   * The present keys of the former versions. The change of the key has ended each with a delete.
   */
  private final Set<List<Object>> ended = new HashSet<>();

  ErasedVersions(Table history, ErasedKeys keys) {
    this.keys = keys;
    this.eras = keys.eras();
    LiveRows.forEach(
        history,
        keys.former().count() == 0 ? null : history.currentSnapshot(),
        keys.projection(),
        (file, position, row) -> {
          if (keys.hasKey(row) && keys.former().has(row, StoredKeys.versionOf(row))) {
            ended.add(eras.keyOf(row, eras.present()));
          }
        });
  }

  @Override
  public boolean test(Record row) {
    if (keys.has(row) || keys.meetsCondition(row)) {
      return true;
    }
    if (eras.present() == 0) {
      return false;
    }
    Version version = StoredKeys.versionOf(row);
    // Once a former key's column is dropped, a version without the present key could be anyone's.
    return keys.former().has(row, version)
        || (keys.count() > 0 && !keys.hasKey(row) && eras.keyOf(row, eras.of(version)) == null)
        || (ErasedKeys.isEnding(version) && ended.contains(eras.keyOf(row, eras.present())));
  }
}
