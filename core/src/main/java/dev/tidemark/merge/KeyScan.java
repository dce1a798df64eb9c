package dev.tidemark.merge;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.Change;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Patience;
import dev.tidemark.common.Pause;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Companions;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.SnapshotFiles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads one task's keys and versions from data files.
 *
 * <p>Tasks that start together divide the files. Each reads its share, and leaves every other task
 * a small file with that task's keys. A task reads a data file itself if nobody has left it one, so
 * the tasks need not agree on anything, and a lost or damaged file only costs time.
 */
final class KeyScan {
  /** How the names of the files that tasks leave each other start. */
  static final String PREFIX = SavedIndex.PREFIX + "scan-";

  private static final Logger LOG = LoggerFactory.getLogger(KeyScan.class);
  private static final int FORMAT = 1;
  private static final int BLOCK_BYTES = 1 << 17;
  private static final long CLAIM_MILLIS = 15_000;
  private static final Duration LOOK = Duration.ofMillis(50);

  /**
   * Is given each of the task's rows once, deleted ones too. The bytes are valid during the call
   * only.
   */
  interface Visitor {
    void accept(DataFile file, int position, ByteReader key, ByteReader stamp);
  }

  /**
   * Says that a task is reading the table.
   *
   * @param pending the data files that it has yet to hand over, by their ids
   */
  record Claim(int format, String layout, long untilMillis, List<String> pending) {}

  private final Table table;
  private final KeyShard shard;
  private final Visitor visitor;
  private final String layout;
  private final List<String> pending = new ArrayList<>();
  private long claimedAt;
  private long rowsRead;

  KeyScan(Table table, KeyShard shard, Visitor visitor) {
    this.table = table;
    this.shard = shard;
    this.visitor = visitor;
    this.layout = shard.layout(table);
  }

  /** Returns how many rows this task has read from the data files themselves. */
  long run(List<DataFile> files) {
    String own = shard.fileTag(table);
    Map<Boolean, List<DataFile>> byOwner =
        files.stream()
            .sorted(
                Comparator.comparingLong(DataFile::recordCount)
                    .reversed()
                    .thenComparing(SnapshotFiles::path))
            .collect(Collectors.partitioningBy(file -> SnapshotFiles.path(file).contains(own)));
    List<DataFile> mixed = requireNonNull(byOwner.get(false));
    long rows = mixed.stream().mapToLong(DataFile::recordCount).sum();
    if (shard.tasks() > 1 && Mirror.of(table).index().isWorthDividing(rows)) {
      try {
        divide(mixed, rows);
      } finally {
        claimOf(shard.task()).delete();
      }
    } else {
      mixed.forEach(file -> read(file, Map.of(), -1));
    }
    requireNonNull(byOwner.get(true)).forEach(file -> read(file, Map.of(), -1));
    return rowsRead;
  }

  private void divide(List<DataFile> files, long rows) {
    long[] load = new long[shard.tasks()];
    Map<DataFile, Integer> readers = new LinkedHashMap<>();
    for (DataFile file : files) {
      int lightest = 0;
      for (int task = 1; task < load.length; task++) {
        lightest = load[task] < load[lightest] ? task : lightest;
      }
      load[lightest] += file.recordCount();
      readers.put(file, lightest);
    }
    List<DataFile> share =
        files.stream().filter(file -> Objects.equals(readers.get(file), shard.task())).toList();
    share.forEach(file -> pending.add(idOf(file)));
    claim();
    Set<Integer> others = awaitOthers(Math.max(250, Math.min(5_000, rows / 4_000)));
    for (DataFile file : share) {
      handOver(file, others);
      pending.remove(idOf(file));
      claim();
      readers.remove(file);
    }
    readers.forEach(
        (file, reader) -> {
          Patience.every(LOOK)
              .until(
                  () -> {
                    renewClaim();
                    return !others.contains(reader) || !isPending(reader, file);
                  });
          receive(file);
        });
  }

  /** The tasks that are reading too, once all are or the time is up. */
  private Set<Integer> awaitOthers(long millis) {
    Set<Integer> others = new HashSet<>();
    Patience.every(LOOK)
        .within(Duration.ofMillis(millis))
        .until(
            () -> {
              IntStream.range(0, shard.tasks())
                  .filter(
                      task ->
                          task != shard.task()
                              && !others.contains(task)
                              && liveClaim(task).isPresent())
                  .forEach(others::add);
              return others.size() + 1 == shard.tasks();
            });
    return others;
  }

  private boolean isPending(int task, DataFile file) {
    // A claim cannot be read while it is replaced.
    return Patience.every(LOOK)
        .atMost(2)
        .untilPresent(() -> liveClaim(task))
        .filter(claim -> claim.pending().contains(idOf(file)))
        .isPresent();
  }

  private Optional<Claim> liveClaim(int task) {
    return claimOf(task)
        .read(Claim.class)
        .filter(
            claim ->
                claim.format() == FORMAT
                    && layout.equals(claim.layout())
                    && claim.untilMillis() > System.currentTimeMillis());
  }

  private void claim() {
    claimedAt = System.currentTimeMillis();
    tolerating(
        () ->
            claimOf(shard.task())
                .write(new Claim(FORMAT, layout, claimedAt + CLAIM_MILLIS, pending)));
  }

  private void renewClaim() {
    if (claimedAt > 0 && System.currentTimeMillis() - claimedAt > CLAIM_MILLIS / 3) {
      claim();
    }
  }

  /** The keys of one data file that are for one other task. An empty block ends them. */
  private record Outbox(CheckedFile.Sink file, ByteWriter block) {
    void flush() {
      file.add(block.view());
      block.clear();
    }
  }

  private void handOver(DataFile file, Set<Integer> others) {
    Map<Integer, Outbox> outboxes = new HashMap<>();
    List<CheckedFile.Sink> opened = new ArrayList<>();
    try {
      for (int task : others) {
        tolerating(
            () -> {
              opened.add(new CheckedFile.Sink(keysOf(file, task), content(file, task)));
              outboxes.put(task, new Outbox(opened.get(opened.size() - 1), new ByteWriter()));
            });
      }
      read(file, outboxes, -1);
      for (Outbox outbox : outboxes.values()) {
        tolerating(
            () -> {
              outbox.flush();
              outbox.flush();
            });
      }
    } finally {
      opened.forEach(sink -> tolerating(sink::close));
    }
  }

  /**
   * Visits this task's rows after the position {@code done}, and puts the others' in their
   * outboxes.
   */
  private void read(DataFile file, Map<Integer, Outbox> outboxes, int done) {
    List<NestedField> columns = Companions.keyOf(table.schema());
    ByteWriter cells = new ByteWriter();
    rowsRead += file.recordCount();
    FileRows.forEach(
        table,
        file,
        Companions.keyAndVersion(table.schema()),
        (row, position) -> {
          ByteReader key = RecordCells.key(cells, columns, row);
          int owner = shard.ownerOf(key);
          Outbox outbox = outboxes.get(owner);
          if (owner == shard.task() && position > done) {
            visitor.accept(
                file, position, key, new ByteReader(KeyShard.stamp(row, columns.size())));
          } else if (outbox != null) {
            outbox.block().writeUnsigned(position);
            outbox.block().writeBlock(key);
            outbox.block().writeBlock(KeyShard.stamp(row, columns.size()));
            if (outbox.block().size() > BLOCK_BYTES && !tolerating(outbox::flush)) {
              outboxes.remove(owner);
            }
          }
          if (position % BLOCK_BYTES == 0) {
            renewClaim();
          }
        });
  }

  /** Takes the keys that another task has left, and reads from the data file whatever they lack. */
  private void receive(DataFile file) {
    SideFile keys = keysOf(file, shard.task());
    int done = -1;
    if (keys.exists()) {
      List<CheckedFile.Source> opened = new ArrayList<>();
      ByteReader[] block = {Change.NOTHING};
      try {
        tolerating(() -> opened.add(new CheckedFile.Source(keys, content(file, shard.task()))));
        while (!opened.isEmpty() && tolerating(() -> block[0] = opened.get(0).next())) {
          if (!block[0].hasMore()) {
            return;
          }
          while (block[0].hasMore()) {
            done = block[0].readCount();
            visitor.accept(file, done, block[0].readBlock(), block[0].readBlock());
          }
          renewClaim();
        }
      } finally {
        opened.forEach(CheckedFile.Source::close);
        keys.delete();
      }
    }
    read(file, Map.of(), done);
  }

  /** Returns whether the step worked. */
  private boolean tolerating(Runnable step) {
    try {
      step.run();
      return true;
    } catch (RuntimeException e) {
      Pause.stopIfInterrupted();
      LOG.warn(
          "The tasks cannot divide a file of {}: {}", table.name(), e.getClass().getSimpleName());
      return false;
    }
  }

  private SideFile claimOf(int task) {
    return SideFile.of(table, PREFIX + task + ".json");
  }

  private SideFile keysOf(DataFile file, int task) {
    return SideFile.of(table, PREFIX + task + "-" + idOf(file) + ".bin");
  }

  private String content(DataFile file, int task) {
    return "keys of "
        + SnapshotFiles.path(file)
        + " "
        + file.fileSizeInBytes()
        + " for "
        + layout
        + "-"
        + task;
  }

  static String idOf(DataFile file) {
    return Long.toHexString(Hash.of(SnapshotFiles.path(file)));
  }
}
