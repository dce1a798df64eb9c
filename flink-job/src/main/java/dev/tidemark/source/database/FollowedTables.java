package dev.tidemark.source.database;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Advice;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.feed.FeedTables;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.Feedback;
import dev.tidemark.source.ReadCounters;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The source tables that a job mirrors, kept in step with what the database has. */
final class FollowedTables {
  private static final Logger LOG = LoggerFactory.getLogger(FollowedTables.class);

  private static final Duration LOCK_PATIENCE = Duration.ofMinutes(1);

  /** Other tables wait meanwhile, and this one is tried again by itself. */
  private static final Duration LOCK_PATIENCE_AMONG_OTHERS = Duration.ofSeconds(3);

  private final JobPlan plan;
  private final DatabaseInput input;
  private final ReadCounters counters;
  private final Consumer<byte[]> out;
  private final FeedTables names;
  private final Map<String, FollowedTable> byFeed = new TreeMap<>();

  /** By feed, the attempt that the committer has ended before the table was looked at. */
  private final Map<String, Integer> endedUnread = new HashMap<>();

  FollowedTables(JobPlan plan, DatabaseInput input, ReadCounters counters, Consumer<byte[]> out) {
    this.plan = plan;
    this.input = input;
    this.counters = counters;
    this.out = out;
    this.names = new FeedTables(plan.lake(), plan.routing());
  }

  List<FollowedTable> in(FollowedTable.State state) {
    return byFeed.values().stream().filter(table -> table.is(state)).toList();
  }

  List<FollowedTable> dueForSnapshot() {
    return byFeed.values().stream().filter(FollowedTable::isSnapshotDue).toList();
  }

  boolean isAnyHalfway() {
    return byFeed.values().stream().anyMatch(FollowedTable::isHalfway);
  }

  int size() {
    return byFeed.size();
  }

  void ended(Feedback.Ended ended) {
    FollowedTable table = byFeed.get(ended.attempt().feed());
    if (table == null) {
      endedUnread.put(ended.attempt().feed(), ended.attempt().number());
    } else {
      table.ended(ended);
    }
  }

  void checkRetries() {
    byFeed.values().forEach(FollowedTable::checkRetry);
  }

  /**
   * Finds new, altered and dropped tables, and begins the attempts that are due. Returns whether
   * the log has to be read for other tables than before.
   */
  boolean look(Database database) {
    Set<QualifiedName> read = loggedNames();
    Set<String> present = describe(database);
    List<FollowedTable> relieved =
        byFeed.values().stream()
            .filter(table -> present.contains(table.source().name().feed()))
            .filter(table -> Relief.give(database, table.source(), input.slot()))
            .toList();
    if (!relieved.isEmpty()) {
      describe(database);
    }
    for (FollowedTable table : byFeed.values()) {
      if (!present.contains(table.source().name().feed())
          && !table.is(FollowedTable.State.WAITING)) {
        if (table.is(FollowedTable.State.DUE)) {
          table.postpone();
        } else {
          table.lose();
        }
      }
    }
    in(FollowedTable.State.FOLLOWING)
        .forEach(table -> guarded(database, table, table::checkSource));
    List<FollowedTable> due = in(FollowedTable.State.DUE);
    if (!due.isEmpty()) {
      TableStart.Context context =
          TableStart.Context.of(plan.lake(), input, plan.runId(), database);
      due.forEach(table -> guarded(database, table, () -> table.begin(context, names, counters)));
    }
    boolean changed = false;
    for (FollowedTable table : byFeed.values()) {
      if (table.is(FollowedTable.State.NEEDS_SNAPSHOT)
          || (table.is(FollowedTable.State.FOLLOWING) && table.isUnprepared())) {
        guarded(database, table, () -> prepare(database, table));
        changed = true;
      }
    }
    if (changed) {
      describe(database);
    }
    return !due.isEmpty() || !read.containsAll(loggedNames());
  }

  private Set<QualifiedName> loggedNames() {
    return in(FollowedTable.State.FOLLOWING).stream()
        .flatMap(table -> table.source().loggedAs().stream())
        .collect(Collectors.toSet());
  }

  /**
   * Before each reading of the log. Debezium would make a slot that is missing, and PostgreSQL
   * would start later than it is asked to, both without a word.
   */
  void checkLog(Database database) {
    TableStart.Context context = TableStart.Context.of(plan.lake(), input, plan.runId(), database);
    for (FollowedTable table : in(FollowedTable.State.FOLLOWING)) {
      if (!table.canGoOn(context)) {
        throw new IllegalStateException(
            "The database's log no longer has the position of " + table.source().name());
      }
    }
    if (plan.mode() != JobPlan.Mode.REPLAY) {
      committed()
          .ifPresent(
              position ->
                  database.release(
                      input.slot(),
                      Math.min(
                          position,
                          in(FollowedTable.State.FOLLOWING).stream()
                              .mapToLong(FollowedTable::position)
                              .min()
                              .orElse(position))));
    }
  }

  private Set<String> describe(Database database) {
    Set<String> present = new HashSet<>();
    for (DatabaseTable source :
        database.tables(name -> plan.routing().includes(name.feed()), input.slot())) {
      String feed = source.name().feed();
      if (!present.add(feed)) {
        throw new SuppressRestartsException(
            TidemarkException.refused(
                "Two tables are both called "
                    + feed
                    + " once their dots are replaced. Rename one, or leave both out with"
                    + " --exclude-topic."));
      }
      byFeed
          .computeIfAbsent(
              feed,
              unused ->
                  new FollowedTable(
                      plan, names.of(feed).name(), source, endedUnread.getOrDefault(feed, -1), out))
          .describe(source);
    }
    return present;
  }

  private void prepare(Database database, FollowedTable table) {
    Duration patience =
        plan.mode() == JobPlan.Mode.STREAM && plan.routing().hasSeveralTables()
            ? LOCK_PATIENCE_AMONG_OTHERS
            : LOCK_PATIENCE;
    for (Advice step : table.preparation(database, input.slot())) {
      LOG.warn("{} Running: {}", step.text(), String.join("; ", step.sql()));
      try {
        step.sql().forEach(sql -> database.execute(sql, patience));
      } catch (DatabaseProblem e) {
        List<String> byHand = List.of(database.impatiently(step.sql().toArray(String[]::new)));
        throw database.isConnected()
            ? TidemarkException.failed(
                e.getMessage() + " " + new Advice(true, step.text(), byHand).inOneLine())
            : e;
      }
    }
  }

  /** A failure ends the table's attempt, unless it is the database that has failed. */
  private static void guarded(Database database, FollowedTable table, Runnable work) {
    try {
      work.run();
    } catch (RuntimeException e) {
      if (e instanceof DatabaseProblem && !database.isConnected()) {
        throw new IllegalStateException(e.getMessage());
      }
      table.fail(e, false);
    }
  }

  /** The lowest position that a table would go on from after a crash, in this job or outside it. */
  OptionalLong committed() {
    return LongStream.concat(
            byFeed.values().stream().flatMapToLong(table -> table.committed().stream()),
            LongStream.of(input.keptFrom()).filter(position -> position < Long.MAX_VALUE))
        .min();
  }
}
