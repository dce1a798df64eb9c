package dev.tidemark.maintenance;

import dev.tidemark.commit.Commits;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.DeleteFiles;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.IcebergVersion;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableFormat;
import dev.tidemark.table.scan.DeadRows;
import dev.tidemark.table.scan.Partition;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.SnapshotLayout;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.Tasks;
import org.apache.iceberg.util.ThreadPools;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Commits a round as one snapshot, which holds the same rows as the one before it.
 *
 * <p>A job goes on deleting rows of the files that a round copies, and to give way would mean never
 * to land. So those deletes are carried over: rows are copied in order, and a row's new position is
 * its rank among the copied ones. Equality deletes still reach the copies, which take the sequence
 * number of the round's snapshot.
 *
 * <p>All checks go by the files that the table has now, since not every catalog shows its history.
 */
public final class RoundCommit {
  private final Table table;
  private final long sequence;
  private final SnapshotLayout start;
  private final SnapshotLayout now;
  private final Map<String, DeleteFile> deletesNow = new HashMap<>();
  private final DeleteFiles deleteFiles;
  private final FileChanges changes = new FileChanges();

  private RoundCommit(Table staged, long sequence, SnapshotLayout start) {
    this.table = staged;
    this.sequence = sequence;
    this.start = start;
    this.now = SnapshotLayout.of(staged, staged.currentSnapshot());
    this.deleteFiles = new DeleteFiles(staged, new NewFiles(staged));
    now.deletes().forEach(file -> deletesNow.put(SnapshotFiles.id(file), file));
  }

  /**
   * Commits the work of all the tasks of a round, of which {@code task} is one.
   *
   * @throws ConcurrentCommitException if it no longer fits the table
   */
  public static MaintenanceResult commit(Table table, RewriteTask task, RewriteResult work) {
    boolean[] sent = {false};
    try {
      SnapshotLayout start = task.layout(table);
      return Commits.compute(
          table,
          staged -> {
            MaintenanceResult result =
                new RoundCommit(staged, task.start().sequenceNumber(), start).commit(work);
            sent[0] = true;
            return result;
          });
    } catch (ConcurrentCommitException e) {
      // A commit that was sent may have landed, or may yet, whatever the catalog answered.
      if (!sent[0]) {
        work.discard(table.io());
      }
      throw e;
    }
  }

  private MaintenanceResult commit(RewriteResult work) {
    if (sequence < Mirror.of(table).get(Committed.PURGED_AT)) {
      throw new ConcurrentCommitException("erase has removed the files that were in no snapshot");
    }
    checkNotRolledBack();
    Stream.concat(work.addedData().stream(), work.addedDeletes().stream())
        .forEach(file -> Partition.widen(table, file));
    if (!start.loose().isEmpty()) {
      // What was converted leaves out the positions that other delete files had.
      start.attached().keySet().forEach(this::checkStillDeleted);
    }
    for (DeleteFile file : start.loose()) {
      changes.removedDeletes().add(present(deletesNow, SnapshotFiles.path(file)));
    }
    work.mergedDeletes().forEach(path -> changes.removedDeletes().add(present(deletesNow, path)));
    work.addedDeletes().forEach(file -> checkAdded(file, work));
    changes.removedDeletes().addAll(now.dangling());
    changes.addedDeletes().addAll(work.addedDeletes());
    for (RewriteResult.Copy copy : work.copies()) {
      for (RewriteResult.Source source : copy.sources()) {
        changes.removedData().add(present(now.data(), source.path()));
      }
    }
    List<DeleteFile> later = laterLooseDeletes();
    Queue<FileChanges> replaced = new ConcurrentLinkedQueue<>();
    Tasks.foreach(work.copies())
        .stopOnFailure()
        .executeWith(work.copies().size() > 2 ? ThreadPools.getWorkerPool() : null)
        .run(copy -> replaced.add(replace(copy)));
    replaced.forEach(changes::addAll);
    if (changes.removedData().isEmpty() && changes.removedDeletes().isEmpty()) {
      return MaintenanceResult.NOTHING;
    }

    long equality = changes.removedDeletes().stream().filter(SnapshotFiles::isEquality).count();
    changes.asMaintenance(table, sequence, equality > 0 && !work.addedDeletes().isEmpty()).commit();
    // Iceberg drops the delete files that are older than all the data files it keeps, and overlooks
    // that the files being added are older still. The deleted rows would come back.
    if (!changes.addedData().isEmpty()
        && !later.isEmpty()
        && !paths(SnapshotFiles.deletesOf(table, table.currentSnapshot()))
            .containsAll(paths(later))) {
      throw new ConcurrentCommitException("rows of the rewritten files were deleted meanwhile");
    }
    return new MaintenanceResult(
        equality,
        changes.removedDeletes().size() - equality,
        changes.addedDeletes().size(),
        changes.removedData().size(),
        changes.addedData().size(),
        Stream.concat(changes.addedData().stream(), changes.addedDeletes().stream())
            .mapToLong(ContentFile::fileSizeInBytes)
            .sum(),
        0,
        0,
        0);
  }

  /**
   * In table format 3, an added delete file must be a deletion vector, and take the place of all
   * others.
   */
  private void checkAdded(DeleteFile added, RewriteResult work) {
    DataFile target = present(now.data(), SnapshotFiles.target(added));
    if (TableFormat.hasVectors(table)
        && !(SnapshotFiles.isVector(added)
            && now.attachedTo(target).stream()
                .map(SnapshotFiles::id)
                .allMatch(work.mergedDeletes()::contains))) {
      throw new ConcurrentCommitException("rows of the same files were deleted meanwhile");
    }
  }

  /** Only a rollback brings back a file from before the round's snapshot. */
  private void checkNotRolledBack() {
    Set<String> known = paths(start.deletes());
    known.addAll(start.data().keySet());
    Snapshot head = table.currentSnapshot();
    if (head == null
        || head.sequenceNumber() < sequence
        || Stream.concat(now.data().values().stream(), deletesNow.values().stream())
            .anyMatch(
                file ->
                    !SnapshotFiles.isAddedAfter(file, sequence)
                        && !known.contains(SnapshotFiles.path(file)))) {
      throw new ConcurrentCommitException("the table was rolled back");
    }
  }

  /** The loose delete files that came after the round's snapshot. They stay as they are. */
  private List<DeleteFile> laterLooseDeletes() {
    Set<String> known = paths(start.loose());
    List<DeleteFile> later =
        now.loose().stream().filter(file -> !known.contains(SnapshotFiles.path(file))).toList();
    DeadRows missed =
        new DeadRows(table, changes.removedData())
            .apply(later.stream().filter(file -> !SnapshotFiles.isEquality(file)).toList());
    if (changes.removedData().stream().anyMatch(file -> !missed.of(file).isEmpty())) {
      throw new ConcurrentCommitException("another writer deleted positions in a rewritten file");
    }
    return later.stream().filter(SnapshotFiles::isEquality).toList();
  }

  /** A job merges a file's small delete files, so their positions count and not their names. */
  private void checkStillDeleted(String path) {
    DataFile file = now.data().get(path);
    if (file != null
        && !paths(now.attachedTo(file)).containsAll(paths(start.attachedTo(file)))
        && !deleteFiles
            .read(file, now.attachedTo(file))
            .contains(deleteFiles.read(file, start.attachedTo(file)))) {
      throw new ConcurrentCommitException("the table was rolled back");
    }
  }

  private FileChanges replace(RewriteResult.Copy copy) {
    FileChanges own = new FileChanges();
    RoaringBitmap carried = new RoaringBitmap();
    long first = 0;
    for (RewriteResult.Source source : copy.sources()) {
      DataFile file = present(now.data(), source.path());
      if (!Objects.equals(
          IcebergVersion.firstRowId(file),
          IcebergVersion.firstRowId(present(start.data(), source.path())))) {
        throw new ConcurrentCommitException("the rows were given their ids meanwhile");
      }
      List<DeleteFile> attached = now.attachedTo(file);
      own.removedDeletes().addAll(attached);
      if (!paths(attached).equals(paths(start.attachedTo(file)))) {
        RoaringBitmap dead = deleteFiles.read(file, attached);
        if (!dead.contains(source.attached())) {
          throw new ConcurrentCommitException("the table was rolled back");
        }
        for (int position : RoaringBitmap.andNot(dead, source.dead())) {
          carried.add(Math.toIntExact(first + position - source.dead().rankLong(position)));
        }
      }
      first += file.recordCount() - source.dead().getLongCardinality();
    }
    if (copy.target() != null) {
      own.addedData().add(copy.target());
      if (!carried.isEmpty()) {
        own.addedDeletes().add(deleteFiles.write(copy.target(), carried));
      }
    }
    return own;
  }

  private static <F> F present(Map<String, F> files, @Nullable String path) {
    F file = files.get(path);
    if (file == null) {
      throw new ConcurrentCommitException("another writer replaced some of the same files");
    }
    return file;
  }

  private static Set<String> paths(Collection<? extends ContentFile<?>> files) {
    return files.stream().map(SnapshotFiles::path).collect(Collectors.toCollection(HashSet::new));
  }
}
