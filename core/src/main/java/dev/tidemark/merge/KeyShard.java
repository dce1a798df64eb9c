package dev.tidemark.merge;

import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Pause;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Companions;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;

/** The keys that one task owns, and how their rows are read from a table. */
public record KeyShard(int task, int tasks, int shards, Path scratch) {

  public static KeyShard whole(Path scratch) {
    return new KeyShard(0, 1, 1, scratch);
  }

  public boolean owns(ByteReader key) {
    return ownerOf(key) == task;
  }

  int ownerOf(ByteReader key) {
    return task(shard(key, shards), tasks);
  }

  /** A hash of all that decides which task a row of this table belongs to. */
  String layout(Table table) {
    List<String> key =
        Companions.keyOf(table.schema()).stream()
            .map(column -> column.fieldId() + " " + column.type())
            .toList();
    String mapping = Mirror.of(table).find(Chosen.NAME_MAPPING);
    return HexFormat.of().toHexDigits(Hash.of(key + " " + mapping + " " + tasks + " " + shards));
  }

  /** Ends the name of each data file that this task writes, which so says whose keys it holds. */
  public String fileTag(Table table) {
    return "-k" + layout(table) + "-" + task + ".";
  }

  /** Whether the name of a data file says that it holds none of this task's keys. */
  Predicate<String> filesOfOthers(Table table) {
    String any = "-k" + layout(table) + "-";
    String own = fileTag(table);
    return path -> {
      String name = StringUtils.substringAfterLast(path, '/');
      return name.contains(any) && !name.contains(own);
    };
  }

  /**
   * Copies this task's rows from the table, and then from the files at {@code paths}, oldest first.
   */
  public void copyRows(Table table, List<String> paths, RowCopies into) {
    Schema schema = table.schema();
    List<NestedField> columns = new ArrayList<>(schema.columns());
    NestedField version = schema.findField(Companions.VERSION_COLUMN);
    columns.remove(version);
    List<NestedField> values = List.copyOf(columns);
    columns.add(version);
    Schema projection = new Schema(columns);
    ByteWriter row = new ByteWriter();
    BiConsumer<ByteReader, Record> copy =
        (key, record) -> {
          Pause.stopIfInterrupted();
          RecordCells.writeRow(row.clear(), values, record);
          into.offer(key, stamp(record, values.size()), row.view());
        };
    forEachOwn(
        LiveRows.read(table, table.currentSnapshot(), projection, Expressions.alwaysTrue()),
        schema,
        columns,
        copy);
    for (String path : paths) {
      InputFile input = table.io().newInputFile(path);
      // A file that is gone was committed long ago, and its rows are in the table.
      if (input.exists()) {
        forEachOwn(FileRows.open(input, FileFormat.PARQUET, projection), schema, columns, copy);
      }
    }
  }

  private void forEachOwn(
      CloseableIterable<Record> records,
      Schema table,
      List<NestedField> columns,
      BiConsumer<ByteReader, Record> action) {
    int[] positions = Companions.keyOf(table).stream().mapToInt(columns::indexOf).toArray();
    ByteWriter key = new ByteWriter();
    try (records) {
      for (Record record : records) {
        key.clear();
        for (int position : positions) {
          RecordCells.write(key, columns.get(position).type(), record.get(position));
        }
        if (owns(key.view())) {
          action.accept(key.view(), record);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The bytes of the version column, or those of an unknown version. */
  public static byte[] stamp(Record record, int position) {
    ByteBuffer stored = (ByteBuffer) record.get(position);
    return stored == null || !stored.hasRemaining()
        ? Version.UNKNOWN.toBytes()
        : ByteBuffers.toByteArray(stored);
  }

  /** The index uses the hash's high bits, so this takes the low ones. */
  public static int shard(ByteReader key, int shards) {
    return (int)
        (((Hash.of(key.array(), key.position(), key.end()) & 0xffffffffL) * shards) >>> 32);
  }

  /** The shard that gets whatever one task has to see all of. */
  public static int shardOfTable(String table, int shards) {
    return Math.floorMod(Hash.of(table), shards);
  }

  public boolean ownsTable(String table) {
    return task(shardOfTable(table, shards), tasks) == task;
  }

  /** The same task, as the owner of all keys. */
  public KeyShard widened() {
    return whole(scratch);
  }

  public static int task(int shard, int tasks) {
    return shard % tasks;
  }
}
