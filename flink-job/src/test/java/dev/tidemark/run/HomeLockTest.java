package dev.tidemark.run;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HomeLockTest {
  @Test
  void aTableHasOneWriterUntilThatLetsGoWhateverItsName(@TempDir Path home) {
    String table = "silver./" + "x".repeat(300);
    try (HomeLock second = new HomeLock(home)) {
      try (HomeLock first = new HomeLock(home)) {
        first.take(table);
        first.take(table);
        second.take("silver.other");
        assertThatThrownBy(() -> second.take(table)).hasMessageContaining("already has a writer");
      }
      second.take(table);
    }
  }
}
