package dev.tidemark.print;

import dev.tidemark.common.Secrets;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** Progress and warnings for the person who started a command. */
public final class Console {
  private static final long PROGRESS_NANOS = Duration.ofSeconds(2).toNanos();

  private final PrintWriter err;
  private final Set<String> said = new HashSet<>();
  private long lastProgress = System.nanoTime();

  public Console(PrintWriter err) {
    this.err = err;
  }

  public synchronized void say(String line) {
    err.println(TextTable.escape(Secrets.hide(line)));
    err.flush();
  }

  public synchronized void sayLines(List<String> lines) {
    lines.forEach(this::say);
  }

  public synchronized void warnOnce(String line) {
    if (said.add(line)) {
      say("warning: " + line);
    }
  }

  /** At most one line every two seconds. */
  public synchronized void progress(Supplier<String> line) {
    if (System.nanoTime() - lastProgress >= PROGRESS_NANOS) {
      lastProgress = System.nanoTime();
      say(line.get());
    }
  }
}
