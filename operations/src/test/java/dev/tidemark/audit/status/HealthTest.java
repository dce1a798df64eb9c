package dev.tidemark.audit.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.Lease;
import dev.tidemark.commit.Problem;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HealthTest {
  private static final Instant NOW = Instant.parse("2024-03-02T09:00:00Z");
  private static final Duration MAX_LAG = Duration.ofSeconds(120);

  /** Ages are in seconds. An unread age of 0 is no backlog, and none means Kafka was not asked. */
  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
          # beat, checkpoint, write, its lag, unread, verdict, alert
          1,   5,   5,    2,   0,   HEALTHY, false
          1,   5,   900,  2,   3,   HEALTHY, false
          1,   5,   5,    2,   120, HEALTHY, false
          1,   5,   5,    2,   121, LAGGING, true
          1,   5,   9000, 2,   0,   IDLE,    false
          1,   5,   9000, 500,  ,   IDLE,    false
          1,   5,   5,    500,  ,   LAGGING, true
          1,   60,  9000, 2,   0,   IDLE,    false
          1,   61,  9000, 2,   0,   STALLED, true
          1,   300, 300,  2,   280, STALLED, true
          11,  11,  11,   2,   0,   STOPPED, true
           ,    ,   9000, 2,   0,   STOPPED, false
           ,    ,   9000, 2,   121, STOPPED, true
           ,    ,   100,  2,    ,   STOPPED, false
           ,    ,   121,  2,    ,   STOPPED, true
          """)
  void judges(
      Long beat,
      Long checkpoint,
      long write,
      long lag,
      Long unread,
      Health.Verdict verdict,
      boolean alert) {
    Lease lease = beat == null ? null : lease(beat, checkpoint);
    Commit commit = new Commit(1, ago(write), "write", 1L, 1L, 0L, 0L, lag * 1_000);
    List<PartitionLag> kafka =
        unread == null
            ? null
            : List.of(
                new PartitionLag(
                    "t", 0, 5, 9, unread == 0 ? 0 : 4, true, unread == 0 ? null : ago(unread), 0));

    assertThat(Health.of(NOW, lease, commit, kafka, MAX_LAG))
        .extracting(Health::verdict, Health::alert)
        .containsExactly(verdict, alert);
  }

  @ParameterizedTest
  @CsvSource({
    "killed,  11, 11, false,     , true",
    "stalled, 1,  61, false,     , true",
    "cut off, 1,  5,  false, lost, true",
    "failed,   ,    , true,      , true",
    "ended,    ,    , false,     , false",
    "recovered, 1, 5, true,      , false"
  })
  void onlyAWriterThatWorksOrEndedCleanlyNeedsNoLook(
      String writer, Long beat, Long checkpoint, boolean failed, String source, boolean urgent) {
    Status.Troubles troubles =
        new Status.Troubles(
            failed ? Problem.of("t", "t", "It broke.", List.of(), false) : null,
            null,
            RecentRejects.of(null, NOW, null),
            null,
            null);
    Lease lease = beat == null ? null : lease(beat, checkpoint);
    assertThat(Health.of(NOW, lease, null, null, null).with(troubles, source).urgent())
        .as(writer)
        .isEqualTo(urgent);
  }

  @Test
  void recordsThatExpiredUnreadAlertAlthoughNoneIsWaiting() {
    Health health =
        Health.of(
            NOW, null, null, List.of(new PartitionLag("t", 0, 5, 9, 0, true, null, 4)), MAX_LAG);

    assertThat(health.alert() && health.urgent()).isTrue();
    assertThat(health.reason()).contains("4 records expired unread");
  }

  private static Lease lease(long beat, long checkpoint) {
    return new Lease(
        Lease.FORMAT, "run", "host", "", "", ago(beat), ago(checkpoint), 10_000, null, null, null);
  }

  private static long ago(long seconds) {
    return NOW.minusSeconds(seconds).toEpochMilli();
  }
}
