package dev.tidemark.commit;

import dev.tidemark.common.Patience;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.SideFile;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Says who writes a table now. The writer rewrites a small file beside the table's metadata every
 * few seconds; one that has stopped doing so blocks nobody. The lease only gives a second writer a
 * clear refusal: what keeps rows right is the check of the {@link FencingToken} in every commit.
 *
 * @param runId stays the same across the restarts of one job
 * @param lock the machine and file lock that the writer holds as well, or empty
 * @param jobId the id that a highly available cluster keeps for the job, or empty; null in format 1
 * @param checkpointMillis when the writer last had everything it had read committed
 * @param beatsAt if not null, the file that a job with several tables renews for all of them
 * @param beatsIn the table which that file belongs to
 * @param sourceError why the job cannot reach its source, if it cannot
 */
public record Lease(
    int format,
    String runId,
    String host,
    String lock,
    @Nullable String jobId,
    long beatMillis,
    long checkpointMillis,
    long commitIntervalMillis,
    @Nullable String beatsAt,
    @Nullable String beatsIn,
    @Nullable String sourceError) {
  public static final int FORMAT = 3;
  public static final Duration BEAT = Duration.ofSeconds(2);
  public static final Duration LAPSE = Duration.ofSeconds(10);

  private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);
  private static final int READ_ATTEMPTS = 20;

  /** A lease that is renewed in its own file. */
  public static Lease of(
      String runId,
      String host,
      String lock,
      String jobId,
      long millis,
      long commitIntervalMillis) {
    return new Lease(
        FORMAT, runId, host, lock, jobId, millis, millis, commitIntervalMillis, null, null, null);
  }

  /** The last lease that was not given back. It may have lapsed. */
  public static Optional<Lease> read(Table table) {
    return read(file(table))
        .map(
            own ->
                own.beatsAt == null
                    ? own
                    : read(file(table).ofOther(own.beatsIn, own.beatsAt))
                        .filter(shared -> shared.runId.equals(own.runId))
                        .orElse(own));
  }

  static Optional<Lease> read(SideFile file) {
    if (!file.exists()) {
      return Optional.empty();
    }
    // On a file system the writer may be halfway through replacing it.
    return Patience.every(Duration.ofMillis(25))
        .atMost(READ_ATTEMPTS)
        .untilPresent(() -> file.read(Lease.class));
  }

  public boolean isLive(Instant now) {
    return now.toEpochMilli() - beatMillis < LAPSE.toMillis();
  }

  Lease renewed(long checkpoint, @Nullable String at, @Nullable String in, @Nullable String error) {
    return new Lease(
        format,
        runId,
        host,
        lock,
        jobId,
        System.currentTimeMillis(),
        checkpoint,
        commitIntervalMillis,
        at,
        in,
        error);
  }

  public boolean isOfJob(String id) {
    return !id.isEmpty() && id.equals(jobId);
  }

  /**
   * Returns once no other writer of these tables is alive, which takes up to {@link #LAPSE} after
   * one was killed. Its leases are removed, so that nobody waits for them again.
   *
   * @param own whether a lease is the caller's
   * @param lock the file lock that the caller holds, or empty
   */
  public static void awaitFree(List<Table> tables, Predicate<Lease> own, String lock) {
    Map<Table, Lease> watched = new LinkedHashMap<>();
    for (Table table : tables) {
      read(table)
          .filter(own.negate())
          .filter(seen -> lock.isEmpty() || !seen.lock.equals(lock))
          .filter(seen -> seen.isLive(Instant.now().minus(CLOCK_SKEW)))
          .ifPresent(seen -> watched.put(table, seen));
    }
    Patience.every(Duration.ofMillis(250))
        .within(LAPSE)
        .until(
            () -> {
              watched.entrySet().removeIf(seen -> isGivenBack(seen.getKey(), seen.getValue()));
              return watched.isEmpty();
            });
    watched.keySet().forEach(Lease::giveBack);
  }

  private static boolean isGivenBack(Table table, Lease seen) {
    Lease now = read(table).orElse(null);
    if (now != null && !now.equals(seen)) {
      throw taken(table.name(), "on " + now.host);
    }
    return now == null;
  }

  public static TidemarkException taken(String table, String where) {
    return TidemarkException.refused(
        table
            + " already has a writer, "
            + where
            + ", and a table can have only one. Stop it first. Beside a job that reads Kafka, a"
            + " file can be sent with publish, and replay --republish works.");
  }

  private static void giveBack(Table table) {
    file(table).delete();
  }

  public static String thisHost() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      return "localhost";
    }
  }

  static SideFile file(Table table) {
    return SideFile.of(table, "tidemark-writer.json");
  }
}
