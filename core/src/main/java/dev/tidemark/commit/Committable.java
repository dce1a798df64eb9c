package dev.tidemark.commit;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Question;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * What one merge task has done for one table since its last report. It is never stored.
 *
 * @param writes by table name
 * @param liveRows how many rows the task's keys have, or -1 if it has not loaded them
 * @param oldestChangeMicros the earliest source time among the applied changes, or zero
 * @param waiting whether changes that the task has received are not in its batches yet
 * @param question what keeps the commit back, if anything does
 * @param properties to set on the table together with the rows
 * @param publication if it is about a load, whose data files its writes then are
 */
public record Committable(
    String feed,
    int task,
    Map<String, TableWrites> writes,
    @Nullable Progress progress,
    @Nullable String truncatedAt,
    Counts counts,
    long liveRows,
    long oldestChangeMicros,
    boolean waiting,
    Map<String, String> properties,
    HistoryWrites history,
    @Nullable Question question,
    @Nullable Publication publication)
    implements Serializable {

  /**
   * Deletes its files, which no commit may have named. They can hold values that a command has
   * since removed from the table.
   */
  public void discard(TableOpener lake, String table) {
    if (publication != null) {
      // The next attempt may go on with the load.
      return;
    }
    writes.forEach((name, written) -> delete(lake, name, written.files()));
    delete(lake, HistoryTable.name(table), history.files().stream());
  }

  private static void delete(
      TableOpener lake, String name, Stream<? extends ContentFile<?>> files) {
    List<String> paths = files.map(SnapshotFiles::path).toList();
    try {
      Table table = paths.isEmpty() ? null : lake.find(name);
      if (table != null) {
        Deletion.delete(table.io(), paths);
      }
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(Committable.class).warn("Cannot delete unused files of {}", name, e);
    }
  }
}
