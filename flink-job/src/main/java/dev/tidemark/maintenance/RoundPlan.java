package dev.tidemark.maintenance;

import dev.tidemark.scan.DeadRows;
import dev.tidemark.scan.SnapshotFiles;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;

/** Decides, from metadata alone, which data files a round looks at, and deals them out. */
final class RoundPlan {
  /** More delete files than this on one data file are merged. Rounds alone never leave so many. */
  static final int MAX_ATTACHED = 6;

  /** A backlog is merged over several rounds, so that a restart or a conflict loses little. */
  private static final long MERGE_BYTES_A_SHARE = 1L << 30;

  private RoundPlan() {}

  /**
   * At most {@code workers} shares of about equal size. None if there is nothing to do; one empty
   * share if delete files only need dropping.
   */
  static List<Share> shares(Table table, MaintenanceSettings settings, int workers) {
    Snapshot snapshot = table.currentSnapshot();
    if (snapshot == null) {
      return List.of();
    }
    Layout layout = Layout.of(table, snapshot);
    List<DataFile> data = List.copyOf(layout.data().values());
    List<List<DataFile>> units = new ArrayList<>();
    Set<String> merged = new HashSet<>();
    long room = workers * MERGE_BYTES_A_SHARE;
    for (List<DataFile> group : new SizeTiers(settings, layout::attachedRows).merges(data)) {
      if (room > 0) {
        units.add(group);
        merged.addAll(paths(group));
        room -= bytes(group);
      }
    }
    Set<String> reachable = DeadRows.reachable(table, data, layout.loose());
    for (DataFile file : data) {
      String path = SnapshotFiles.path(file);
      boolean due =
          reachable.contains(path)
              || layout.attachedTo(file).size() > MAX_ATTACHED
              || settings.isWorthRewriting(layout.attachedRows(file), file.recordCount());
      if (due && !merged.contains(path)) {
        units.add(List.of(file));
      }
    }
    if (units.isEmpty() && layout.loose().isEmpty() && layout.dangling().isEmpty()) {
      return List.of();
    }
    return deal(snapshot.snapshotId(), units, Math.max(1, Math.min(workers, units.size())));
  }

  private static List<Share> deal(long snapshotId, List<List<DataFile>> units, int count) {
    List<Share> shares = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      shares.add(new Share(snapshotId, new ArrayList<>(), new ArrayList<>()));
    }
    long[] load = new long[count];
    units.sort(Comparator.comparingLong(RoundPlan::bytes).reversed());
    for (List<DataFile> unit : units) {
      int lightest = 0;
      for (int i = 1; i < count; i++) {
        lightest = load[i] < load[lightest] ? i : lightest;
      }
      load[lightest] += bytes(unit);
      if (unit.size() > 1) {
        shares.get(lightest).merges().add(paths(unit));
      } else {
        shares.get(lightest).inspect().addAll(paths(unit));
      }
    }
    return shares;
  }

  private static List<String> paths(List<DataFile> files) {
    return files.stream().map(SnapshotFiles::path).toList();
  }

  private static long bytes(List<DataFile> files) {
    return files.stream().mapToLong(DataFile::fileSizeInBytes).sum();
  }
}
