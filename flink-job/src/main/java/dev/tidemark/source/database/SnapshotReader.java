package dev.tidemark.source.database;

import dev.tidemark.change.RecordCells;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.SourceRow;
import dev.tidemark.database.SourceSnapshot;
import dev.tidemark.dialect.Databases;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.load.Load;
import dev.tidemark.plan.JobPlan;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.relocated.com.google.common.base.Throwables;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.ThreadFactoryBuilder;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.Uninterruptibles;

/**
 * Opens and reads a database's snapshots on threads and sessions of their own, since an opening
 * waits for the transactions that are under way. What comes of them is posted to the log's reader.
 */
final class SnapshotReader implements AutoCloseable {
  private static final int KEYS_AT_ONCE = 10_000;

  private final JobPlan plan;
  private final DatabaseInput input;
  private final Inbox inbox;
  private final BiConsumer<TableLoad, Answer> answers;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          new ThreadFactoryBuilder().setDaemon(true).setNameFormat("tidemark-snapshot-%d").build());
  private final Map<TableLoad, AtomicBoolean> cancelled = new HashMap<>();

  /** The loads for which one is opening. Only one can at a time. */
  private List<TableLoad> opening = List.of();

  /** What another thread may know of a load. */
  private record Job(
      TableLoad load, LoadTarget target, DatabaseTable source, AtomicBoolean cancelled) {}

  /** {@code answers} is given the rows of a snapshot, and every setback. */
  SnapshotReader(
      JobPlan plan, DatabaseInput input, Inbox inbox, BiConsumer<TableLoad, Answer> answers) {
    this.plan = plan;
    this.input = input;
    this.inbox = inbox;
    this.answers = answers;
  }

  List<TableLoad> opening() {
    return opening;
  }

  private Job jobOf(TableLoad load) {
    return new Job(
        load,
        load.target(),
        load.table.source(),
        cancelled.computeIfAbsent(load, unused -> new AtomicBoolean()));
  }

  void cancel(TableLoad load) {
    Optional.ofNullable(cancelled.remove(load)).ifPresent(flag -> flag.set(true));
  }

  /** Fixes the position of these loads, and reads those that need it, the smallest first. */
  void start(List<TableLoad> loads, Runnable ended) {
    List<Job> jobs =
        loads.stream()
            .sorted(Comparator.comparingLong(TableLoad::estimatedRows))
            .map(this::jobOf)
            .toList();
    List<Job> whole = jobs.stream().filter(job -> job.load().isInOneSnapshot()).toList();
    Set<QualifiedName> keyless =
        whole.stream()
            .filter(job -> !job.load().table.keys().takeRepeats())
            .map(job -> job.source().name())
            .collect(Collectors.toSet());
    open(
        jobs,
        keyless,
        (snapshot, occasion) -> {
          for (Job job : jobs) {
            long wholeFrom = snapshot.wholeFrom(job.source());
            String offset = snapshot.offset();
            post(
                job,
                () -> job.load().opened(occasion.position(), offset, occasion.micros(), wholeFrom));
          }
          for (Job job : whole) {
            read(job, occasion, rows -> snapshot.read(job.source(), counting(job, rows)))
                .ifPresent(part -> answer(job, new Answer.Read(part)));
          }
        },
        ended);
  }

  private static Predicate<SourceRow> counting(Job job, Predicate<SourceRow> rows) {
    AtomicLong count = job.load().meter.rowsOfSnapshot;
    return row -> {
      count.lazySet(count.getPlain() + 1);
      return rows.test(row);
    };
  }

  /** Reads a load's doubtful keys again. */
  void reread(TableLoad load, Rereading round) {
    Job job = jobOf(load);
    open(
        List.of(job),
        Set.of(),
        (snapshot, occasion) -> {
          String offset = snapshot.offset();
          post(job, () -> round.opened(occasion.position()));
          try (KeyIndex keys = round.awaitKeys()) {
            read(job, occasion, rows -> readKeys(snapshot, job.source(), keys, rows))
                .ifPresent(
                    part ->
                        inbox.post(
                            () -> {
                              if (load.isClosed()) {
                                load.keeper.delete(Stream.of(part));
                              } else {
                                load.reread(part, offset);
                                round.end();
                              }
                            }));
          }
        },
        () -> {});
  }

  private static boolean readKeys(
      SourceSnapshot snapshot, DatabaseTable table, KeyIndex keys, Predicate<SourceRow> rows) {
    List<byte[]> batch = new ArrayList<>();
    boolean[] read = {true};
    keys.forEach(
        key -> {
          batch.add(key.key());
          if (batch.size() == KEYS_AT_ONCE) {
            read[0] = read[0] && snapshot.read(table, batch.iterator(), rows);
            batch.clear();
          }
        });
    return read[0] && (batch.isEmpty() || snapshot.read(table, batch.iterator(), rows));
  }

  private void open(
      List<Job> jobs,
      Set<QualifiedName> keyless,
      BiConsumer<SourceSnapshot, TableEvents.Occasion> work,
      Runnable ended) {
    List<TableLoad> loads = jobs.stream().map(Job::load).toList();
    opening = loads;
    @SuppressWarnings("ReferenceEquality")
    Runnable opened = () -> opening = opening == loads ? List.of() : opening;
    threads.execute(
        () -> {
          try (Database session = Databases.open(input.login());
              SourceSnapshot snapshot =
                  session.openSnapshot(
                      input.request(jobs.stream().map(Job::source).toList()), keyless)) {
            jobs.get(0).target().checkServer(session.logId());
            inbox.post(opened);
            long micros = RecordCells.micros(Instant.now());
            work.accept(snapshot, new TableEvents.Occasion(snapshot.position(), micros, 0, true));
          } catch (RuntimeException e) {
            jobs.forEach(job -> fail(job, e));
          } catch (Error e) {
            inbox.post(() -> Throwables.throwIfUnchecked(e));
          } finally {
            inbox.post(opened);
            inbox.post(ended);
          }
        });
  }

  /** Empty if that has failed, which the load is then told. */
  private Optional<Load.Part> read(
      Job job, TableEvents.Occasion occasion, Predicate<Predicate<SourceRow>> reader) {
    if (job.cancelled().get()) {
      return Optional.empty();
    }
    try (RowReading rows =
        new RowReading(
            plan, input.settings(), job.target(), job.source(), occasion, job.cancelled())) {
      if (reader.test(rows.rows(0))) {
        return Optional.of(rows.take());
      }
      answer(job, new Answer.Later(true));
    } catch (RuntimeException e) {
      fail(job, e);
    }
    return Optional.empty();
  }

  private void fail(Job job, RuntimeException failure) {
    post(job, () -> answers.accept(job.load(), Answer.of(failure, plan, job.target().attempt())));
  }

  private void answer(Job job, Answer answer) {
    inbox.post(() -> answers.accept(job.load(), answer));
  }

  private void post(Job job, Runnable step) {
    inbox.post(
        () -> {
          if (!job.load().isClosed()) {
            step.run();
          }
        });
  }

  @Override
  public void close() {
    cancelled.values().forEach(flag -> flag.set(true));
    threads.shutdownNow();
    var unused = Uninterruptibles.awaitTerminationUninterruptibly(threads, Duration.ofSeconds(3));
  }
}
