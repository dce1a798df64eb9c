package dev.tidemark.correct;

import dev.tidemark.decode.RawRecord;
import java.io.Serializable;
import java.util.List;
import org.apache.iceberg.types.Types.NestedField;
import org.roaringbitmap.RoaringBitmap;

/**
 * What a look at the table has found for a file: records that would change nothing, and deletes for
 * the rows that it lacks.
 *
 * @param unchanged the numbers of the records that equal their rows, and are not written again
 * @param stale those of the records whose version column is behind the stored row's
 * @param key the table's key
 * @param deletes as {@link AbsentDeletes} packs them
 */
@SuppressWarnings("ArrayRecordComponent")
public record FileEdits(
    RoaringBitmap unchanged, RoaringBitmap stale, List<NestedField> key, byte[] deletes)
    implements Serializable {
  public static final FileEdits NONE =
      new FileEdits(new RoaringBitmap(), new RoaringBitmap(), List.of(), new byte[0]);

  public boolean leavesOut(RawRecord record) {
    return unchanged.contains((int) record.offset()) || stale.contains((int) record.offset());
  }
}
