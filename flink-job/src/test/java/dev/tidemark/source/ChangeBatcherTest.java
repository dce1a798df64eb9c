package dev.tidemark.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.commit.Progress;
import dev.tidemark.common.ByteReader;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.plan.Plans;
import dev.tidemark.supervisor.Mirrors;
import dev.tidemark.supervisor.TableAttempt;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ChangeBatcherTest {
  private static final TableAttempt ATTEMPT = new TableAttempt("shop.orders", "silver.orders", 3);

  @Test
  void aTruncateReachesEveryShardInItsPlaceAndThePositionComesLast(@TempDir Path home) {
    try (Mirrors mirrors = new Mirrors(home, ATTEMPT.table())) {
      JobPlan plan = Plans.of(mirrors.lake, Mirrors.EVERY_FEED, JobPlan.Mode.STREAM);
      ChangeBatcher batcher =
          new ChangeBatcher(plan, ATTEMPT, 0, new ReadCounters(new UnregisteredMetricsGroup()));
      List<byte[]> sent = new ArrayList<>();

      batcher.start("token");
      IntStream.of(Change.UPSERT, Change.TRUNCATE, Change.DELETE)
          .forEach(kind -> batcher.accept(change(kind)));
      batcher.flush(Mirrors.offset(3), sent::add);
      batcher.flush(null, sent::add);

      List<ChangeBatch> batches = sent.stream().map(ChangeBatch::read).toList();
      List<Change> changes =
          batches.subList(0, 6).stream().map(batch -> Change.read(batch.changes())).toList();
      assertThat(batches).hasSize(7).extracting(ChangeBatch::attempt).containsOnly(ATTEMPT);
      assertThat(changes.get(0).kind()).isEqualTo(Change.UPSERT);
      assertThat(changes.get(5).kind()).isEqualTo(Change.DELETE);
      assertThat(sent.subList(1, 5))
          .extracting(ChangeBatch::target)
          .containsExactlyInAnyOrder(0, 1, 2, 3);
      assertThat(changes.subList(1, 5))
          .extracting(copy -> copy.has(Change.SECOND))
          .containsExactly(false, true, true, true);
      assertThat(((Signal.Read) batches.get(6).signal()).progress())
          .returns(Mirrors.offset(3), Progress::position)
          .returns(Set.of("token"), Progress::tokens);
    }
  }

  private static Change change(int kind) {
    return new Change(
        kind, 0, new ByteReader(new byte[] {1}), Version.UNKNOWN, Change.NOTHING, Change.NOTHING);
  }
}
