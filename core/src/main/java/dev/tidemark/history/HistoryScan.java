package dev.tidemark.history;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.merge.StoredRow;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotLayout;
import java.nio.ByteBuffer;
import java.time.OffsetDateTime;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.DateTimeUtil;

/** Reads the versions of a history, in no particular order. */
public final class HistoryScan {
  private final Table history;
  private final List<NestedField> key;
  private final List<NestedField> values;
  private final Schema projection;
  private final ByteWriter bytes = new ByteWriter();

  /** Reads these columns, and those of the key. */
  public HistoryScan(Table history, List<NestedField> columns) {
    this.history = history;
    this.key = HistoryTable.keyOf(history);
    this.values =
        Stream.concat(
                key.stream(),
                columns.stream()
                    .filter(
                        column ->
                            key.stream().noneMatch(part -> part.fieldId() == column.fieldId())))
            .toList();
    this.projection =
        new Schema(
            Stream.concat(
                    values.stream(),
                    Stream.of(
                        history.schema().findField(Companions.VERSION_COLUMN),
                        HistoryTable.OP,
                        HistoryTable.VALID_FROM,
                        HistoryTable.ORDER))
                .toList());
  }

  /** Those that meet the filter, and whose key's cells are {@code wanted}. */
  public void forEach(
      Expression filter, Predicate<ByteReader> wanted, Consumer<RowVersion> action) {
    LiveRows.forEach(
        history, history.currentSnapshot(), projection, filter, row -> offer(row, wanted, action));
  }

  /** Those of files that may not be committed yet. One that is gone was committed long ago. */
  void forEach(
      Collection<String> paths, Predicate<ByteReader> wanted, Consumer<RowVersion> action) {
    Set<String> committed =
        SnapshotLayout.of(history, paths.isEmpty() ? null : history.currentSnapshot())
            .data()
            .keySet();
    paths.stream()
        .filter(path -> !committed.contains(path) && history.io().newInputFile(path).exists())
        .forEach(
            path ->
                FileRows.forEach(
                    history, path, projection, (row, position) -> offer(row, wanted, action)));
  }

  Schema projection() {
    return projection;
  }

  private void offer(Record row, Predicate<ByteReader> wanted, Consumer<RowVersion> action) {
    if (wanted.test(RecordCells.key(bytes, key, row))) {
      action.accept(versionOf(row));
    }
  }

  RowVersion versionOf(Record row) {
    ByteBuffer keyCells = ByteBuffer.wrap(RecordCells.key(bytes, key, row).remaining());
    RecordCells.writeRow(bytes.clear(), values, row);
    int at = values.size();
    return new RowVersion(
        RowVersion.Role.STORED,
        keyCells,
        row.get(at + 1).toString(),
        DateTimeUtil.microsFromTimestamptz((OffsetDateTime) row.get(at + 2)),
        row.get(at + 3).toString(),
        StoredRow.of(new ByteReader(KeyShard.stamp(row, at)), bytes.view()));
  }
}
