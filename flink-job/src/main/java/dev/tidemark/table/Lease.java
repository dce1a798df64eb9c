package dev.tidemark.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.Json;
import dev.tidemark.common.Pause;
import dev.tidemark.common.TidemarkException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.InputFile;

/**
 * Says who writes a table now. The writer rewrites a small file beside the table's metadata every
 * few seconds; one that has stopped doing so blocks nobody. The lease only gives a second writer a
 * clear refusal: what keeps rows right is the check of the {@link WriteMark} in every commit.
 *
 * @param runId stays the same across the restarts of one job
 * @param lock the machine and file lock that the writer holds as well, or empty
 * @param checkpointMillis when the writer last had everything it had read committed
 */
public record Lease(
    int format,
    String runId,
    String host,
    String lock,
    long beatMillis,
    long checkpointMillis,
    long commitIntervalMillis) {
  public static final int FORMAT = 1;
  public static final Duration BEAT = Duration.ofSeconds(2);
  public static final Duration LAPSE = Duration.ofSeconds(10);

  private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);
  private static final int READ_ATTEMPTS = 20;

  /** The last lease that was not given back. It may have lapsed. */
  public static Optional<Lease> read(Table table) {
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
      InputFile file = table.io().newInputFile(location(table));
      if (!file.exists()) {
        break;
      }
      try (InputStream in = file.newStream()) {
        return Optional.of(Json.read(new String(in.readAllBytes(), UTF_8), Lease.class));
      } catch (IOException | UncheckedIOException | NotFoundException e) {
        // On a file system the writer may be halfway through replacing it.
        Pause.of(Duration.ofMillis(25));
      }
    }
    return Optional.empty();
  }

  public boolean isLive(Instant now) {
    return now.toEpochMilli() - beatMillis < LAPSE.toMillis();
  }

  /**
   * Returns once no other writer is alive, which takes up to {@link #LAPSE} after one was killed.
   */
  public static void awaitFree(Table table, String runId, String lock) {
    Lease seen = read(table).orElse(null);
    if (seen == null
        || seen.runId.equals(runId)
        || (!lock.isEmpty() && seen.lock.equals(lock))
        || !seen.isLive(Instant.now().minus(CLOCK_SKEW))) {
      return;
    }
    long deadline = System.nanoTime() + LAPSE.toNanos();
    while (System.nanoTime() < deadline) {
      Pause.of(Duration.ofMillis(250));
      Lease now = read(table).orElse(null);
      if (now == null) {
        return;
      }
      if (!now.equals(seen)) {
        throw taken(table.name(), "on " + now.host);
      }
    }
  }

  public static TidemarkException taken(String table, String where) {
    return TidemarkException.refused(
        table
            + " already has a writer, "
            + where
            + ", and a table can have only one. Stop it first, or send the changes through its"
            + " topic with publish or replay --republish.");
  }

  public void write(Table table) throws IOException {
    try (OutputStream out = table.io().newOutputFile(location(table)).createOrOverwrite()) {
      out.write(Json.write(this).getBytes(UTF_8));
    }
  }

  public static void giveBack(Table table) {
    table.io().deleteFile(location(table));
  }

  public static String thisHost() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      return "localhost";
    }
  }

  private static String location(Table table) {
    return ((HasTableOperations) table).operations().metadataFileLocation("tidemark-writer.json");
  }
}
