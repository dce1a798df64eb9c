package dev.tidemark.merge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.PositionJob;
import dev.tidemark.mirror.IndexSettings;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tasks that divide the reading of a table. */
class KeyScanTest {
  private static final int TASKS = 4;
  private static final int ROWS_A_FILE = 24_000;

  @TempDir Path home;
  private PositionJob job;
  private List<DataFile> files;
  private final Queue<String> visited = new ConcurrentLinkedQueue<>();

  @BeforeEach
  void load() {
    job = new PositionJob(home, Map.of(IndexSettings.MIN_ROWS, "1"));
    for (long i = 0; i < TASKS; i++) {
      job.append(LongStream.range(i * ROWS_A_FILE, (i + 1) * ROWS_A_FILE), "a");
    }
    files = SnapshotFiles.of(job.table(), job.table().currentSnapshot()).data();
  }

  @AfterEach
  void close() {
    job.close();
  }

  private KeyShard shard(int task) {
    return new KeyShard(task, TASKS, TASKS, home);
  }

  /** Has the others wait for this task, however late its thread starts. */
  private void announce(int task) {
    claimOf(task)
        .write(
            new KeyScan.Claim(
                1,
                shard(task).layout(job.table()),
                Long.MAX_VALUE,
                files.stream().map(KeyScan::idOf).toList()));
  }

  private SideFile claimOf(int task) {
    return SideFile.of(job.table(), KeyScan.PREFIX + task + ".json");
  }

  private CompletableFuture<Long> start(int task) {
    KeyScan scan =
        new KeyScan(
            job.table(),
            shard(task),
            (file, position, key, stamp) ->
                visited.add(
                    shard(task).owns(key) ? SnapshotFiles.path(file) + position : "another's key"));
    return CompletableFuture.supplyAsync(() -> scan.run(files), work -> new Thread(work).start());
  }

  private List<File> leftBehind() {
    return List.of(
        LocalFileIo.path(claimOf(0).location())
            .getParent()
            .toFile()
            .listFiles((folder, name) -> name.startsWith(KeyScan.PREFIX)));
  }

  private void assertEachRowWasVisitedOnce() {
    assertThat(visited.size()).isEqualTo(TASKS * ROWS_A_FILE);
    assertThat(Set.copyOf(visited).size()).isEqualTo(TASKS * ROWS_A_FILE);
    assertThat(leftBehind()).isEmpty();
  }

  @Test
  void eachReadsItsShare() {
    IntStream.range(0, TASKS).forEach(this::announce);
    assertThat(IntStream.range(0, TASKS).mapToObj(this::start).toList())
        .extracting(CompletableFuture::join)
        .containsOnly((long) ROWS_A_FILE);
    assertEachRowWasVisitedOnce();
  }

  @Test
  void aTaskReadsWhatWasNotLeftForItOrIsDamaged() throws IOException {
    IntStream.range(0, TASKS).forEach(this::announce);
    List<CompletableFuture<Long>> early = IntStream.range(1, TASKS).mapToObj(this::start).toList();
    claimOf(0).write(new KeyScan.Claim(1, shard(0).layout(job.table()), Long.MAX_VALUE, List.of()));
    assertThat(early).extracting(CompletableFuture::join).allMatch(rows -> rows >= 2 * ROWS_A_FILE);
    List<File> left =
        leftBehind().stream().filter(file -> file.getName().endsWith(".bin")).toList();
    assertThat(left).isNotEmpty();
    for (File file : left) {
      try (RandomAccessFile cut = new RandomAccessFile(file, "rw")) {
        cut.setLength(cut.length() - 100);
      }
    }
    assertThat(start(0).join()).isEqualTo(TASKS * ROWS_A_FILE);
    assertEachRowWasVisitedOnce();
  }
}
