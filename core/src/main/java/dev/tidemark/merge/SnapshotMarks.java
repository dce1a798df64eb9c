package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Json;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The first and the last read of each source table's newest snapshot. A snapshot that has ended has
 * read every row, so an older row that it lacks was deleted, unless the snapshot was filtered.
 */
public final class SnapshotMarks {

  private static final int FORMAT = 1;

  record Stored(int format, List<Version> first, List<Version> last) {}

  private final Map<Integer, Version> firsts = new TreeMap<>();
  private final Map<Integer, Version> lasts = new TreeMap<>();
  private long newestEmission = -1;

  /** Goes on from the property's value, if there is one. */
  public SnapshotMarks(@Nullable String text) {
    if (text != null) {
      Stored stored = Json.readStored(text, Stored.class, FORMAT);
      stored.first().forEach(read -> add(read, false));
      stored.last().forEach(read -> add(read, true));
    }
  }

  /** Takes a change of the kind {@link Change#SNAPSHOT}, and returns whether it is news. */
  public boolean add(Change mark) {
    return add(mark.version(), !mark.has(Change.CREATES));
  }

  private boolean add(Version read, boolean last) {
    Map<Integer, Version> marks = last ? lasts : firsts;
    boolean news = Ordering.isNewer(read, marks.getOrDefault(read.sourceTable(), Version.UNKNOWN));
    if (news) {
      marks.put(read.sourceTable(), read);
      newestEmission = last ? Math.max(newestEmission, read.emissionNanos()) : newestEmission;
    }
    return news;
  }

  public String encode() {
    return Json.write(
        new Stored(FORMAT, List.copyOf(firsts.values()), List.copyOf(lasts.values())));
  }

  /** The last read of a snapshot that has come after this row and has not read it, or null. */
  public @Nullable Version lacking(Version row) {
    if (row.emissionNanos() > newestEmission || row.isUnknown() || row.mayBePlain()) {
      return null;
    }
    Version last = lasts.get(row.sourceTable());
    if (last == null && row.sourceTable() == 0 && lasts.size() == 1) {
      last = lasts.values().iterator().next();
    }
    return last != null && !isReadBy(last, row) && Ordering.isNewer(last, row) ? last : null;
  }

  /** A log that was reset can give two snapshots one position, and their times then differ. */
  private boolean isReadBy(Version last, Version row) {
    Version first = firstOf(last);
    return row.origin() == Version.SNAPSHOT
        && mayShareSnapshot(last, row)
        && !(first != null
            && last.sourceTable() != 0
            && row.emissionNanos() < first.emissionNanos()
            && row.sourceMicros() < first.sourceMicros());
  }

  private @Nullable Version firstOf(Version last) {
    Version first = firsts.get(last.sourceTable());
    return first != null && mayShareSnapshot(first, last) && !Ordering.isNewer(first, last)
        ? first
        : null;
  }

  private static boolean mayShareSnapshot(Version a, Version b) {
    return !a.hasPosition() || !b.hasPosition() || Ordering.isSamePlace(a, b);
  }

  /**
   * The version of the delete of a row that this snapshot lacks. It lies just before the snapshot,
   * so that it beats every earlier change, and loses to a read that is merely late.
   */
  public Version deleteOf(Version row, Version last) {
    Version first = firstOf(last);
    long start =
        first != null && first.sourceMicros() == last.sourceMicros()
            ? first.emissionNanos()
            : Math.min(last.emissionNanos(), last.sourceMicros() * 1000);
    return new Version(
        Version.SNAPSHOT,
        last.position1(),
        last.position2(),
        last.position3(),
        last.sourceMicros(),
        last.emissionNanos() == 0 ? 0 : Math.max(row.emissionNanos() + 1, start - 1),
        last.row(),
        last.stream(),
        last.offset(),
        last.arrivalMicros(),
        Change.DELETE,
        last.log(),
        last.sourceTable());
  }

  /** Names the snapshot in an answer. It is the same for every copy of its records. */
  public static String nameOf(Version last) {
    return HexFormat.of()
        .toHexDigits(
            (int)
                Hash.of(
                    List.of(
                            (long) last.sourceTable(),
                            last.position2(),
                            last.sourceMicros(),
                            last.emissionNanos())
                        .toString()));
  }
}
