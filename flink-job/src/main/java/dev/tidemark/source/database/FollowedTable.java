package dev.tidemark.source.database;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.LogPosition;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Advice;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.SourceRow;
import dev.tidemark.database.TableShape;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.feed.Feed;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.ChangeBatch;
import dev.tidemark.source.ChangeBatcher;
import dev.tidemark.source.ReadCounters;
import dev.tidemark.source.Signal;
import dev.tidemark.supervisor.Supervisor;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.supervisor.TableFailure;
import dev.tidemark.table.FencingToken;
import io.debezium.data.Envelope.Operation;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One source table in the reader: its position, and the decoder of its records. */
final class FollowedTable {
  private static final Logger LOG = LoggerFactory.getLogger(FollowedTable.class);

  enum State {
    /** No attempt is being read. */
    IDLE,
    NEEDS_SNAPSHOT,
    FOLLOWING
  }

  private final JobPlan plan;
  private final DatabaseInput input;
  private final Supervisor supervisor;
  private final Consumer<byte[]> out;
  private final String feed;
  private final String mirror;
  private State state = State.IDLE;
  private DatabaseTable source;
  private Predicate<String> leftOut = column -> false;
  private @Nullable TableEvents events;
  private @Nullable ChangeBatcher batcher;
  private String token = "";
  private String logId = "";
  private boolean hasSlot = true;

  /** Of its {@link LogPosition}. */
  private final Map<String, String> entries = new HashMap<>();

  private long position;
  private long reported;
  private long since = -1;

  /** That of its last change, what a reject calls it, and how many changes it has had. */
  private TableEvents.@Nullable Occasion occasion;

  private @Nullable Origin origin;
  private long index;

  private boolean ownKey;
  private boolean appendOnly;

  /** Before this position, its rows are no state that the source had. */
  private long wholeFrom;

  /** Whether the log has shown a column of which the database has yet to say how it was filled. */
  private boolean undescribed;

  private Instant snapshotDue = Instant.MIN;
  private Instant restedAt = Instant.MIN;

  /** Whether the database has failed to log its changes since its last snapshot. */
  private boolean missedChanges;

  /** Whether the slot has to keep the log from its committed position. */
  private boolean holdsLog = true;

  FollowedTable(
      JobPlan plan,
      DatabaseInput input,
      Supervisor supervisor,
      DatabaseTable source,
      Consumer<byte[]> out) {
    this.plan = plan;
    this.supervisor = supervisor;
    this.out = out;
    this.source = source;
    this.feed = source.name().feed();
    this.mirror = supervisor.tableOf(feed);
    this.input = input;
  }

  String feed() {
    return feed;
  }

  boolean is(State other) {
    return state == other;
  }

  DatabaseTable source() {
    return source;
  }

  long position() {
    return position;
  }

  String offset() {
    return entries.getOrDefault(LogPosition.OFFSET, "");
  }

  /** Takes what the database says of it now. */
  void describe(DatabaseTable now) {
    source = now;
    events = null;
    if (state == State.FOLLOWING && !now.shape().followsFrom(shape())) {
      needSnapshot(DatabaseFeed.RESHAPED);
    } else if (state == State.FOLLOWING) {
      entries.put(LogPosition.SHAPE, now.shape().encode());
    }
    if (undescribed && state == State.NEEDS_SNAPSHOT) {
      wholeFrom = Long.MAX_VALUE;
    }
    undescribed = false;
  }

  private String shape() {
    return entries.getOrDefault(LogPosition.SHAPE, "");
  }

  private void noteColumn(String name) {
    if (state == State.FOLLOWING && !source.columns().contains(name)) {
      entries.put(LogPosition.SHAPE, TableShape.withColumn(shape(), name));
      undescribed = true;
    }
  }

  boolean isUndescribed() {
    return undescribed;
  }

  void needSnapshot(@Nullable String reason) {
    LOG.info("{} gets a snapshot{}", source.name(), reason == null ? "" : ", since " + reason);
    state = State.NEEDS_SNAPSHOT;
    snapshotDue = Instant.MIN;
  }

  /**
   * A transaction changes its rows in a way that the log does not show. That may happen all the
   * time, so the database gets a rest between the snapshots where it can.
   *
   * @param begun whether a part of that transaction may have been passed on
   */
  void missChanges(boolean begun, String reason) {
    needSnapshot(reason);
    if (begun) {
      wholeFrom = Long.MAX_VALUE;
    } else if (plan.mode() == JobPlan.Mode.STREAM) {
      snapshotDue = restedAt;
    }
  }

  void restUntil(Instant time) {
    restedAt = time;
  }

  boolean isSnapshotDue() {
    return state == State.NEEDS_SNAPSHOT && (isHalfway() || !Instant.now().isBefore(snapshotDue));
  }

  /** Whether what has been passed on must not be committed as it is. */
  boolean isHalfway() {
    return state != State.IDLE && (undescribed || position < wholeFrom);
  }

  long wholeFrom() {
    return wholeFrom;
  }

  boolean isAppendOnly() {
    return appendOnly;
  }

  /** Whether a change that its snapshot holds already can be applied again. */
  boolean takesRepeats() {
    return !appendOnly && !ownKey && !source.key().isEmpty();
  }

  /** Ends the attempt if the database has stopped logging all that it needs. */
  void checkSource() {
    Advice problem = source.advice().stream().filter(Advice::blocks).findFirst().orElse(null);
    if (problem != null) {
      missedChanges = true;
      holdsLog = false;
      throw TidemarkException.failed(
          problem.inOneLine()
              + " Changes may have been missed, so if the job is stopped meanwhile, start it with"
              + " --resnapshot.");
    }
  }

  /** Begins the next attempt from what the table has committed. */
  void begin(DatabaseFeed.Log log, ReadCounters counters) {
    state = State.NEEDS_SNAPSHOT;
    wholeFrom = 0;
    logId = log.id();
    hasSlot = log.hasSlots();
    supervisor.begin(feed);
    Feed.Start<DatabaseFeed.Split> start;
    try {
      start = supervisor.start(new DatabaseFeed(log, source));
    } catch (TidemarkException e) {
      holdsLog = false;
      throw e;
    }
    LogPosition stored = missedChanges ? null : start.splits().position();
    holdsLog = stored != null;
    since = stored == null ? -1 : stored.since();
    token = start.from().token();
    // Only now is it known whether a table that is refused needs the log.
    DatabaseFeed.check(start.from(), source);
    ownKey = DatabaseFeed.hasOwnKey(start.from(), source);
    appendOnly = DatabaseFeed.isAppendOnly(start.from(), source);
    leftOut = start.from().mirror()::isLeftOut;
    events = null;
    batcher = new ChangeBatcher(plan, supervisor.attempt(feed), 0, counters);
    if (stored == null) {
      needSnapshot(start.splits().reason());
    } else {
      entries.putAll(stored.entries());
      follow(stored.position(), stored.get(LogPosition.OFFSET));
      describe(source);
    }
  }

  private void follow(long start, String startOffset) {
    state = State.FOLLOWING;
    reach(start, startOffset);
    reported = -1;
    requireNonNull(batcher).start(token);
    report();
  }

  /**
   * What has to be run in the database before its changes can be read. Throws if that would not do.
   */
  List<Advice> preparation(Database database, String slot) {
    DatabaseFeed.check(supervisor.resumption(feed), source);
    List<Advice> steps = database.preparation(source, slot, ownKey);
    DatabaseFeed.refuseProblems(steps);
    if (state == State.FOLLOWING && source.layout().hasLoggedTooLittle(ownKey)) {
      needSnapshot("the database has not logged all of its changes");
    }
    return steps;
  }

  @SuppressWarnings("ReferenceEquality")
  boolean hasChangesOf(TableEvents.Occasion other) {
    return occasion == other;
  }

  /** A change of the primary key becomes a delete and an insert, as it does on Kafka. */
  void change(
      Operation operation,
      @Nullable SourceRow before,
      @Nullable SourceRow after,
      TableEvents.Occasion now,
      long place) {
    if (!hasChangesOf(now)) {
      occasion = now;
      origin = Origin.log(feed, logId, now.position(), now.snapshot());
      index = 0;
    }
    if (events == null) {
      events = new TableEvents(source, input.settings(), leftOut, this::noteColumn);
    }
    if (before != null && after != null && events.isMoved(before, after)) {
      // By their equal clocks, the insert finds its unchanged values in the deleted row.
      long both = index;
      decode(events.of(Operation.DELETE, before, null, now, place, both));
      decode(events.of(Operation.CREATE, null, after, now, place, both));
    } else {
      decode(events.of(operation, before, after, now, place, index));
    }
  }

  private void decode(DirectEvent event) {
    ChangeBatcher open = batcher;
    if (open == null) {
      return;
    }
    try {
      open.decode(
          new RawRecord(
              requireNonNull(origin), index, index++, event.clocks().sourceMicros(), event));
      if (open.isFull()) {
        open.flush(null, out);
      }
    } catch (RuntimeException e) {
      fail(e, true);
    }
  }

  /**
   * Ends the snapshot of the source table, which the database had described as {@link #source}.
   *
   * @param end the snapshot may hold some of the changes before this position too
   */
  void endSnapshot(TableEvents.Occasion snapshot, String startOffset, long end, String slot) {
    if (!token.equals(FencingToken.EMPTY) || reported != 0) {
      // This removes the rows that the snapshot has not read.
      change(Operation.TRUNCATE, null, null, snapshot, snapshot.position());
    }
    if (state == State.NEEDS_SNAPSHOT) {
      since = snapshot.position();
      wholeFrom = end;
      missedChanges = false;
      holdsLog = true;
      entries.put(LogPosition.TABLE, source.name().toString());
      entries.put(LogPosition.SLOT, slot);
      entries.put(LogPosition.SHAPE, source.shape().encode());
      entries.put(LogPosition.SINCE, Long.toString(since));
      entries.put(LogPosition.RUN, plan.runId());
      follow(since, startOffset);
    }
  }

  /** It has been given every transaction up to this position. */
  void reach(long next, String nextOffset) {
    position = next;
    entries.put(LogPosition.OFFSET, nextOffset);
  }

  /** Passes on its changes, and the position that they bring it to. */
  void report() {
    if (batcher != null && reported != 0 && reported != position) {
      reported = position;
      batcher.flush(new LogPosition(logId, position, entries, List.of()), out);
    }
  }

  /** Ends the attempt, so that nothing of it which is not yet committed ever is. */
  void fail(RuntimeException cause, boolean decoding) {
    TableAttempt attempt = supervisor.attempt(feed);
    TableFailure failure = plan.isolate(attempt, cause, decoding);
    // What came before the record cannot be committed without cutting its transaction.
    TableFailure.Sort sort =
        failure.sort() == TableFailure.Sort.RECORD ? TableFailure.Sort.STREAM : failure.sort();
    holdsLog &= state == State.FOLLOWING || batcher == null;
    String message =
        failure.message()
            + (holdsLog && hasSlot && sort != TableFailure.Sort.ALTERED
                ? " Until it goes on, the database has to keep its log, which can fill its disk."
                : "");
    out.accept(
        ChangeBatch.of(
            attempt, new Signal.Failed(new TableFailure(sort, message, failure.alteration())), 0));
    drop();
  }

  /** The source table is gone, so no log is kept for it. */
  void lose() {
    holdsLog = false;
    fail(
        TidemarkException.failed(
            "The database no longer has "
                + source.name()
                + ". If that is meant, start the job again without it."),
        false);
  }

  boolean canGoOn(DatabaseFeed.Log log) {
    return logId.equals(log.id()) && log.gaps().apply(position).isEmpty();
  }

  boolean isUnprepared() {
    return !source.layout().isPrepared(ownKey);
  }

  /** Has every task forget the attempt. */
  void drop() {
    if (state != State.IDLE) {
      IntStream.range(0, plan.shards())
          .forEach(
              shard ->
                  out.accept(ChangeBatch.of(supervisor.attempt(feed), new Signal.Over(), shard)));
    }
    state = State.IDLE;
    undescribed = false;
    batcher = null;
    occasion = null;
    reported = 0;
  }

  /** The position that it would go on from after a crash; empty if it would get a snapshot. */
  OptionalLong committed() {
    Table table = holdsLog ? plan.lake().find(mirror) : null;
    if (table == null) {
      return OptionalLong.empty();
    }
    LogPosition stored = Ledger.of(table).positions(LogPosition.class).get(feed);
    long next =
        stored != null && (since < 0 || stored.since() == since) ? stored.position() : since;
    return next < 0 ? OptionalLong.empty() : OptionalLong.of(next);
  }
}
