package dev.tidemark.commit;

import dev.tidemark.table.FencingToken;
import dev.tidemark.table.OvertakenException;
import dev.tidemark.table.SideFile;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.Table;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.ThreadFactoryBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Asks a job to commit nothing to a table while a command rewrites it. The hold is renewed every
 * few seconds, and lapses if the command is killed. It only saves work: the fencing token is what
 * keeps the two from overwriting each other.
 */
public final class Hold implements AutoCloseable {
  private static final String FILE = "tidemark-hold.json";
  private static final int FORMAT = 1;

  record Stored(int format, long untilMillis) {}

  private final SideFile file;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          new ThreadFactoryBuilder().setDaemon(true).setNameFormat("tidemark-hold").build());
  private boolean closed;

  @SuppressWarnings("FutureReturnValueIgnored")
  public Hold(Table table) {
    file = SideFile.of(table, FILE);
    renew();
    timer.scheduleWithFixedDelay(
        this::renew, Lease.BEAT.toMillis(), Lease.BEAT.toMillis(), TimeUnit.MILLISECONDS);
  }

  public static boolean isOn(@Nullable Table table) {
    return table != null
        && SideFile.of(table, FILE)
            .read(Stored.class)
            .filter(hold -> hold.untilMillis() > System.currentTimeMillis())
            .isPresent();
  }

  /** What a job throws when it finds a table held. */
  public static OvertakenException overtaken(String table) {
    return new OvertakenException(table + " is being altered; starting again when that is done");
  }

  /** Whether a writer was overtaken by a command that works beside it, which is no failure. */
  public static boolean explainsChange(@Nullable Table table) {
    return isOn(table) || FencingToken.isOfCommand(FencingToken.of(table));
  }

  private synchronized void renew() {
    if (!closed) {
      file.write(new Stored(FORMAT, System.currentTimeMillis() + Lease.LAPSE.toMillis()));
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    timer.shutdown();
    file.delete();
  }
}
