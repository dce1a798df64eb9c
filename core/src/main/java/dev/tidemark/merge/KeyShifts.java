package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Follows a statement that shifts a deferrable key, such as {@code SET id = id + 1}. Each row then
 * arrives as a delete and an insert, and takes its new key before the row that had it is deleted.
 * That delete must not remove the newcomer, and is known by its before image.
 *
 * <p>An insert also meets a live row when that row's delete is merely late. So the latest shifts
 * are remembered, and one is taken back if a late change shows that it was none.
 */
final class KeyShifts {
  private static final int REMEMBERED = 10_000;

  /** {@code delete} is the one that was taken for the displaced row's, once it has come. */
  private record Shift(Version displaced, Version newcomer, @Nullable Change delete) {}

  private final Map<ByteBuffer, Shift> recent = new LinkedHashMap<>();

  /** The version to store for a row that replaces the live row {@code stored}. */
  Version replacing(Change upsert, Version stored) {
    Version version = upsert.version();
    if (version.log() != Version.PLAIN_LOG || !version.hasPosition() || version.position3() != 0) {
      return version;
    }
    if (upsert.has(Change.CREATES) && !Ordering.isSamePlace(version, stored)) {
      recent.put(keyOf(upsert), new Shift(stored, version, null));
      if (recent.size() > REMEMBERED) {
        recent.remove(recent.keySet().iterator().next());
      }
      long hashes =
          (long) upsert.transaction() << Integer.SIZE | Integer.toUnsignedLong(stored.content());
      return version.with(Version.DISPLACING, hashes, version.content());
    }
    return isInShift(upsert, stored)
        ? version.with(Version.DISPLACING, stored.position3(), version.content())
        : version;
  }

  /** Whether the delete is of the row that the live row {@code stored} displaced. */
  static boolean isOfDisplacedRow(Change delete, Version stored) {
    return isInShift(delete, stored)
        && (delete.deletes((int) stored.position3()) || isOfNeitherRow(delete, stored));
  }

  /**
   * After a column was added with a default, or dropped, no stored row equals its before image. It
   * still cannot be the newcomer's: PostgreSQL alters no table while a key is held twice.
   */
  private static boolean isOfNeitherRow(Change delete, Version stored) {
    return delete.has(Change.SHOWS_ROW)
        && delete.transaction() != 0
        && !delete.deletes(stored.content())
        && !delete.deletes((int) stored.position3());
  }

  /** The version that the live row {@code stored} has after such a delete. */
  Version outliving(Change delete, Version stored) {
    Change kept =
        new Change(
            Change.DELETE,
            0,
            Change.NOTHING,
            delete.version(),
            new ByteReader(delete.row().remaining()),
            Change.NOTHING);
    recent.computeIfPresent(
        keyOf(delete), (key, shift) -> new Shift(shift.displaced(), shift.newcomer(), kept));
    return delete.version().with(Version.OUTLIVED, 0, stored.content());
  }

  /** Whether such a delete has come again. */
  static boolean isRedelivery(Change change, Version stored) {
    return stored.log() == Version.OUTLIVED
        && change.kind() == Change.DELETE
        && !change.version().isDirect()
        && Ordering.isSamePlace(change.version(), stored);
  }

  /**
   * Whether a change that lost shows that {@code stored} displaced no row: it is that row's delete,
   * or it gave the newcomer the values that were then deleted.
   */
  boolean disproves(Change late, Version stored) {
    Shift shift =
        stored.log() == Version.DISPLACING || stored.log() == Version.OUTLIVED
            ? recent.get(keyOf(late))
            : null;
    if (shift == null) {
      return false;
    }
    Version version = late.version();
    return late.kind() == Change.DELETE
        ? Ordering.isNewer(version, shift.displaced())
            && Ordering.isNewer(shift.newcomer(), version)
        : shift.delete() != null
            && shift.delete().deletes(version.content())
            && Ordering.isNewer(version, shift.newcomer())
            && !Ordering.isSamePlace(version, shift.newcomer());
  }

  /** PostgreSQL dates every change by its commit, to the microsecond. */
  private static boolean isInShift(Change change, Version stored) {
    return stored.log() == Version.DISPLACING
        && change.transaction() == (int) (stored.position3() >>> Integer.SIZE)
        && stored.sourceMicros() != 0
        && stored.sourceMicros() == change.version().sourceMicros();
  }

  private static ByteBuffer keyOf(Change change) {
    return ByteBuffer.wrap(change.key().remaining());
  }
}
