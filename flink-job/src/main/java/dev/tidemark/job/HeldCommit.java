package dev.tidemark.job;

import dev.tidemark.commit.Committable;
import dev.tidemark.common.Question;
import dev.tidemark.common.Question.Course;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The questions that keep one table's commit back, and how long a record may yet explain them. */
final class HeldCommit {
  /** A connector has sent to all partitions by then what it has sent to one. */
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  /** No partition is this far behind another, so a long backlog need not be read to its end. */
  private static final Duration LONGEST = Duration.ofMinutes(10);

  private final Map<Integer, Question> byTask = new TreeMap<>();
  private final Map<Integer, Long> read = new HashMap<>();
  private final NullDefaults defaults = new NullDefaults();
  private Instant since = Instant.MIN;
  private @Nullable Map<Integer, Long> ends;

  void add(Committable report) {
    if (report.progress() != null) {
      read.putAll(report.progress().offsets());
    }
    Question now = report.question();
    Question before = now == null ? byTask.remove(report.task()) : byTask.put(report.task(), now);
    if (defaults.add(report.properties())
        || report.waiting()
        || (now != null && !now.equals(before))) {
      since = Instant.now();
      ends = null;
    }
  }

  /** Null if the commit can be made. */
  @Nullable Question question(Lake lake, TableSpec spec) {
    return Stream.concat(byTask.values().stream(), Stream.ofNullable(defaults.question(lake, spec)))
        .min(Comparator.comparing(Question::course))
        .orElse(null);
  }

  /**
   * Whether no record can be expected to explain it any more.
   *
   * @param unread gives the ends of the partitions that have records beyond these offsets
   */
  boolean isDue(Question question, @Nullable UnaryOperator<Map<Integer, Long>> unread) {
    Duration held = Duration.between(since, Instant.now());
    if (question.course() == Course.CERTAIN
        || (question.course() == Course.OPEN && held.compareTo(LONGEST) > 0)) {
      return true;
    }
    if (unread == null || held.compareTo(PATIENCE) < 0) {
      return false;
    }
    ends = ends == null ? unread.apply(read) : ends;
    return ends.entrySet().stream()
        .allMatch(end -> read.getOrDefault(end.getKey(), -1L) >= end.getValue());
  }
}
