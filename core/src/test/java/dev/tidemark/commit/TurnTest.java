package dev.tidemark.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.LocalFileIo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TurnTest {
  @TempDir Path home;

  /** The rival stands for a job in another process, which commits whenever no turn is claimed. */
  @Test
  void aCommitThatKeepsLosingClaimsItsTurnAndWithdrawsTheClaim() {
    try (PositionJob job = new PositionJob(home, Map.of())) {
      Path claim = claimOf(job.table());
      AtomicInteger lost = new AtomicInteger();
      Commits.apply(
          job.table(),
          staged -> {
            if (!Files.exists(claim)) {
              job.table().updateProperties().set("rival", "" + lost.incrementAndGet()).commit();
            }
            MirrorEdit.of(Map.of("slow", "landed")).applyTo(staged);
          });
      assertThat(job.table().properties())
          .containsEntry("slow", "landed")
          .containsEntry("rival", "2");
      assertThat(claim).doesNotExist();
    }
  }

  @Test
  void aCommitWaitsUntilAClaimInFormatOneHasLapsed() throws IOException {
    try (PositionJob job = new PositionJob(home, Map.of())) {
      long until = System.currentTimeMillis() + 500;
      Files.writeString(claimOf(job.table()), "{\"format\":1,\"untilMillis\":" + until + "}");
      assertThat(Commits.<Long>compute(job.table(), staged -> System.currentTimeMillis()))
          .isGreaterThanOrEqualTo(until);
    }
  }

  private static Path claimOf(Table table) {
    return LocalFileIo.path(table.location()).resolve("metadata/tidemark-turn.json");
  }
}
