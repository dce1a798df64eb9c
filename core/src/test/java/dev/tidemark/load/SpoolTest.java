package dev.tidemark.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.Change;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.scan.UpsertTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpoolTest {
  @TempDir Path folder;
  private Table table;

  @BeforeEach
  void createTable() {
    table = new UpsertTable(folder).table;
  }

  @Test
  void changesComeBackInOrderAcrossBlocks() {
    List<Change> changes =
        IntStream.range(0, 7).mapToObj(id -> SampleLoads.upsert(id, "x".repeat(id << 16))).toList();
    List<Long> positions = new ArrayList<>();

    Spool.read(
        table.io(),
        spool(changes),
        (change, position) -> {
          assertThat(bytes(change)).isEqualTo(bytes(changes.get(positions.size())));
          positions.add(position);
        });

    assertThat(positions).containsExactly(0L, 1L, 2L, 3L, 4L, 5L, 6L);
  }

  @Test
  void noCutDamagedOrMissingFilePassesForWhole() throws IOException {
    Load.Part part = spool(List.of(SampleLoads.upsert(1, "row")));
    Path file = LocalFileIo.path(part.spool());
    byte[] whole = Files.readAllBytes(file);
    for (int at = 0; at < whole.length; at++) {
      Files.write(file, Arrays.copyOf(whole, at));
      assertLost(part);
      byte[] damaged = whole.clone();
      damaged[at] ^= 1;
      Files.write(file, damaged);
      assertLost(part);
    }
    Files.delete(file);
    assertLost(part);
  }

  @Test
  void anUnfinishedFileIsDeleted() {
    try (Spool spool = new Spool(table, "unfinished")) {
      spool.add(SampleLoads.upsert(1, "x".repeat(1 << 20)), 0);
      assertThat(folder.resolve("metadata/unfinished.bin")).exists();
    }
    assertThat(folder.resolve("metadata/unfinished.bin")).doesNotExist();
  }

  private Load.Part spool(List<Change> changes) {
    try (PartFiles files = new PartFiles(table, "id", null)) {
      for (int position = 0; position < changes.size(); position++) {
        files.add(changes.get(position), position);
      }
      return files.finish(Long.MAX_VALUE, false, "run", new Counts());
    }
  }

  private void assertLost(Load.Part part) {
    assertThatThrownBy(() -> Spool.read(new LocalFileIo(), part, (change, position) -> {}))
        .isInstanceOf(NotFoundException.class);
  }

  static byte[] bytes(Change change) {
    ByteWriter out = new ByteWriter();
    change.write(out);
    return out.toBytes();
  }
}
