package dev.tidemark.table.scan;

import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** The data files of a snapshot, and the deleted positions of each. */
public final class LiveFiles implements Closeable {
  private final @Nullable Table table;
  private final @Nullable SharedDeadRows shared;
  private final List<DataFile> data;
  private final Map<String, BitSet> dead;

  /** Of the current snapshot. A null table is an empty one. */
  public LiveFiles(@Nullable Table table) {
    this(table, table == null ? null : table.currentSnapshot());
  }

  public LiveFiles(@Nullable Table table, @Nullable Snapshot snapshot) {
    this(table, snapshot, null);
  }

  /** Only the data files that {@code wanted} accepts, unless that is null. */
  LiveFiles(
      @Nullable Table table, @Nullable Snapshot snapshot, @Nullable Predicate<DataFile> wanted) {
    this.table = table;
    if (table == null || snapshot == null) {
      shared = null;
      data = List.of();
      dead = Map.of();
      return;
    }
    SnapshotFiles files = SnapshotFiles.of(table, snapshot, wanted == null ? file -> true : wanted);
    data = files.data();
    // A reader that leaves files out shares with no other.
    shared =
        SharedDeadRows.open(
            wanted == null
                ? table.location() + " " + snapshot.snapshotId()
                : UUID.randomUUID().toString());
    try {
      dead = shared.resolve(table, files);
    } catch (RuntimeException e) {
      shared.close();
      throw e;
    }
  }

  public @Nullable Table table() {
    return table;
  }

  public List<DataFile> data() {
    return data;
  }

  /** The set must not be changed. */
  public BitSet dead(DataFile file) {
    return requireNonNull(dead.get(SnapshotFiles.path(file)));
  }

  public long liveRows() {
    return data.stream().mapToLong(file -> file.recordCount() - dead(file).cardinality()).sum();
  }

  @Override
  public void close() {
    if (shared != null) {
      shared.close();
    }
  }
}
