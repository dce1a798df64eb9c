package dev.tidemark.print;

import dev.tidemark.commit.LoadProgress;
import dev.tidemark.common.Secrets;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Progress and warnings for the person who started a command. On a terminal, the bars of loads stay
 * below all other lines, so nothing else may write there until {@link #endLoads}.
 */
public final class Console {
  private static final long PROGRESS_NANOS = Duration.ofSeconds(2).toNanos();
  private static final Duration BETWEEN_BARS = Duration.ofMillis(200);
  private static final Duration BETWEEN_LOAD_LINES = Duration.ofSeconds(10);

  private static final String LINE_UP = "\u001b[A";
  private static final String ERASE_BELOW = "\r\u001b[J";
  private static final String WRAP_OFF = "\u001b[?7l";
  private static final String WRAP_ON = "\u001b[?7h";

  private final PrintWriter err;
  private final @Nullable PrintWriter screen;
  private final InstantSource clock;
  private final Set<String> said = new HashSet<>();
  private final LoadBoard loads = new LoadBoard();
  private long lastProgress = System.nanoTime();
  private Instant loadsDue = Instant.MIN;
  private List<String> bars = List.of();

  public Console(PrintWriter err) {
    this(err, null, InstantSource.system());
  }

  /** {@code screen} leads where {@code err} does, if that is a terminal, and escapes nothing. */
  public Console(PrintWriter err, @Nullable PrintWriter screen, InstantSource clock) {
    this.err = err;
    this.screen = screen;
    this.clock = clock;
  }

  public synchronized void say(String line) {
    List<String> below = bars;
    draw(List.of());
    err.println(safe(line));
    err.flush();
    draw(below);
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

  /** Shows a load for as long as this is called about once a second. */
  public synchronized void loading(String table, LoadProgress progress) {
    Instant now = clock.instant();
    if (loads.put(table, progress, now)) {
      say("The load of " + table + " waits for " + progress.waitingFor() + ".");
    }
    if (now.isBefore(loadsDue)) {
      return;
    }
    List<String> lines = screen == null ? loads.sentences(now) : loads.bars(now);
    boolean logs = screen == null && !lines.isEmpty();
    loadsDue = now.plus(logs ? BETWEEN_LOAD_LINES : BETWEEN_BARS);
    if (logs) {
      sayLines(lines);
    } else {
      draw(lines);
    }
  }

  public synchronized void endLoad(String table) {
    loads.remove(table);
    dropSilentLoads();
  }

  /** Takes away the bars of the loads that are no longer told of. */
  public synchronized void dropSilentLoads() {
    if (!bars.isEmpty()) {
      draw(loads.bars(clock.instant()));
    }
  }

  public synchronized void endLoads() {
    loads.clear();
    draw(List.of());
  }

  /** Replaces the bars. Each takes one row, since the terminal is told to cut it at its edge. */
  private void draw(List<String> lines) {
    if (screen == null || lines.equals(bars)) {
      return;
    }
    StringBuilder text = new StringBuilder(LINE_UP.repeat(bars.size()));
    text.append(bars.isEmpty() ? "" : ERASE_BELOW);
    for (String line : lines) {
      // A line that is cut leaves its last character in the last column, so that is a space.
      text.append(WRAP_OFF).append(safe(line)).append(' ').append(WRAP_ON).append('\n');
    }
    screen.print(text);
    screen.flush();
    bars = lines;
  }

  private static String safe(String line) {
    return TextTable.escape(Secrets.hide(line));
  }
}
