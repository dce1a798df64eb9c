package dev.tidemark.maintenance;

import static java.util.Objects.requireNonNull;

import dev.tidemark.commit.DeleteFiles;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.merge.CompactionRecord;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableFormat;
import dev.tidemark.table.scan.DeadRows;
import dev.tidemark.table.scan.RowCopy;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.SnapshotLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Table;
import org.roaringbitmap.RoaringBitmap;

/**
 * Makes a task's data files independent of the snapshot's loose deletes: each is rewritten without
 * its deleted rows, or gets a position delete file, or turns out to be untouched.
 */
public final class RewriteWorker {
  private final Table table;
  private final MaintenanceSettings settings;
  private final SnapshotLayout layout;
  private final NewFiles files;
  private final RewriteResult changes = RewriteResult.none();

  /** By path, the positions that attached delete files have. */
  private final Map<String, RoaringBitmap> recorded = new HashMap<>();

  private RewriteWorker(Table table, RewriteTask task) {
    this.table = table;
    this.settings = Mirror.of(table).maintenance();
    this.layout = task.layout(table);
    this.files = new NewFiles(table);
  }

  public static RewriteResult work(Table table, RewriteTask task) {
    if (task.isEmpty()) {
      return RewriteResult.none();
    }
    RewriteWorker worker = new RewriteWorker(table, task);
    try {
      worker.run(task);
      return worker.changes;
    } catch (RuntimeException e) {
      Deletion.delete(table.io(), worker.files.started());
      throw e;
    }
  }

  private void run(RewriteTask task) {
    List<List<DataFile>> merges = task.merges().stream().map(this::files).toList();
    List<DataFile> inspect = files(task.inspect());
    List<DataFile> all = new ArrayList<>(inspect);
    merges.forEach(all::addAll);

    DeadRows dead = new DeadRows(table, all);
    dead.apply(all.stream().flatMap(file -> layout.attachedTo(file).stream()).toList());
    all.forEach(file -> recorded.put(SnapshotFiles.path(file), dead.copyOf(file)));
    dead.apply(layout.loose());

    List<DataFile> deleteHeavy = new ArrayList<>();
    for (DataFile file : inspect) {
      if (file.specId() == task.specId()
          && settings.isWorthRewriting(dead.of(file).cardinality(), file.recordCount())) {
        deleteHeavy.add(file);
      } else {
        recordDeletes(file, dead.copyOf(file));
      }
    }
    merges.forEach(group -> rewrite(group, dead));
    new SizeTiers(settings, file -> dead.of(file).cardinality())
        .pack(deleteHeavy)
        .forEach(group -> rewrite(group, dead));
  }

  private void rewrite(List<DataFile> group, DeadRows dead) {
    List<RewriteResult.Source> sources = new ArrayList<>();
    List<DataFile> withRows = new ArrayList<>();
    List<CompactionRecord.Copied> copied = new ArrayList<>();
    for (DataFile file : group) {
      String path = SnapshotFiles.path(file);
      RoaringBitmap dropped = dead.copyOf(file);
      sources.add(new RewriteResult.Source(path, dropped, recorded(file)));
      if (dropped.getCardinality() < file.recordCount()) {
        withRows.add(file);
        copied.add(
            new CompactionRecord.Copied(path, file.fileSizeInBytes(), file.recordCount(), dropped));
      }
    }
    DataFile written =
        withRows.isEmpty() ? null : new RowCopy(table, files, withRows, dead::of).write();
    if (written != null) {
      long expected =
          copied.stream()
              .mapToLong(source -> source.rows() - source.dropped().getCardinality())
              .sum();
      if (written.recordCount() != expected) {
        throw new IllegalStateException(
            "A rewrite gave %d rows where the manifests promise %d"
                .formatted(written.recordCount(), expected));
      }
      CompactionRecord.write(table, written, copied);
    }
    changes.copies().add(new RewriteResult.Copy(written, sources));
  }

  private void recordDeletes(DataFile file, RoaringBitmap dead) {
    RoaringBitmap positions = RoaringBitmap.andNot(dead, recorded(file));
    if (!TableFormat.hasVectors(table)
        && !layout.loose().isEmpty()
        && layout.loose().stream().noneMatch(SnapshotFiles::isEquality)) {
      // A job may merge the attached files meanwhile, and the conversion must land all the same.
      if (!positions.isEmpty()) {
        changes.addedDeletes().add(new DeleteFiles(table, files).write(file, positions));
      }
      return;
    }
    List<DeleteFile> attached = layout.attachedTo(file);
    boolean untidy =
        attached.size() > DeleteFiles.MOST_ATTACHED
            || layout.attachedRows(file) != recorded(file).getCardinality();
    if (untidy || !positions.isEmpty()) {
      FileChanges written = new DeleteFiles(table, files).add(file, positions, attached, untidy);
      changes.addedDeletes().addAll(written.addedDeletes());
      written
          .removedDeletes()
          .forEach(older -> changes.mergedDeletes().add(SnapshotFiles.id(older)));
    }
  }

  private RoaringBitmap recorded(DataFile file) {
    return requireNonNull(recorded.get(SnapshotFiles.path(file)));
  }

  private List<DataFile> files(List<String> paths) {
    return paths.stream().map(path -> requireNonNull(layout.data().get(path))).toList();
  }
}
