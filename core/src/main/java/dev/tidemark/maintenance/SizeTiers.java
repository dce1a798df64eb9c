package dev.tidemark.maintenance;

import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.scan.Partition;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.util.BinPacking;

/**
 * Chooses the files to merge. A file is merged only with others of about its size, so a row is
 * rewritten once a tier, and new small files never cause a large one to be rewritten.
 */
final class SizeTiers {
  private static final long FIRST_TIER_BYTES = 128 << 10;

  private final MaintenanceSettings settings;
  private final ToLongFunction<DataFile> deletedRows;

  SizeTiers(MaintenanceSettings settings, ToLongFunction<DataFile> deletedRows) {
    this.settings = settings;
    this.deletedRows = deletedRows;
  }

  /** Groups of two or more files that should each become one, the smallest tier first. */
  List<List<DataFile>> merges(Collection<DataFile> files) {
    Map<Integer, List<DataFile>> tiers =
        files.stream()
            .filter(file -> liveBytes(file) <= settings.targetFileBytes() / 2)
            .collect(Collectors.groupingBy(this::tier, TreeMap::new, Collectors.toList()));
    return tiers.values().stream()
        .flatMap(tier -> byPartition(tier).stream())
        .filter(peers -> peers.size() >= settings.minInputFiles())
        .flatMap(peers -> pack(peers).stream())
        .filter(group -> group.size() > 1)
        .toList();
  }

  /** Packs files of one partition together up to the target size, oldest first. */
  List<List<DataFile>> pack(Collection<DataFile> files) {
    var packer = new BinPacking.ListPacker<DataFile>(settings.targetFileBytes(), 1, false);
    return byPartition(files).stream()
        .flatMap(partition -> packer.pack(partition, this::liveBytes).stream())
        .toList();
  }

  private static Collection<List<DataFile>> byPartition(Collection<DataFile> files) {
    return files.stream()
        .sorted(
            Comparator.comparing(DataFile::dataSequenceNumber).thenComparing(SnapshotFiles::path))
        .collect(Collectors.groupingBy(Partition::of, LinkedHashMap::new, Collectors.toList()))
        .values();
  }

  private int tier(DataFile file) {
    int tier = 0;
    for (long size = liveBytes(file); size >= FIRST_TIER_BYTES; size /= settings.minInputFiles()) {
      tier++;
    }
    return tier;
  }

  private long liveBytes(DataFile file) {
    double deleted = (double) deletedRows.applyAsLong(file) / Math.max(1, file.recordCount());
    return (long) (file.fileSizeInBytes() * Math.max(0, 1 - deleted));
  }
}
