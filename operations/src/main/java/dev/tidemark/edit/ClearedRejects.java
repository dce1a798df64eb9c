package dev.tidemark.edit;

import dev.tidemark.change.RecordCells;
import dev.tidemark.commit.Commits;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.mirror.OfCompanion;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.Companions;
import dev.tidemark.table.scan.LiveRows;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.mutable.MutableLong;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Deletes the rejects that were dealt with. Their table remembers how far in each partition that
 * has happened, so that {@code verify} does not take their records for lost ones.
 *
 * <p>A job only adds rejects, so this needs no {@link TableEdit}, which would have it load the
 * table again.
 */
public final class ClearedRejects {

  private ClearedRejects() {}

  public static boolean mayInclude(
      @Nullable Table rejects, String topic, int partition, long offset) {
    return offset <= Mirror.of(rejects).get(OfCompanion.CLEARED.of(partition + "." + topic));
  }

  /**
   * Deletes the matching rejects of {@code seen}, and none that came later. Returns their number.
   */
  public static long clear(Table rejects, @Nullable Snapshot seen, Expression filter) {
    List<NestedField> key = Companions.keyOf(rejects.schema());
    Schema columns =
        new Schema(
            Stream.concat(key.stream(), Stream.of(rejects.schema().findField("topic"))).toList());
    ByteWriter bytes = new ByteWriter();
    try (KeyIndex chosen = new KeyIndex()) {
      LiveRows.forEach(
          rejects, seen, columns, filter, row -> chosen.find(RecordCells.key(bytes, key, row)));
      return Commits.compute(
          rejects,
          staged ->
              delete(staged, columns, row -> chosen.get(RecordCells.key(bytes, key, row)) != null));
    }
  }

  private static long delete(Table staged, Schema columns, Predicate<Record> chosen) {
    Map<String, Long> highest = Mirror.of(staged).all(OfCompanion.CLEARED);
    MutableLong count = new MutableLong();
    FileChanges changes =
        FileChanges.deleting(
            staged,
            columns,
            row -> {
              if (!chosen.test(row)) {
                return false;
              }
              count.increment();
              if ((Integer) row.getField("partition") >= 0) {
                highest.merge(
                    row.getField("partition") + "." + row.getField("topic"),
                    (Long) row.getField("offset"),
                    Math::max);
              }
              return true;
            });
    if (count.longValue() > 0) {
      SnapshotUpdate<?> update = changes.asWrite(staged);
      update.set(Summary.MAINTENANCE.name(), "cleared");
      update.commit();
      MirrorEdit edit = new MirrorEdit();
      highest.forEach((place, offset) -> edit.set(OfCompanion.CLEARED.of(place), offset));
      edit.applyTo(staged);
    }
    return count.longValue();
  }
}
