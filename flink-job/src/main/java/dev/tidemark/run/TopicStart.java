package dev.tidemark.run;

import dev.tidemark.avro.RegistryProblem;
import dev.tidemark.commit.Problem;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.decode.Origin;
import dev.tidemark.feed.Resumption;
import dev.tidemark.kafka.Records;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.mirror.Summary;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.print.Console;
import dev.tidemark.source.kafka.TopicFeed;
import dev.tidemark.table.TableSpec;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * What the launcher finds out about one topic before the job starts.
 *
 * @param ends where a bounded run stops; empty for one that goes on
 * @param loads whether the tasks should load the table before the first checkpoint is due
 */
record TopicStart(
    String topic, String table, boolean hasTable, Map<Integer, Long> ends, boolean loads) {
  private static final int SAMPLE_FOR_NEW_TABLE = 500;
  private static final int SAMPLE_FOR_KEY_CHECK = 5;

  /** A table with fewer rows is loaded in no time, and so only once it gets a change. */
  private static final long MANY_ROWS = 100_000;

  /**
   * Creates the table that the first records call for. Among several tables, whatever is wrong with
   * this one is left to the job, which pauses it.
   */
  static TopicStart of(
      Session session,
      TopicRun run,
      JobPlan.Mode mode,
      Topics topics,
      TopicLayout layout,
      TableSpec spec) {
    if (!spec.name().equals(run.routing().table(layout.name()).name())) {
      // A table that is only offered to a topic is not created for it.
      return left(topics, layout, spec, false, mode);
    }
    Resumption from = Resumption.of(session.lake(), layout.name(), spec);
    Table table = from.table();
    Console console = session.console();
    boolean several = run.routing().hasSeveralTables();
    boolean streams = mode == JobPlan.Mode.STREAM;
    Map<Integer, Long> starts;
    Map<Integer, Long> ends;
    Sample sample;
    try {
      TopicFeed feed = new TopicFeed(topics, layout, mode == JobPlan.Mode.REPLAY, false);
      starts = from.start(feed, run.acceptGap(), console::warnOnce).splits();
      if (from.position() != null && from.readsAgain()) {
        console.warnOnce(
            "%s or a companion was changed by another writer, so %s is read again from its start."
                .formatted(spec.name(), layout.name()));
      }
      ends = streams ? Map.of() : topics.readableEnds(layout, starts);
      sample = several && table != null ? null : sample(session, topics, layout, from, starts);
    } catch (RegistryProblem e) {
      if (!streams) {
        throw e;
      }
      console.warnOnce(e.getMessage() + " The job keeps trying.");
      return left(topics, layout, spec, table != null, mode);
    } catch (TidemarkException e) {
      if (several) {
        return left(topics, layout, spec, table != null, mode);
      }
      Problem.of(spec.name(), layout.name(), String.valueOf(e.getMessage()), e.alteration(), false)
          .store(session.lake(), spec);
      throw e;
    }
    if (sample != null) {
      sample.createTable(session.lake());
    }
    boolean loads = (!several || isLarge(table)) && (streams || !ends.equals(starts));
    return new TopicStart(layout.name(), spec.name(), table != null, ends, loads);
  }

  private static boolean isLarge(@Nullable Table table) {
    return table != null
        && Summary.figure(table.currentSnapshot(), SnapshotSummary.TOTAL_RECORDS_PROP) >= MANY_ROWS;
  }

  private static TopicStart left(
      Topics topics, TopicLayout layout, TableSpec spec, boolean hasTable, JobPlan.Mode mode) {
    Map<Integer, Long> ends =
        mode == JobPlan.Mode.STREAM ? Map.of() : topics.readableEnds(layout, Map.of());
    return new TopicStart(layout.name(), spec.name(), hasTable, ends, false);
  }

  private static Sample sample(
      Session session,
      Topics topics,
      TopicLayout layout,
      Resumption from,
      Map<Integer, Long> starts) {
    boolean firstRead = from.position() == null;
    Map<Integer, Long> ends = topics.stableEnds(layout);
    Records records = new Records(topics.settings().avro());
    int size = firstRead ? SAMPLE_FOR_NEW_TABLE : SAMPLE_FOR_KEY_CHECK;
    Function<List<Integer>, Sample> sampling =
        partitions -> {
          Sample some = new Sample(from.spec(), from.table(), from.stored());
          for (int partition : partitions) {
            Origin origin = layout.origin(partition);
            long start = starts.getOrDefault(partition, 0L);
            topics.readWhile(
                layout.name(),
                partition,
                start,
                ends.getOrDefault(partition, start),
                record ->
                    some.add(records.raw(origin, record))
                        && (record.offset() < start + size - 1 || some.isGrowing()));
          }
          return some;
        };
    List<Integer> partitions = new ArrayList<>(starts.keySet());
    Sample sample = sampling.apply(partitions);
    if (from.table() == null && sample.isStopped() && partitions.size() > 1) {
      // The source has changed. The table starts as it was first, so that the remedy leads forward.
      Map<Integer, Long> times = new HashMap<>();
      partitions.forEach(each -> times.put(each, sampling.apply(List.of(each)).oldestMicros()));
      partitions.sort(Comparator.comparing(each -> times.getOrDefault(each, 0L)));
      sample = sampling.apply(partitions);
    }
    sample.judge(layout.name(), firstRead, session.options().onBadRecord(), session.console());
    return sample;
  }
}
