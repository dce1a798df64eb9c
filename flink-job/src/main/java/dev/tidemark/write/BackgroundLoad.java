package dev.tidemark.write;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.Committable;
import dev.tidemark.commit.HistoryWrites;
import dev.tidemark.commit.Publication;
import dev.tidemark.commit.TableWrites;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.Json;
import dev.tidemark.index.ByteQueue;
import dev.tidemark.load.Load;
import dev.tidemark.load.PartFiles;
import dev.tidemark.load.StoredLoad;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.ChangeBatch;
import dev.tidemark.source.Signal;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.OvertakenException;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.WriteResult;
import org.apache.iceberg.relocated.com.google.common.base.Throwables;

/**
 * Lends a table's merger to another thread while it merges a load, so that the task's other tables
 * and its checkpoints go on. The table's later changes wait meanwhile.
 */
public final class BackgroundLoad implements AutoCloseable {
  private final JobPlan plan;
  private final TableAttempt attempt;
  private final TableSpec spec;
  private final KeyShard shard;
  private final TableMerger merger;
  private final Signal.Loaded signal;
  private final ByteQueue waiting;
  private final Future<List<Committable>> merging;
  private boolean reported;
  private boolean closed;

  /** The merger must be new. */
  public BackgroundLoad(
      JobPlan plan,
      TableAttempt attempt,
      KeyShard shard,
      TableMerger merger,
      Signal.Loaded signal,
      ExecutorService threads) {
    this.plan = plan;
    this.attempt = attempt;
    this.spec = plan.spec(attempt);
    this.shard = shard;
    this.merger = merger;
    this.signal = signal;
    this.waiting = new ByteQueue(shard.scratch());
    this.merging = threads.submit(this::mergeUnlessLost);
  }

  private synchronized List<Committable> mergeUnlessLost() {
    try {
      return closed ? List.of() : merge(Json.read(signal.load(), Load.class));
    } catch (NotFoundException e) {
      StoredLoad.forget(table(), signal.stored());
      throw new OvertakenException(
          "A file that the load of " + spec.name() + " needs is gone or damaged; loading it anew");
    }
  }

  private List<Committable> merge(Load load) {
    Table table = checked(load);
    boolean owner = shard.ownsTable(spec.name());
    List<DataFile> files = PartFiles.dataFiles(table, load);
    Set<String> spent = new HashSet<>(owner ? load.files() : Set.of());
    for (DataFile file : owner ? files : List.<DataFile>of()) {
      InputFile stored = table.io().newInputFile(SnapshotFiles.path(file));
      if (!stored.exists() || stored.getLength() != file.fileSizeInBytes()) {
        throw new NotFoundException("A data file is gone");
      }
      spent.remove(stored.location());
      spent.remove(SnapshotFiles.path(file));
    }
    if (owner && !signal.stored().isEmpty()) {
      spent.add(SideFile.besideMetadata(table, signal.stored()).location());
    }
    merger.expect(files);
    Counts counts = new Counts();
    boolean takesFiles = requireNonNull(load.start()).way() == Load.Way.FILES;
    if (takesFiles
        && plan.mode() != JobPlan.Mode.STREAM
        && load.parts().allMatch(part -> part.spool() == null)) {
      // No row can be there twice, and no change may ever need the index.
      counts.add(Kind.INSERTED, owner ? files.stream().mapToLong(DataFile::recordCount).sum() : 0);
    } else {
      TableLoader.Open open = merger.load();
      if (open != null) {
        counts.add(Kind.INSERTED, takesFiles ? open.loaded().live() : 0);
        new LoadMerge(merger, open, checked(load), load, signal).run();
      }
    }
    WriteResult added = WriteResult.builder().addDataFiles(files).build();
    Committable publication =
        new Committable(
            attempt.feed(),
            shard.task(),
            Map.of(
                spec.name(),
                TableWrites.of(
                    owner && !files.isEmpty() ? List.of(added) : List.of(),
                    Set.of(FencingToken.of(table)))),
            null,
            null,
            counts,
            -1,
            0,
            false,
            Map.of(),
            HistoryWrites.NONE,
            null,
            new Publication(
                Math.min(shard.tasks(), shard.shards()), signal.stored(), List.copyOf(spent)));
    return List.of(publication, merger.reportLoad(!takesFiles));
  }

  private Table table() {
    return TableLoader.existing(plan.lake(), spec.name());
  }

  /** The table, if the load's rows were decoded by the rules that it has now. */
  private Table checked(Load load) {
    Table table = table();
    if (!Load.rulesOf(table, spec).equals(load.basis().rules())) {
      throw FencingToken.overtaken(spec.name());
    }
    return table;
  }

  /** Whether the merger is the task's own again. */
  public boolean isReported() {
    return reported;
  }

  public boolean isMerged() {
    return merging.isDone();
  }

  public void postpone(byte[] batch) {
    waiting.add(batch);
  }

  /** Waits until the load is merged, and gives the merger the changes that have come since. */
  public void report(Consumer<Committable> reports) {
    try {
      merging.get().forEach(reports);
    } catch (ExecutionException e) {
      Throwables.throwIfUnchecked(requireNonNull(e.getCause()));
      throw new IllegalStateException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while a load was merged");
    }
    reported = true;
    waiting.drain(batch -> merger.process(ChangeBatch.read(batch)));
  }

  /** Returns once the other thread has let go of the merger. */
  @Override
  public void close() {
    merging.cancel(true);
    synchronized (this) {
      closed = true;
    }
    waiting.close();
  }
}
