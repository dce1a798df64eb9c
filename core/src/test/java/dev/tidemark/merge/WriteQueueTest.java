package dev.tidemark.merge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Counts;
import dev.tidemark.index.KeyIndex;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@link KeepNewest}'s queue, with rows that grow and shrink and with little room. */
class WriteQueueTest {
  private static final int KEYS = 3_000;

  private final Map<String, String> table = new HashMap<>();
  private int writes;

  @ParameterizedTest(name = "with {0} bytes of heap")
  @CsvSource({"0, false", "1000000000, true"})
  void theLastWriteOfEachKeyArrives(long budget, boolean onlyThat, @TempDir Path scratch) {
    long usual = WriteQueue.HEAP_BUDGET.getAndSet(budget);
    Random random = new Random(1);
    Map<String, String> expected = new HashMap<>();
    try {
      try (KeepNewest versions =
          new KeepNewest(
              new KeyIndex(scratch, 0), new Truncates(), scratch, new MapTable(), new Counts())) {
        for (int step = 1; step <= 10 * KEYS; step++) {
          String key = "k" + (step <= KEYS ? step - 1 : random.nextInt(KEYS));
          int length = step % 10_000 == 0 ? 3 << 20 : random.nextInt(2_000);
          String row = random.nextInt(5) == 0 ? null : step + "x".repeat(length);
          expected.compute(key, (same, old) -> row);
          versions.apply(change(key, row, step));
        }
        versions.endCommit();
        assertThat(table.equals(expected)).as("the table holds the last rows").isTrue();
        assertThat(writes == KEYS).as("each key was written once").isEqualTo(onlyThat);
        versions.apply(change("left in the queue", "x".repeat(3 << 20), 1));
      }
      assertThat(WriteQueue.HEAP_BUDGET).hasValue(budget);
    } finally {
      WriteQueue.HEAP_BUDGET.set(usual);
    }
  }

  private static Change change(String key, @Nullable String row, int step) {
    return new Change(
        row == null ? Change.DELETE : Change.UPSERT,
        0,
        new ByteReader(key.getBytes(UTF_8)),
        new Version(Version.STREAMED, step, 0, 0, step, 0, 0, 7, step, 0, step),
        row == null ? Change.NOTHING : new ByteReader(row.getBytes(UTF_8)),
        Change.NOTHING);
  }

  private final class MapTable implements KeepNewest.Target {
    @Override
    public void write(List<Write> queued) {
      queued.forEach(this::write);
    }

    private void write(Write write) {
      writes++;
      String key = new String(write.key().remaining(), UTF_8);
      assertThat(write.replaces()).isEqualTo(table.containsKey(key));
      table.compute(
          key,
          (same, old) -> write.row() == null ? null : new String(write.row().remaining(), UTF_8));
    }

    @Override
    public Consumer<RowCopies> rowReader() {
      throw new AssertionError("Every change is complete");
    }

    @Override
    public void anomaly(ByteReader reject, Anomaly anomaly) {
      throw new AssertionError("Every change is complete");
    }
  }
}
