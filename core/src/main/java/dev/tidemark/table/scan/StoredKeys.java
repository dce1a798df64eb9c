package dev.tidemark.table.scan;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.table.Companions;
import dev.tidemark.table.NewFiles;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;

/** The keys and versions that a table stores. A table of deleted keys has nothing else. */
public final class StoredKeys {
  /**
   * The row has the key's columns and then the version. It and the key's cells are valid during the
   * call only.
   */
  public interface Visitor {
    void accept(Record row, ByteReader key, Version version);
  }

  private StoredKeys() {}

  /** Visits the live rows of the current snapshot. */
  public static void forEach(Table table, Visitor visitor) {
    List<NestedField> key = Companions.keyOf(table.schema());
    ByteWriter cells = new ByteWriter();
    LiveRows.forEach(
        table,
        table.currentSnapshot(),
        Companions.keyAndVersion(table.schema()),
        (file, position, row) ->
            visitor.accept(row, RecordCells.key(cells, key, row), versionOf(row)));
  }

  /** A row that another engine wrote has {@link Version#UNKNOWN}. */
  public static Version versionOf(Record row) {
    return row.getField(Companions.VERSION_COLUMN) instanceof ByteBuffer stamp
            && stamp.hasRemaining()
        ? Version.read(new ByteReader(ByteBuffers.toByteArray(stamp)))
        : Version.UNKNOWN;
  }

  /** Gives the row this version, and returns it. */
  public static Record stamped(Record row, Version version) {
    row.setField(Companions.VERSION_COLUMN, ByteBuffer.wrap(version.toBytes()));
    return row;
  }

  /** Writes one file for a table of deleted keys, of those that {@code keys} passes on. */
  public static DataFile write(Table deleted, Consumer<BiConsumer<ByteReader, Version>> keys) {
    List<NestedField> key = Companions.keyOf(deleted.schema());
    CellRecords records = new CellRecords(deleted.schema().asStruct());
    return new NewFiles(deleted)
        .write(
            deleted.schema(),
            deleted.spec(),
            null,
            out ->
                keys.accept(
                    (cells, version) ->
                        out.accept(stamped(records.read(Cells.asRow(cells, key)), version))));
  }
}
