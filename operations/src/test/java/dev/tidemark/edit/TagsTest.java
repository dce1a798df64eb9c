package dev.tidemark.edit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.query.SnapshotList;
import java.nio.file.Path;
import org.apache.iceberg.Snapshot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TagsTest {
  @Test
  void aTagNamesOneSnapshotUntilItIsRemoved(@TempDir Path home) {
    try (People people = new People(home)) {
      Snapshot first = people.write("1 ann 30");
      assertThat(Tags.add(people.table(), "good", null)).isEqualTo(first);
      people.write("1 ann 31");

      assertThat(Tags.add(people.table(), "good", "good")).isEqualTo(first);
      assertThatThrownBy(() -> Tags.add(people.table(), "good", null))
          .hasMessageContaining("--delete");
      assertThatThrownBy(() -> Tags.add(people.table(), "10m", null))
          .hasMessageContaining("an age");
      assertThat(SnapshotList.of(people.table(), false, 9).snapshots())
          .extracting(snapshot -> snapshot.path("tags").toString())
          .containsExactly("[]", "[\"good\"]");

      assertThat(Tags.remove(people.table(), "good")).isEqualTo(first);
      assertThatThrownBy(() -> Tags.remove(people.table(), "good")).hasMessageContaining("no tag");
    }
  }
}
