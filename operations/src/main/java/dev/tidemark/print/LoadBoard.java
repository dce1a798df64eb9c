package dev.tidemark.print;

import dev.tidemark.commit.LoadProgress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.apache.commons.lang3.StringUtils;

/** The loads that are under way, and the few lines that show them. */
final class LoadBoard {
  /** A load that ends sooner is never shown. */
  private static final Duration SHOWN_AFTER = Duration.ofSeconds(2);

  /** A load is told of every second, so one that is silent for this long is over. */
  private static final Duration OVER_AFTER = Duration.ofSeconds(5);

  private static final int MOST_TABLES = 5;
  private static final int NAME_CHARACTERS = 32;
  private static final int BAR_CHARACTERS = 16;

  private record Entry(String table, LoadProgress progress, Instant firstTold, Instant lastTold) {}

  private final Map<String, Entry> entries = new LinkedHashMap<>();

  /** Returns whether it now waits for something that no load was waiting for. */
  boolean put(String table, LoadProgress progress, Instant now) {
    String waitingFor = progress.waitingFor();
    boolean news =
        waitingFor != null
            && entries.values().stream()
                .noneMatch(
                    other -> !isOver(other, now) && waitingFor.equals(other.progress.waitingFor()));
    Entry before = entries.get(table);
    Instant first = before == null || isOver(before, now) ? now : before.firstTold;
    entries.put(table, new Entry(table, progress, first, now));
    return news;
  }

  void remove(String table) {
    entries.remove(table);
  }

  void clear() {
    entries.clear();
  }

  /** For a log. */
  List<String> sentences(Instant now) {
    return lines(now, (entry, width) -> entry.table + " is loading: " + figures(entry));
  }

  /** For a terminal. */
  List<String> bars(Instant now) {
    return lines(
        now,
        (entry, width) -> {
          int filled = Math.min(100, entry.progress.percent()) * BAR_CHARACTERS / 100;
          return "%s [%s] %s"
              .formatted(
                  StringUtils.rightPad(TextTable.shorten(entry.table, NAME_CHARACTERS), width),
                  StringUtils.rightPad(StringUtils.repeat('#', filled), BAR_CHARACTERS, '-'),
                  figures(entry));
        });
  }

  /** {@code line} is also given the width of the column of names. */
  private List<String> lines(Instant now, BiFunction<Entry, Integer, String> line) {
    entries.values().removeIf(entry -> isOver(entry, now));
    List<Entry> due =
        entries.values().stream()
            .filter(entry -> !entry.lastTold.isBefore(entry.firstTold.plus(SHOWN_AFTER)))
            // Those that are being read come before those that wait for their turn.
            .sorted(Comparator.comparing(entry -> entry.progress.rows() == 0))
            .toList();
    List<Entry> shown = due.subList(0, Math.min(due.size(), MOST_TABLES));
    int longest = shown.stream().mapToInt(entry -> entry.table.length()).max().orElse(0);
    List<String> lines = new ArrayList<>();
    shown.forEach(entry -> lines.add(line.apply(entry, Math.min(longest, NAME_CHARACTERS))));
    if (due.size() > shown.size()) {
      lines.add("and " + Figures.count(due.size() - shown.size(), "more table"));
    }
    return lines;
  }

  private static String figures(Entry entry) {
    LoadProgress at = entry.progress;
    return at.waitingFor() == null
        ? Figures.load(at.percent(), at.rows(), at.secondsLeft())
        : Figures.load(at.percent(), at.rows(), null) + ", waiting for " + at.waitingFor();
  }

  private static boolean isOver(Entry entry, Instant now) {
    return now.isAfter(entry.lastTold.plus(OVER_AFTER));
  }
}
