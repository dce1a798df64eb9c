package dev.tidemark.merge;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Doubt;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Notices changes that do not fit what their key holds. Most of them would also fit if an earlier
 * change were merely late, so they stay open until that arrives.
 */
final class AnomalyDetector {
  private static final int MOST_PENDING = 10_000;

  private static final int INSERTS_REMEMBERED = 50_000;

  /** An insert that found no row, and the newest delete of its key before it. */
  private record Insert(Version version, Version delete, ByteReader reject) {}

  /** The latest of those whose key nothing in the source keeps unique. */
  private final Map<ByteBuffer, Insert> inserts = new LinkedHashMap<>();

  /** {@code cause} is the version of the change that did not fit {@code stored}. */
  private record Pending(Anomaly anomaly, ByteReader reject, Version cause, Version stored) {}

  private final Map<ByteBuffer, List<Pending>> pending = new LinkedHashMap<>();
  private final BiConsumer<ByteReader, Anomaly> listener;
  private int size;

  AnomalyDetector(BiConsumer<ByteReader, Anomaly> listener) {
    this.listener = listener;
  }

  /** Looks at a change, before it is applied. */
  void check(Change change, Version stored, boolean live, boolean wins) {
    if (size > 0) {
      boolean whole = wins && !change.has(Change.HAS_UNCHANGED | Change.PARTIAL);
      dismiss(
          change,
          each ->
              switch (each.anomaly()) {
                case NO_DOCUMENT -> Ordering.isNewer(change.version(), each.stored());
                case MISSING_VALUE -> whole;
                case OVERTAKEN_INSERT -> catchesUp(change, wins, each);
                default -> false;
              });
    }
    if (change.has(Change.MAY_REPEAT_KEY) && live && isSameSnapshot(change.version(), stored)) {
      listener.accept(change.reject(), Anomaly.REPEATED_KEY);
    } else if (!wins) {
      explain(change);
      checkAgainstInsert(change);
      if (isOvertaken(change, stored)) {
        suspect(change, Anomaly.OVERTAKEN_INSERT, stored);
      }
    } else if (change.has(Change.MAY_REPEAT_KEY) && change.has(Change.CREATES) && !live) {
      inserts.put(
          ByteBuffer.wrap(change.key().remaining()),
          new Insert(change.version(), stored, new ByteReader(change.reject().remaining())));
      if (inserts.size() > INSERTS_REMEMBERED) {
        inserts.remove(inserts.keySet().iterator().next());
      }
    } else if (change.has(Change.MAY_REPEAT_KEY)
        && change.has(Change.CREATES)
        && live
        && isOtherRow(change.version(), stored)) {
      suspect(change, Anomaly.REPEATED_KEY, stored);
    } else if (change.has(Change.MAY_MOVE_KEY) && change.kind() == Change.UPSERT && !live) {
      suspect(change, Anomaly.MOVED_KEY, stored);
    } else if (change.has(Change.MAY_BE_FILLER)
        && !Ordering.isSamePlace(change.version(), stored)
        && Holders.of(stored, change) == null) {
      if (!live) {
        suspect(change, Anomaly.FILLER_KEY, stored);
      } else if (isAllFiller(change) && !change.deletes(stored.content())) {
        suspect(change, Anomaly.FILLER_KEY, stored);
      }
    }
  }

  /** An insert that has lost to a change of another row in its own transaction. */
  private static boolean isOvertaken(Change late, Version stored) {
    Version version = late.version();
    return late.has(Change.MAY_BE_OVERTAKEN)
        && version.log() == Version.PLAIN_LOG
        && version.stream() != stored.stream()
        && Holders.isOfOneCommit(version, stored)
        && isOtherRow(version, stored)
        && version.content() != stored.content();
  }

  /** Whether the row of an overtaken insert has left the key, or was the stored one after all. */
  private static boolean catchesUp(Change change, boolean wins, Pending insert) {
    Version version = change.version();
    return version.stream() == insert.cause().stream()
        && Ordering.isNewer(version, insert.cause())
        && (wins
            || change.kind() == Change.DELETE
            || Ordering.isSamePlace(version, insert.stored()));
  }

  /** The rows that shared the key cannot be followed beyond this delete. */
  void unsettled(Change delete, Version stored) {
    // It has a reject whenever its partition had the insert, or the key is the user's own.
    if (delete.reject().hasMore()) {
      suspect(delete, Anomaly.SHARED_KEY, stored);
    }
  }

  /** This delete has left one of the rows that shared the key in its transaction. */
  void settled(Change delete) {
    dismiss(
        delete,
        each ->
            each.anomaly() == Anomaly.REPEATED_KEY
                && Holders.isOfOneCommit(each.cause(), delete.version()));
  }

  /** A late change has shown that no rows shared the key. */
  void unshared(Change late) {
    dismiss(late, each -> each.anomaly() == Anomaly.SHARED_KEY);
  }

  /** A late row from before an insert of its key needs a delete between the two. */
  private void checkAgainstInsert(Change late) {
    ByteBuffer key = inserts.isEmpty() ? null : ByteBuffer.wrap(late.key().remaining());
    Insert insert = key == null ? null : inserts.get(key);
    Version version = late.version();
    if (insert == null
        || version.origin() != Version.STREAMED
        || !isOtherRow(insert.version(), version)
        || !Ordering.isNewer(insert.version(), version)
        || !Ordering.isNewer(version, insert.delete())) {
      return;
    }
    if (late.kind() == Change.DELETE) {
      inserts.put(key, new Insert(insert.version(), version, insert.reject()));
    } else if (late.kind() == Change.UPSERT) {
      suspect(late.key(), insert.reject(), Anomaly.REPEATED_KEY, insert.version(), version);
    }
  }

  private static boolean isAllFiller(Change change) {
    for (ByteReader key = change.key().copy(); key.hasMore(); ) {
      if (!Cells.skipFiller(key)) {
        return false;
      }
    }
    return true;
  }

  /** Two reads of one snapshot share its position and time, and a copy its emission too. */
  private static boolean isSameSnapshot(Version a, Version b) {
    if (a.origin() != Version.SNAPSHOT
        || b.origin() != Version.SNAPSHOT
        || a.sourceTable() != b.sourceTable()) {
      return false;
    }
    boolean sameTime = a.sourceMicros() != 0 && a.sourceMicros() == b.sourceMicros();
    boolean samePlace =
        (a.hasPosition() || b.hasPosition()) ? Ordering.isSamePlace(a, b) : sameTime;
    // An idle database gives its next snapshot the same position.
    return samePlace
        && (sameTime || !a.isDirect())
        && (a.content() != b.content() || (sameTime && a.emissionNanos() != b.emissionNanos()));
  }

  /** An insert that is neither a redelivery nor one that a snapshot has seen already. */
  private static boolean isOtherRow(Version insert, Version stored) {
    return insert.hasPosition()
        && stored.hasPosition()
        && (stored.origin() == Version.STREAMED
            ? !Ordering.isSamePlace(insert, stored) || insert.row() != stored.row()
            : insert.content() != stored.content()
                && insert.sourceMicros() > stored.sourceMicros());
  }

  void suspect(Change change, Anomaly anomaly, Version stored) {
    suspect(change.key(), change.reject(), anomaly, change.version(), stored);
  }

  private void suspect(
      ByteReader key, ByteReader reject, Anomaly anomaly, Version cause, Version stored) {
    pending
        .computeIfAbsent(ByteBuffer.wrap(key.remaining()), unused -> new ArrayList<>())
        .add(new Pending(anomaly, new ByteReader(reject.remaining()), cause, stored));
    if (++size == MOST_PENDING) {
      tell(any -> true);
    }
  }

  /** A late delete explains a second insert, and a late row explains a change that found none. */
  private void explain(Change late) {
    if (size > 0) {
      dismiss(
          late,
          each ->
              each.anomaly() != Anomaly.MISSING_VALUE
                  && each.anomaly() != Anomaly.NO_DOCUMENT
                  && each.anomaly() != Anomaly.SHARED_KEY
                  && each.anomaly() != Anomaly.OVERTAKEN_INSERT
                  && (late.kind() == Change.UPSERT) == (each.anomaly() != Anomaly.REPEATED_KEY)
                  && Ordering.isNewer(late.version(), each.stored()));
    }
  }

  /** A late change has given values to the row, which is now this. */
  void filled(Change late, StoredRow row) {
    if (size > 0 && !late.mayMoveValues()) {
      dismiss(
          late,
          each ->
              each.anomaly() == Anomaly.MISSING_VALUE
                  && !row.origins().containsValue(each.stored()));
    }
  }

  private void dismiss(Change change, Predicate<Pending> explained) {
    pending.computeIfPresent(
        ByteBuffer.wrap(change.key().remaining()),
        (key, anomalies) -> isEmptyWithout(anomalies, explained) ? null : anomalies);
  }

  private boolean isEmptyWithout(List<Pending> anomalies, Predicate<Pending> gone) {
    size -= anomalies.size();
    anomalies.removeIf(gone);
    size += anomalies.size();
    return anomalies.isEmpty();
  }

  void truncated(Version truncate) {
    pending
        .values()
        .removeIf(
            anomalies ->
                isEmptyWithout(
                    anomalies,
                    each ->
                        Truncates.reaches(truncate, each.stored())
                            && Ordering.isNewer(truncate, each.stored())
                            && each.anomaly().doubt() == Doubt.REPEATED_KEY));
  }

  /** Passes on those of the chosen kinds that nothing has explained. */
  void tell(Predicate<Anomaly> chosen) {
    pending.values().stream()
        .flatMap(List::stream)
        .filter(each -> chosen.test(each.anomaly()))
        .forEach(each -> listener.accept(each.reject(), each.anomaly()));
    pending
        .values()
        .removeIf(anomalies -> isEmptyWithout(anomalies, each -> chosen.test(each.anomaly())));
  }

  /** Describes the first that is still open, or gives null. */
  <T> @Nullable T first(BiFunction<ByteReader, Anomaly, T> describe) {
    return pending.values().stream()
        .flatMap(List::stream)
        .findFirst()
        .map(each -> describe.apply(each.reject(), each.anomaly()))
        .orElse(null);
  }
}
