package dev.tidemark.maintenance;

import dev.tidemark.commit.DeleteFiles;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.scan.DeadRows;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.SnapshotLayout;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.Table;

/** Decides, from metadata alone, which data files a round looks at, and deals them out. */
public final class RoundPlan {
  private static final int NO_SPEC = -1;

  /** A backlog is merged over several rounds, so that a restart or a conflict loses little. */
  private static final long MERGE_BYTES_A_TASK = 1L << 30;

  /** Each merge may need a delete file while the round commits, which must not take long. */
  private static final int MOST_MERGES = 200;

  private RoundPlan() {}

  /**
   * At most {@code workers} tasks of about equal size. None if there is nothing to do; one empty
   * task if delete files only need dropping.
   */
  public static List<RewriteTask> tasks(Table table, MaintenanceSettings settings, int workers) {
    Snapshot snapshot = table.currentSnapshot();
    if (snapshot == null) {
      return List.of();
    }
    SnapshotLayout layout = SnapshotLayout.of(table, snapshot);
    List<DataFile> data = List.copyOf(layout.data().values());
    List<List<DataFile>> merges = new SizeTiers(settings, layout::attachedRows).merges(data);
    Predicate<DataFile> deleteHeavy =
        file -> settings.isWorthRewriting(layout.attachedRows(file), file.recordCount());
    // Older specs go first, since they get no new files and so come to an end.
    int specId =
        Stream.concat(merges.stream().map(group -> group.get(0)), data.stream().filter(deleteHeavy))
            .map(DataFile::specId)
            .min(Comparator.comparing(id -> id == table.spec().specId()))
            .orElse(table.spec().specId());

    List<List<DataFile>> units = new ArrayList<>();
    Set<String> merged = new HashSet<>();
    long room = workers * MERGE_BYTES_A_TASK;
    for (List<DataFile> group : merges) {
      if (room > 0 && units.size() < MOST_MERGES && group.get(0).specId() == specId) {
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
              || layout.attachedTo(file).size() > DeleteFiles.MOST_ATTACHED
              || (file.specId() == specId && deleteHeavy.test(file));
      if (due && !merged.contains(path)) {
        units.add(List.of(file));
      }
    }
    if (units.isEmpty() && layout.loose().isEmpty() && layout.dangling().isEmpty()) {
      return List.of();
    }
    return deal(
        SnapshotParser.toJson(snapshot),
        specId,
        units,
        Math.max(1, Math.min(workers, units.size())));
  }

  /**
   * One task that converts the loose deletes and moves no row; none if there are no such deletes.
   */
  static List<RewriteTask> conversion(Table table) {
    Snapshot snapshot = table.currentSnapshot();
    if (snapshot == null
        || SnapshotFiles.deletesOf(table, snapshot).stream()
            .allMatch(file -> SnapshotFiles.target(file) != null)) {
      return List.of();
    }
    SnapshotLayout layout = SnapshotLayout.of(table, snapshot);
    List<String> reachable =
        DeadRows.reachable(table, List.copyOf(layout.data().values()), layout.loose()).stream()
            .toList();
    return List.of(new RewriteTask(SnapshotParser.toJson(snapshot), NO_SPEC, List.of(), reachable));
  }

  private static List<RewriteTask> deal(
      String snapshot, int specId, List<List<DataFile>> units, int count) {
    List<RewriteTask> tasks = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      tasks.add(new RewriteTask(snapshot, specId, new ArrayList<>(), new ArrayList<>()));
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
        tasks.get(lightest).merges().add(paths(unit));
      } else {
        tasks.get(lightest).inspect().addAll(paths(unit));
      }
    }
    return tasks;
  }

  private static List<String> paths(List<DataFile> files) {
    return files.stream().map(SnapshotFiles::path).toList();
  }

  private static long bytes(List<DataFile> files) {
    return files.stream().mapToLong(DataFile::fileSizeInBytes).sum();
  }
}
