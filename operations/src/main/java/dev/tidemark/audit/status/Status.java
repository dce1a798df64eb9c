package dev.tidemark.audit.status;

import dev.tidemark.commit.Lease;
import dev.tidemark.commit.Problem;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.TidemarkException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Everything that {@code status} reports about one table.
 *
 * @param kafka null if Kafka was not asked, or did not answer
 * @param database the same for the database, if the table is read from one
 * @param load null unless one has begun or is asked for
 * @param recent newest first
 */
public record Status(
    String table,
    Instant at,
    Health health,
    @Nullable Lease lease,
    @Nullable Commit lastWrite,
    @Nullable List<PartitionLag> kafka,
    @Nullable LogLag database,
    @Nullable Loading load,
    Contents contents,
    List<Commit> recent,
    Troubles troubles) {
  /** The current snapshot in figures. */
  public record Contents(
      long rows,
      long dataFiles,
      long deleteFiles,
      long equalityDeletes,
      long bytes,
      long rejects) {}

  /**
   * What someone on call should know beyond the figures.
   *
   * @param problem the job's last, unless the table has moved on since
   * @param retentionLeft until the oldest unread record may expire
   * @param lagError why the lag could not be measured
   */
  public record Troubles(
      @Nullable Problem problem,
      @Nullable String maintenanceError,
      RecentRejects rejects,
      @Nullable Duration retentionLeft,
      @Nullable TidemarkException lagError) {}

  /** {@code alerts} is whether the user has asked for every alert to count. */
  public int exitStatus(boolean alerts) {
    if (troubles.lagError() != null && health.verdict() != Health.Verdict.PAUSED) {
      return troubles.lagError().exitCode();
    }
    return health.urgent() || (alerts && health.alert()) ? ExitCode.NEEDS_A_LOOK : ExitCode.DONE;
  }
}
