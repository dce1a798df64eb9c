package dev.tidemark.source.database;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.index.KeyIndex;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class DoubtfulKeysTest {
  @Test
  void aSnapshotSettlesOnlyTheChangesBeforeItsPosition() {
    try (DoubtfulKeys keys = new DoubtfulKeys()) {
      keys.add(new byte[] {1}, 10);
      keys.add(new byte[] {2}, 15);
      keys.add(new byte[] {2}, 20);
      assertThat(keys.anyBefore(10)).isFalse();
      assertThat(keys.anyBefore(11)).isTrue();

      assertThat(take(keys, 20)).containsExactly(1, 2);
      assertThat(keys.anyBefore(20)).isFalse();
      assertThat(keys.anyBefore(21)).isTrue();

      assertThat(take(keys, 21)).containsExactly(2);
      assertThat(keys.anyBefore(Long.MAX_VALUE)).isFalse();
    }
  }

  private static List<Integer> take(DoubtfulKeys keys, long position) {
    List<Integer> all = new ArrayList<>();
    try (KeyIndex taken = keys.take(position)) {
      taken.forEach(key -> all.add((int) key.key()[0]));
    }
    return all;
  }
}
