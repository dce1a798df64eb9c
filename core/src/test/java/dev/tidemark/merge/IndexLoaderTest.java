package dev.tidemark.merge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.load.Load;
import dev.tidemark.load.PartFiles;
import dev.tidemark.load.SampleLoads;
import dev.tidemark.supervisor.Mirrors;
import dev.tidemark.table.scan.SnapshotFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IndexLoaderTest {
  @TempDir Path home;

  @Test
  void ofARowThatALoadHasReadTwiceOneStaysUntilTheLogReplacesIt() {
    try (Mirrors mirrors = new Mirrors(home, "silver.items")) {
      Table table = mirrors.lake.load("silver.items");
      Load load =
          SampleLoads.of(
              table,
              "id",
              SampleLoads.chunk(table, "id", 1, 2, 3),
              SampleLoads.chunk(table, "id", 4, 2, 5, 4));
      List<DataFile> files = PartFiles.dataFiles(table, load);
      Map<String, List<Long>> ids =
          Map.of(
              SnapshotFiles.path(files.get(0)), List.of(1L, 2L, 3L),
              SnapshotFiles.path(files.get(1)), List.of(4L, 2L, 5L, 4L));
      List<Long> deleted = new ArrayList<>();
      long live = 0;

      for (int task = 0; task < 2; task++) {
        LoadedIndex loaded = IndexLoader.load(new KeyShard(task, 2, 2, home), table, null, files);
        try (KeyIndex index = loaded.index()) {
          live += loaded.live();
          KeyState changed = index.get(SampleLoads.key(2));
          if (changed != null) {
            assertThat(changed.version()).isEqualTo(SampleLoads.VERSION);
            loaded.rows().replace(changed.entry(), false);
          }
          loaded
              .rows()
              .take(1)
              .positions()
              .forEach(
                  (path, rows) -> rows.stream().forEach(at -> deleted.add(ids.get(path).get(at))));
          assertThat(loaded.repeatedKeys()).isEmpty();
        }
      }

      assertThat(live).isEqualTo(5);
      assertThat(deleted).containsExactlyInAnyOrder(2L, 2L, 4L);
    }
  }
}
