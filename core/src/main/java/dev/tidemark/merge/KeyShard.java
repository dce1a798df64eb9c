package dev.tidemark.merge;

import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Pause;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.Companions;
import dev.tidemark.table.scan.FileRows;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotFiles;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.SnapshotUtil;

/** The keys that one task owns, and how their rows are read from a table. */
public record KeyShard(int task, int tasks, int shards, Path scratch) {
  /** How far the source's clock may be ahead of the one that dates the snapshots. */
  private static final Duration CLOCK_SKEW = Duration.ofHours(1);

  /** Takes rows. The bytes are valid during the call only. */
  public interface RowSink {
    void accept(ByteReader key, byte[] stamp, ByteReader row);
  }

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
    forEachRow(table, into::offer);
    copyFiles(table, paths, copier(table.schema(), into::offer));
  }

  /** Gives this task's live rows. */
  void forEachRow(Table table, RowSink into) {
    Consumer<Record> copy = copier(table.schema(), into);
    LiveRows.forEach(
        table,
        table.currentSnapshot(),
        versionLast(table.schema()),
        (file, position, row) -> copy.accept(row));
  }

  /**
   * Gives this task's rows, deleted ones too, from the files at {@code paths} and from those that
   * the table has had since that time in the source. The files from before a command are left out,
   * since it may have changed or erased their values.
   */
  @SuppressWarnings("deprecation") // Iceberg 1.6 has no other way to the removed files.
  public void readReplacedRows(Table table, List<String> paths, long sinceMicros, RowSink into) {
    Set<String> files = new LinkedHashSet<>();
    if (table.currentSnapshot() != null) {
      SnapshotFiles.of(table, table.currentSnapshot())
          .data()
          .forEach(file -> files.add(SnapshotFiles.path(file)));
    }
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(table)) {
      if (snapshot.timestampMillis() < sinceMicros / 1000 - CLOCK_SKEW.toMillis()
          || Mirror.of(snapshot).has(Summary.COMMAND)) {
        break;
      }
      if (Summary.figure(snapshot, SnapshotSummary.DELETED_FILES_PROP) > 0) {
        snapshot.removedDataFiles(table.io()).forEach(file -> files.add(SnapshotFiles.path(file)));
      }
    }
    files.addAll(paths);
    copyFiles(table, files, copier(table.schema(), into));
  }

  private static void copyFiles(Table table, Collection<String> paths, Consumer<Record> copy) {
    Schema projection = versionLast(table.schema());
    for (String path : paths) {
      // A file that is gone was committed long ago, and its live rows are in the table.
      if (table.io().newInputFile(path).exists()) {
        FileRows.forEach(table, path, projection, (record, position) -> copy.accept(record));
      }
    }
  }

  private static Schema versionLast(Schema table) {
    List<NestedField> columns = new ArrayList<>(table.columns());
    NestedField version = table.findField(Companions.VERSION_COLUMN);
    columns.remove(version);
    columns.add(version);
    return new Schema(columns);
  }

  /** Takes records that have the version last, and passes on those of this task. */
  private Consumer<Record> copier(Schema table, RowSink into) {
    List<NestedField> columns = versionLast(table).columns();
    List<NestedField> values = columns.subList(0, columns.size() - 1);
    int[] positions = Companions.keyOf(table).stream().mapToInt(columns::indexOf).toArray();
    ByteWriter key = new ByteWriter();
    ByteWriter row = new ByteWriter();
    return record -> {
      key.clear();
      for (int position : positions) {
        RecordCells.write(key, columns.get(position).type(), record.get(position));
      }
      if (owns(key.view())) {
        Pause.stopIfInterrupted();
        RecordCells.writeRow(row.clear(), values, record);
        into.accept(key.view(), stamp(record, values.size()), row.view());
      }
    };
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
