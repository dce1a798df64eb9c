package dev.tidemark.edit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.SpillSort;
import dev.tidemark.table.NewFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.relocated.com.google.common.collect.Iterators;
import org.apache.iceberg.relocated.com.google.common.collect.PeekingIterator;

/** Takes rows in any order, and writes each into the partition that its values name. */
public final class PartitionedRows implements AutoCloseable {
  private static final int ROWS_IN_A_FILE = 2_000_000;

  private final Table table;
  private final Schema schema;
  private final SpillSort sorted = new SpillSort();
  private final ByteWriter cells = new ByteWriter();
  private final PartitionKey partition;
  private final InternalRecordWrapper values;

  public PartitionedRows(Table table, Schema schema) {
    this.table = table;
    this.schema = schema;
    partition = new PartitionKey(table.spec(), schema);
    values = new InternalRecordWrapper(schema.asStruct());
  }

  public void add(Record row) {
    RecordCells.writeRow(cells.clear(), schema.columns(), row);
    sorted.add(partitionOf(row).toPath().getBytes(UTF_8), cells.toBytes());
  }

  /** {@code last} may change a row once more, though not its partition. */
  public List<DataFile> write(UnaryOperator<Record> last) {
    List<DataFile> written = new ArrayList<>();
    NewFiles files = new NewFiles(table);
    CellRecords records = new CellRecords(schema.asStruct());
    PeekingIterator<Record> rows =
        Iterators.peekingIterator(
            Iterators.transform(
                sorted.iterator(), entry -> records.read(new ByteReader(entry.value()))));
    while (rows.hasNext()) {
      PartitionKey own = partitionOf(rows.peek()).copy();
      written.add(
          files.write(
              schema,
              table.spec(),
              table.spec().isUnpartitioned() ? null : own,
              out -> {
                int left = ROWS_IN_A_FILE;
                do {
                  out.accept(last.apply(rows.next()));
                } while (--left > 0 && rows.hasNext() && partitionOf(rows.peek()).equals(own));
              }));
    }
    return written;
  }

  /** Valid until the next call. */
  private PartitionKey partitionOf(Record row) {
    partition.partition(values.wrap(row));
    return partition;
  }

  @Override
  public void close() {
    sorted.close();
  }
}
