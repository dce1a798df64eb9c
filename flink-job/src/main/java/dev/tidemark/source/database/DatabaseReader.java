package dev.tidemark.source.database;

import dev.tidemark.common.Pause;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.dialect.Databases;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.ReadCounters;
import dev.tidemark.supervisor.Ended;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes snapshots and reads the log. A checkpoint can come only between two polls, and no poll ends
 * inside a transaction or a snapshot, so no commit cuts either.
 */
final class DatabaseReader implements SourceReader<byte[], SourceSplit> {
  private static final Logger LOG = LoggerFactory.getLogger(DatabaseReader.class);
  private static final Duration TICK = Duration.ofMillis(50);
  private static final Duration LOOK_EVERY = Duration.ofSeconds(3);
  private static final Duration MOMENT = Duration.ofMillis(10);
  private static final Duration RETRY = Duration.ofSeconds(2);

  /** An idle table's position costs a commit, so many are brought up to date less often. */
  private static final Duration RELEASE_A_TABLE = Duration.ofSeconds(1);

  /** A slot is moved on once so much has been logged for other tables alone. */
  private static final long IDLE_BYTES = 1 << 20;

  private final JobPlan plan;
  private final DatabaseInput input;
  private final SourceReaderContext context;
  private final FollowedTables tables;
  private final Queue<Ended> ended = new ArrayDeque<>();

  /** The tables with changes since the last checkpoint. They all end it at one position. */
  private final Set<FollowedTable> changed = new HashSet<>();

  private Consumer<byte[]> out = batch -> {};
  private @Nullable Database database;
  private @Nullable LogReading log;
  private @Nullable String trouble;
  private Instant nextLook = Instant.MIN;
  private Instant nextRelease = Instant.now();
  private Instant nextTry = Instant.MIN;

  /** Whether part of a transaction or of a snapshot has been passed on. */
  private boolean halfway;

  DatabaseReader(JobPlan plan, DatabaseInput input, SourceReaderContext context) {
    this.plan = plan;
    this.input = input;
    this.context = context;
    this.tables =
        new FollowedTables(
            plan, input, new ReadCounters(context.metricGroup()), batch -> out.accept(batch));
  }

  @Override
  public InputStatus pollNext(ReaderOutput<byte[]> output) throws InterruptedException {
    out = output::collect;
    for (Ended each = ended.poll(); each != null; each = ended.poll()) {
      tables.ended(each);
    }
    if (Instant.now().isBefore(nextTry)) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    try {
      database = database == null ? Databases.open(input.login()) : database;
      InputStatus status = step(database);
      while (tables.isAnyHalfway()) {
        Pause.of(status == InputStatus.NOTHING_AVAILABLE ? MOMENT : Duration.ZERO);
        status = step(database);
      }
      return status;
    } catch (DatabaseProblem e) {
      if (halfway || tables.isAnyHalfway() || plan.mode() != JobPlan.Mode.STREAM) {
        // Only a restart takes back what has been passed on.
        throw e;
      }
      changed.forEach(FollowedTable::report);
      disconnect();
      tell(e.getMessage());
      nextTry = Instant.now().plus(RETRY);
      return InputStatus.NOTHING_AVAILABLE;
    }
  }

  private InputStatus step(Database session) throws InterruptedException {
    boolean streams = plan.mode() == JobPlan.Mode.STREAM;
    if (streams) {
      tables.review();
    }
    boolean begins = !tables.due().isEmpty();
    if (begins
        || tables.isAnyUndescribed()
        || !tables.dueForSnapshot().isEmpty()
        || Instant.now().isAfter(nextLook)) {
      if (tables.look(session)) {
        closeLog();
      }
      nextLook = Instant.now().plus(LOOK_EVERY);
    }
    List<FollowedTable> unread = tables.dueForSnapshot();
    if (!unread.isEmpty()) {
      snapshot(session, unread);
      return InputStatus.MORE_AVAILABLE;
    }
    List<FollowedTable> following = tables.in(FollowedTable.State.FOLLOWING);
    if (!streams && following.stream().allMatch(table -> table.position() >= end(table))) {
      // The log may have shown a column that the table no longer has.
      tables.look(session);
      if (!tables.in(FollowedTable.State.NEEDS_SNAPSHOT).isEmpty()) {
        return InputStatus.MORE_AVAILABLE;
      }
      following.forEach(FollowedTable::report);
      disconnect();
      return InputStatus.END_OF_INPUT;
    }
    if (following.isEmpty()) {
      closeLog();
      return InputStatus.NOTHING_AVAILABLE;
    }
    return read(session);
  }

  /** Where a bounded run may leave the table. */
  private long end(FollowedTable table) {
    return Math.max(input.end(), table.wholeFrom());
  }

  private void snapshot(Database session, List<FollowedTable> unread) {
    closeLog();
    halfway = true;
    Instant began = Instant.now();
    TableLoads.take(session, input, unread);
    Instant rested = Instant.now().plus(Duration.between(began, Instant.now()).multipliedBy(2));
    unread.forEach(table -> table.restUntil(rested));
    halfway = false;
  }

  private InputStatus read(Database session) throws InterruptedException {
    if (log == null) {
      tables.checkLog(session);
    }
    List<FollowedTable> following = tables.in(FollowedTable.State.FOLLOWING);
    if (following.isEmpty()) {
      return InputStatus.MORE_AVAILABLE;
    }
    LogReading open = log == null ? new LogReading(session, input, following, changed) : log;
    log = open;
    long end =
        plan.mode() == JobPlan.Mode.STREAM
            ? Long.MAX_VALUE
            : following.stream().mapToLong(this::end).max().orElseThrow();
    boolean any;
    try {
      any = open.read(end);
    } catch (DatabaseProblem e) {
      halfway = open.isInTransaction();
      confirm(open);
      throw e;
    }
    confirm(open);
    changed.forEach(FollowedTable::report);
    if (any) {
      tell(null);
    }
    if (plan.mode() == JobPlan.Mode.STREAM && Instant.now().isAfter(nextRelease)) {
      release(session, open, following, any);
    }
    return any ? InputStatus.MORE_AVAILABLE : InputStatus.NOTHING_AVAILABLE;
  }

  /** Until that is done, what has been passed on must not be committed. */
  private void confirm(LogReading open) {
    if (!halfway) {
      halfway = true;
      open.confirm();
      halfway = false;
    }
  }

  /** The slot is told only of what the catalog says that every table has committed. */
  private void release(
      Database session, LogReading open, List<FollowedTable> following, boolean busy) {
    OptionalLong committed = tables.committed();
    following.forEach(FollowedTable::report);
    open.acknowledge(Math.min(committed.orElse(Long.MAX_VALUE), open.position()));
    if (trouble != null || (!busy && session.bytesAfter(open.position()) > IDLE_BYTES)) {
      session.markEnd();
    }
    nextRelease =
        Instant.now()
            .plus(
                ObjectUtils.max(
                    plan.commitInterval(), RELEASE_A_TABLE.multipliedBy(tables.size())));
  }

  private void tell(@Nullable String message) {
    if (!Objects.equals(trouble, message)) {
      trouble = message;
      LOG.warn("{}", Objects.requireNonNullElse(message, "The database answers again."));
      context.sendSourceEventToCoordinator(new DatabaseSource.Trouble(message));
    }
  }

  private void closeLog() {
    if (log != null) {
      log.close();
      log = null;
    }
  }

  private void disconnect() {
    closeLog();
    if (database != null) {
      database.close();
      database = null;
    }
    nextLook = Instant.MIN;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return new CompletableFuture<Void>()
        .completeOnTimeout(null, TICK.toMillis(), TimeUnit.MILLISECONDS);
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    ended.add(((DatabaseSource.AttemptEnded) event).ended());
  }

  @Override
  public List<SourceSplit> snapshotState(long checkpointId) {
    changed.clear();
    return List.of();
  }

  @Override
  public void start() {}

  @Override
  public void addSplits(List<SourceSplit> splits) {}

  @Override
  public void notifyNoMoreSplits() {}

  @Override
  public void close() {
    disconnect();
    plan.lake().close();
  }
}
