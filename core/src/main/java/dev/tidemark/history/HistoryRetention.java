package dev.tidemark.history;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.RecordCells;
import dev.tidemark.commit.Commits;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.SpillSort;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.mirror.OfCompanion;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.SnapshotLayout;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.InclusiveMetricsEvaluator;
import org.apache.iceberg.relocated.com.google.common.collect.Iterators;
import org.apache.iceberg.relocated.com.google.common.collect.PeekingIterator;
import org.roaringbitmap.RoaringBitmap;

/**
 * Removes the versions that ended longer ago than the retention. A key's current version stays
 * however old it is.
 */
public final class HistoryRetention {
  private static final long LONGEST_GRACE_MICROS = 3_600_000_000L;

  private HistoryRetention() {}

  /** Does nothing to a table that is no history, or has no retention. */
  public static void run(Table history, Instant now) {
    long retention =
        HistoryTable.isOne(history) ? Mirror.of(history).get(Chosen.HISTORY_RETENTION) * 1000 : 0;
    long cutoff = RecordCells.micros(now) - retention;
    // Each time reads the keys of all old versions.
    if (retention <= 0
        || history.currentSnapshot() == null
        || cutoff - Mirror.of(history).get(OfCompanion.HISTORY_EXPIRED)
            < Math.min(retention / 10, LONGEST_GRACE_MICROS)) {
      return;
    }
    Map<String, RoaringBitmap> positions = ended(history, cutoff);
    Commits.apply(
        history,
        staged -> {
          // To remove only some could take away a delete and leave its row. The next round tries
          // again.
          if (SnapshotLayout.of(staged, staged.currentSnapshot())
              .data()
              .keySet()
              .containsAll(positions.keySet())) {
            if (!positions.isEmpty()) {
              FileChanges.deleting(staged, positions).asWrite(staged).commit();
            }
            long expired = Mirror.of(staged).get(OfCompanion.HISTORY_EXPIRED);
            MirrorEdit.of(OfCompanion.HISTORY_EXPIRED, Math.max(cutoff, expired)).applyTo(staged);
          }
        });
    history.refresh();
  }

  /** By file, every version from before the cutoff but the one that was valid then. */
  private static Map<String, RoaringBitmap> ended(Table history, long cutoff) {
    HistoryScan scan = new HistoryScan(history, List.of());
    SnapshotFiles files =
        SnapshotFiles.of(
            history,
            history.currentSnapshot(),
            new InclusiveMetricsEvaluator(
                    history.schema(), Expressions.lessThan(HistoryTable.VALID_FROM.name(), cutoff))
                ::eval);
    Map<String, RoaringBitmap> positions = new HashMap<>();
    try (SpillSort sorted = new SpillSort()) {
      LiveRows.forEach(
          history,
          files.data(),
          files.deletes(),
          scan.projection(),
          (file, position, row) -> {
            RowVersion version = scan.versionOf(row);
            if (version.validFrom() < cutoff) {
              ByteWriter place = new ByteWriter();
              place.writeBlock(version.keyCells());
              place.writeText(SnapshotFiles.path(file));
              place.writeUnsigned(position);
              place.writeByte(version.isLive() ? 1 : 0);
              sorted.add(
                  ArrayUtils.addAll(version.key().array(), version.order().getBytes(UTF_8)),
                  place.toBytes());
            }
          });
      PeekingIterator<SpillSort.Entry> entries = Iterators.peekingIterator(sorted.iterator());
      while (entries.hasNext()) {
        ByteReader place = new ByteReader(entries.next().value());
        byte[] key = place.readBlock().remaining();
        String path = place.readText();
        int position = place.readCount();
        if (place.readByte() == 0
            || (entries.hasNext()
                && Arrays.equals(
                    key, new ByteReader(entries.peek().value()).readBlock().remaining()))) {
          positions.computeIfAbsent(path, unused -> new RoaringBitmap()).add(position);
        }
      }
    }
    return positions;
  }
}
