package dev.tidemark.e2e;

import dev.tidemark.table.Companions;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.Partition;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.ByteBuffers;

/** What Spark's rewrite_data_files does, to one partition and with its rows in another order. */
public final class OutsideCompaction {
  private OutsideCompaction() {}

  /** Returns false if Iceberg refused it, because the table changed meanwhile. */
  public static boolean lands(Table table) throws IOException {
    table.refresh();
    Snapshot start = table.currentSnapshot();
    SnapshotFiles files = SnapshotFiles.of(table, start);
    DataFile first = files.data().get(0);
    List<DataFile> peers =
        files.data().stream()
            .filter(file -> Partition.of(file).equals(Partition.of(first)))
            .toList();
    List<Record> rows = new ArrayList<>();
    LiveRows.forEach(
        table,
        peers,
        files.deletes(),
        table.schema(),
        (file, position, row) -> rows.add(0, detached(row)));
    RewriteFiles rewrite =
        table
            .newRewrite()
            .validateFromSnapshot(start.snapshotId())
            .dataSequenceNumber(start.sequenceNumber());
    peers.forEach(rewrite::deleteFile);
    if (!rows.isEmpty()) {
      rewrite.addFile(new NewFiles(table).writeBeside(first, table.schema(), rows::forEach));
    }
    try {
      rewrite.commit();
      return true;
    } catch (ValidationException | CommitFailedException e) {
      return false;
    }
  }

  /** The reader uses a record and its buffers again. */
  private static Record detached(Record row) {
    return row.copy(
        Companions.VERSION_COLUMN,
        ByteBuffers.copy((ByteBuffer) row.getField(Companions.VERSION_COLUMN)));
  }
}
