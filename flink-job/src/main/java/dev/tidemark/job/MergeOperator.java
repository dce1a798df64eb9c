package dev.tidemark.job;

import dev.tidemark.commit.Committable;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.plan.Serialization;
import dev.tidemark.source.ChangeBatch;
import dev.tidemark.source.Signal;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.table.Deletes;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.TableSpec;
import dev.tidemark.write.BackgroundLoad;
import dev.tidemark.write.FlinkSinkOperators;
import dev.tidemark.write.TableMerger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.IOUtils;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.ThreadFactoryBuilder;
import org.jspecify.annotations.Nullable;

/** Hosts a {@link TableMerger} for each table, and reports their files ahead of each barrier. */
final class MergeOperator extends AbstractStreamOperator<byte[]>
    implements OneInputStreamOperator<byte[], byte[]>, BoundedOneInput {
  private static final long serialVersionUID = 1L;

  /** So that a small table's load is not merged behind a large one's. */
  private static final int LOADS_AT_ONCE = 3;

  private final JobPlan plan;
  private transient ExecutorService loadThreads;
  private transient Map<String, BackgroundLoad> loads;
  private transient Map<String, Hosted> tables;
  private transient List<TaskReport> outgoing;

  /** A feed's newest attempt. The merger is null once that is over. */
  private record Hosted(TableAttempt attempt, @Nullable TableMerger merger) {}

  MergeOperator(JobPlan plan) {
    this.plan = plan;
  }

  /** No checkpoint is triggered before every task is open, so a long load times none out. */
  @Override
  public void open() throws Exception {
    super.open();
    tables = new HashMap<>();
    outgoing = new ArrayList<>();
    loads = new HashMap<>();
    loadThreads =
        Executors.newFixedThreadPool(
            LOADS_AT_ONCE,
            new ThreadFactoryBuilder().setDaemon(true).setNameFormat("tidemark-merge-%d").build());
    plan.loadAtStart()
        .forEach((feed, table) -> with(new TableAttempt(feed, table, 0), TableMerger::loadEarly));
  }

  @Override
  public void processElement(StreamRecord<byte[]> element) {
    ChangeBatch batch = ChangeBatch.read(element.getValue());
    Signal signal = batch.signal();
    if (signal == null || signal instanceof Signal.Read) {
      with(
          batch.attempt(),
          merger -> {
            BackgroundLoad load = loads.get(batch.attempt().feed());
            if (load == null || !load.postpones(element.getValue())) {
              merger.process(batch);
            }
          });
    } else if (signal instanceof Signal.Loaded loaded) {
      with(batch.attempt(), merger -> startLoad(batch.attempt(), merger, loaded));
    } else {
      if (!(signal instanceof Signal.SplitEnd)) {
        end(batch.attempt());
      }
      if (!(signal instanceof Signal.Over)) {
        outgoing.add(new TaskReport(batch.attempt(), null, signal));
      }
    }
    send();
  }

  /** Does nothing for an attempt that is over. */
  private void with(TableAttempt attempt, Consumer<TableMerger> work) {
    Hosted hosted = tables.get(attempt.feed());
    if (hosted == null || hosted.attempt().number() < attempt.number()) {
      end(attempt);
      hosted = new Hosted(attempt, newMerger(attempt, plan.spec(attempt)));
      tables.put(attempt.feed(), hosted);
    }
    try {
      if (hosted.merger() != null && hosted.attempt().number() == attempt.number()) {
        if (!hosted.attempt().equals(attempt)) {
          throw FencingToken.overtaken(attempt.table());
        }
        work.accept(hosted.merger());
      }
    } catch (RuntimeException e) {
      outgoing.add(
          new TaskReport(attempt, null, new Signal.Failed(plan.isolate(attempt, e, false))));
      end(attempt);
    }
  }

  private TableMerger newMerger(TableAttempt attempt, TableSpec spec) {
    return new TableMerger(
        plan,
        attempt.feed(),
        spec,
        shard(),
        new FlinkSinkOperators(getContainingTask(), getOperatorConfig()));
  }

  /** An attempt has one load, before any change. Each of the task's shards brings the signal. */
  private void startLoad(TableAttempt attempt, TableMerger unused, Signal.Loaded loaded) {
    if (!loads.containsKey(attempt.feed())) {
      unused.close();
      // With equality deletes each flush would be a snapshot, and show the load half done.
      TableMerger merger = newMerger(attempt, plan.spec(attempt).withDeletes(Deletes.POSITION));
      tables.put(attempt.feed(), new Hosted(attempt, merger));
      loads.put(
          attempt.feed(), new BackgroundLoad(plan, attempt, shard(), merger, loaded, loadThreads));
    }
  }

  /**
   * A load is reported only together with the changes and the position that follow it. Nothing is
   * while it is being merged.
   */
  private void report(TableAttempt attempt, TableMerger merger, long checkpoint) {
    BackgroundLoad load = loads.get(attempt.feed());
    if (load == null || load.isBack()) {
      Committable changes = merger.report(checkpoint);
      Stream.concat(
              load == null ? Stream.of() : load.takeReports().stream(), Stream.ofNullable(changes))
          .forEach(written -> outgoing.add(new TaskReport(attempt, written, null)));
    }
  }

  private void end(TableAttempt attempt) {
    Hosted hosted = tables.get(attempt.feed());
    if (hosted == null || hosted.attempt().number() <= attempt.number()) {
      tables.put(attempt.feed(), new Hosted(attempt, null));
      IOUtils.closeAllQuietly(
          loads.remove(attempt.feed()), hosted == null ? null : hosted.merger());
    }
  }

  private KeyShard shard() {
    org.apache.flink.api.common.TaskInfo info = getContainingTask().getEnvironment().getTaskInfo();
    int task = info.getIndexOfThisSubtask();
    String[] folders =
        getContainingTask().getEnvironment().getTaskManagerInfo().getTmpDirectories();
    return new KeyShard(
        task,
        info.getNumberOfParallelSubtasks(),
        plan.shards(),
        Path.of(folders[task % folders.length]));
  }

  private void send() {
    if (!outgoing.isEmpty()) {
      outgoing.forEach(report -> output.collect(new StreamRecord<>(Serialization.encode(report))));
      outgoing.clear();
    }
  }

  private List<TableAttempt> attempts() {
    return tables.values().stream().map(Hosted::attempt).toList();
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) {
    for (TableAttempt attempt : attempts()) {
      with(attempt, merger -> report(attempt, merger, checkpointId));
      send();
    }
  }

  @Override
  public void endInput() {
    for (TableAttempt attempt : attempts()) {
      with(
          attempt,
          merger -> {
            Optional.ofNullable(loads.get(attempt.feed())).ifPresent(BackgroundLoad::await);
            merger.finish(false);
          });
    }
    prepareSnapshotPreBarrier(Long.MAX_VALUE);
    attempts().forEach(this::end);
  }

  @Override
  public void close() throws Exception {
    if (tables != null) {
      attempts().forEach(this::end);
      loadThreads.shutdown();
    }
    plan.lake().close();
    super.close();
  }
}
