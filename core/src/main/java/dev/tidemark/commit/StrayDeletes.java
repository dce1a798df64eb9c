package dev.tidemark.commit;

import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.StoredKeys;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.LoggerFactory;

/**
 * Takes back the deleted keys of changes that the table does not hold, because it was rolled back
 * or their commit never landed. They would keep out rows that it should have. A topic's deletes
 * stay, since they are read again, and so do erased keys.
 */
final class StrayDeletes {
  private final Table deleted;
  private final Schema schema;
  private final ByteWriter scratch = new ByteWriter();
  private final Map<ByteBuffer, Entry> strays = new HashMap<>();
  private final List<Record> displaced = new ArrayList<>();

  private record Entry(String file, int position, Version version) {}

  private StrayDeletes(Table deleted) {
    this.deleted = deleted;
    this.schema = Companions.keyAndVersion(deleted.schema());
  }

  /** Only for the table's one writer, while it has no commit under way. */
  static void takeBack(TableOpener lake, String name, @Nullable Table table) {
    Table deleted = table == null ? null : lake.find(Companions.deleted(name));
    if (table == null || deleted == null || deleted.currentSnapshot() == null) {
      return;
    }
    Ledger ledger = Ledger.of(table);
    String token = ledger.companions().get(Companions.deleted(""));
    if (FencingToken.of(deleted).equals(token) || Hold.isOn(table)) {
      return;
    }
    StrayDeletes found = new StrayDeletes(deleted);
    found.findAfter(lastChangeMicros(table), streams(ledger));
    if (!found.strays.isEmpty()) {
      found.compareWith(snapshotOf(deleted, token));
    }
    if (!found.strays.isEmpty()) {
      CommandCommit.commitCompanion(deleted, found::changes);
      LoggerFactory.getLogger(StrayDeletes.class)
          .info("Took back {} deletes that {} no longer holds", found.strays.size(), name);
    }
  }

  /** The end of the millisecond in which its keys last changed, which {@code alter} never does. */
  private static long lastChangeMicros(Table table) {
    long millis = -1;
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(table)) {
      millis = snapshot.timestampMillis();
      if (!FencingToken.isMaintenance(snapshot)
          && !"alter".equals(Mirror.of(snapshot).get(Summary.COMMAND))) {
        break;
      }
    }
    return millis * 1000 + 999;
  }

  private static Set<Integer> streams(Ledger ledger) {
    return Ledger.byStream(ledger.positions()).keySet().stream()
        .map(stream -> (int) Hash.of(stream))
        .collect(Collectors.toSet());
  }

  private static @Nullable Snapshot snapshotOf(Table deleted, @Nullable String token) {
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(deleted)) {
      if (token != null && token.equals(snapshot.summary().get(FencingToken.KEY))) {
        return snapshot;
      }
    }
    return null;
  }

  /** A file's delete arrives when the file is applied, and that of {@code undo} is emitted then. */
  private void findAfter(long micros, Set<Integer> topics) {
    LiveRows.forEach(
        deleted,
        deleted.currentSnapshot(),
        schema,
        (file, position, row) -> {
          Version version = StoredKeys.versionOf(row);
          if (!version.isErased()
              && (version.isUndone() || !topics.contains(version.stream()))
              && Math.max(version.arrivalMicros(), version.emissionNanos() / 1000) > micros) {
            strays.put(keyOf(row), new Entry(SnapshotFiles.path(file), position, version));
          }
        });
  }

  /** {@code held} has the deleted keys that go with the table's rows, unless it has expired. */
  private void compareWith(@Nullable Snapshot held) {
    LiveRows.forEach(
        deleted,
        held,
        schema,
        (file, position, row) -> {
          ByteBuffer key = keyOf(row);
          Entry stray = strays.get(key);
          if (stray != null && stray.version().equals(StoredKeys.versionOf(row))) {
            strays.remove(key);
          } else if (stray != null) {
            displaced.add(copyOf(row));
          }
        });
  }

  private FileChanges changes(Table staged) {
    Map<String, RoaringBitmap> positions = new HashMap<>();
    for (Entry stray : strays.values()) {
      positions.computeIfAbsent(stray.file(), path -> new RoaringBitmap()).add(stray.position());
    }
    List<DataFile> restored =
        displaced.isEmpty()
            ? List.of()
            : List.of(new NewFiles(staged).write(schema, staged.spec(), null, displaced::forEach));
    return FileChanges.writing(staged, restored, positions);
  }

  /** The reader reuses its buffers too. */
  private static Record copyOf(Record row) {
    Record copy = row.copy();
    for (int i = 0; i < copy.size(); i++) {
      if (copy.get(i) instanceof ByteBuffer bytes) {
        copy.set(i, ByteBuffers.copy(bytes));
      }
    }
    return copy;
  }

  private ByteBuffer keyOf(Record row) {
    return ByteBuffer.wrap(
        RecordCells.key(scratch, schema.columns().subList(0, schema.columns().size() - 1), row)
            .remaining());
  }
}
