package dev.tidemark.merge;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Follows the rows that share a deferrable key within a transaction, as under {@code SET id = id +
 * 1}. A change of key arrives as a delete and an insert, so a row takes its new key before the row
 * that had it is deleted. A delete or an update then tells by its before image which row it is of.
 *
 * <p>An insert also meets a live row when that row's delete is merely late. So the insert is
 * applied at once, and reads no row. The latest shifts are remembered, and one is taken back if a
 * late change shows that it was none.
 */
final class KeyShifts {
  private static final int KEYS_REMEMBERED = 10_000;
  private static final int STEPS_REMEMBERED = 32;

  /** No change was seen between these two. {@code deleted} is the before image of a delete. */
  private record Step(Version from, Version to, int deleted) {}

  private final Map<ByteBuffer, Deque<Step>> recent = new LinkedHashMap<>();
  private final KeyIndex index;
  private final WriteBuffer writes;
  private final AnomalyDetector anomalies;

  KeyShifts(KeyIndex index, WriteBuffer writes, AnomalyDetector anomalies) {
    this.index = index;
    this.writes = writes;
    this.anomalies = anomalies;
  }

  /** Whether a change that is newer by its clocks has been counted already. */
  boolean isRepeat(Change change, Version stored) {
    Version version = change.version();
    if (!stored.isShifted() || version.isDirect()) {
      return false;
    }
    if (change.kind() == Change.TOMBSTONE) {
      // It belongs to the delete just before it, which an earlier run may have read.
      return Holders.isAfterDelete(stored)
          && version.stream() == stored.stream()
          && version.offset() == stored.offset() + 1;
    }
    int order = withinCommit(version, stored);
    if (order != 0) {
      return order < 0;
    }
    if (change.kind() == Change.DELETE) {
      return Holders.isAfterDelete(stored);
    }
    StoredRow twin =
        mayBeTwin(change, stored) && writes.rows().isReady()
            ? writes.displacedRow(change.key(), version.content(), stored)
            : null;
    return version.content() == stored.content()
        || (twin != null && withinCommit(version, twin.version()) == 0);
  }

  /** The rows of a {@code COPY} share one place in the log. */
  private static boolean mayBeTwin(Change change, Version stored) {
    return change.has(Change.CREATES)
        && stored.log() == Version.SHARED
        && !change.version().isDirect()
        && change.version().content() != stored.content()
        && withinCommit(change.version(), stored) == 0;
  }

  /** Whether the change cannot be applied to the live row {@code stored} without stored rows. */
  static boolean needsRows(Change change, Version stored) {
    Holders holders = Holders.of(stored, change);
    return holders != null
        && (change.kind() == Change.DELETE
            ? holders.without(change, stored.content()) != null
            : mayBeTwin(change, stored));
  }

  /** The version to store for a row that replaces the live row {@code stored}. */
  Version replacing(Change upsert, Version stored, KeyState state) {
    Version version = upsert.version();
    Holders holders = Holders.of(stored, upsert);
    if (holders == null && !mayShare(upsert, stored)) {
      return version;
    }
    holders = holders == null ? Holders.foundBy(upsert, stored) : holders;
    if (!upsert.has(Change.CREATES)) {
      // Where changes share a place in the log, a repeat of them cannot be told from new ones.
      boolean tied = !version.isDirect() && withinCommit(version, stored) == 0;
      Holders others = tied ? null : holders.without(upsert, stored.content());
      holders =
          others != null ? others : holders.minus(stored.content(), stored.content()).blinded();
    } else if (upsert.has(Change.MAY_REPEAT_KEY) && version.stream() != stored.stream()) {
      // The other row's changes come in another partition, and some may still be on their way.
      holders = holders.blinded();
    }
    remember(upsert, stored);
    writes.displace(state, upsert.key(), stored);
    return holders.plus(version.content()).after(upsert, version.content());
  }

  private static boolean mayShare(Change upsert, Version stored) {
    Version version = upsert.version();
    if (!upsert.has(Change.CREATES)
        || !upsert.mayShareKey()
        || version.position3() != 0
        || version.sourceMicros() == 0) {
      return false;
    }
    int order = withinCommit(version, stored);
    return version.isDirect()
        || (version.content() != stored.content()
            ? order >= 0
            : order > 0 && !Ordering.isSamePlace(version, stored));
  }

  /** Applies a delete if it leaves the key another row, and returns whether it has. */
  boolean outlives(Change delete, Version stored, VersionListener listener) {
    Holders holders = delete.kind() == Change.DELETE ? Holders.of(stored, delete) : null;
    if (holders == null) {
      return false;
    }
    remember(delete, stored);
    Holders left = holders.without(delete, stored.content());
    if (left != null && (left.count() > 1 || left.sum() == stored.content())) {
      listener.displaced(delete);
      StoredRow shown = writes.rows().get(delete.key(), stored);
      write(
          delete,
          shown,
          left.count() > 1
              ? left.after(delete, stored.content())
              : delete.version().with(Version.OUTLIVED, 0, stored.content()));
    } else if (left == null || !restore(delete, stored, left.sum(), listener)) {
      if (holders.is(Holders.SURE) || left != null || delete.before() == stored.content()) {
        anomalies.unsettled(delete, stored);
      }
      return false;
    }
    if (left.count() == 1
        && !left.is(Holders.BLIND)
        && delete.version().stream() == stored.stream()) {
      anomalies.settled(delete);
    }
    return true;
  }

  /** Shows the displaced row with that content again. Returns false if that cannot be done. */
  private boolean restore(Change delete, Version stored, int content, VersionListener listener) {
    StoredRow row = writes.displacedRow(delete.key(), content, stored);
    // Only from another stream can its delete have come late, and only this run remembers that.
    if (row == null
        || (row.version().stream() != stored.stream()
            && !isRemembered(delete.key(), row.version()))) {
      return false;
    }
    Version version =
        delete.version().with(Version.OUTLIVED, row.version().sourceMicros(), content);
    ByteReader cells = new ByteReader(Cells.join(row.cells()));
    listener.applied(delete, stored, true, null);
    listener.applied(
        new Change(Change.UPSERT, Change.CREATES, delete.key(), version, cells, Change.NOTHING),
        stored,
        false,
        null);
    write(delete, row, version);
    return true;
  }

  private void write(Change delete, StoredRow row, Version version) {
    writes.write(
        index.find(delete.key()),
        delete.key(),
        new StoredRow(version, row.cells(), row.origins()),
        false);
  }

  /**
   * Takes back what was done for a shared key, if a change that lost shows that it was none.
   * Returns whether that has removed the key's row.
   */
  boolean takeBack(Change late, Version stored, KeyState state, VersionListener listener) {
    boolean live = state.is(KeyState.LIVE);
    if ((live && !stored.isShifted()) || !disproves(late, stored)) {
      return false;
    }
    anomalies.unshared(late);
    if (live && Holders.isAfterDelete(stored)) {
      Version version = stored.with(Version.PLAIN_LOG, 0, Change.DELETE);
      Change delete =
          new Change(Change.DELETE, 0, late.key(), version, Change.NOTHING, Change.NOTHING);
      listener.applied(delete, Version.UNKNOWN, true, null);
      writes.write(state, late.key(), version, null);
      return true;
    }
    if (live) {
      state.store(
          stored.with(Version.PLAIN_LOG, 0, stored.content()), true, state.is(KeyState.INHERITS));
      state.set(KeyState.UNSTORED, true);
    }
    return false;
  }

  /** It is a delete that was missing, or it gave the newcomer the values that were then deleted. */
  private boolean disproves(Change late, Version stored) {
    Version version = late.version();
    if (stored.log() == Version.OUTLIVED
        && stored.position3() != 0
        && late.deletes(stored.content())
        && version.sourceMicros() > stored.position3()
        && version.sourceMicros() < stored.sourceMicros()) {
      return true;
    }
    Deque<Step> steps = recent.isEmpty() ? null : recent.get(keyOf(late.key()));
    return steps != null && steps.stream().anyMatch(step -> isMissing(late, step));
  }

  private static boolean isMissing(Change late, Step step) {
    Version version = late.version();
    if (late.kind() != Change.DELETE
        && (step.deleted() == 0 || step.deleted() != version.content())) {
      return false;
    }
    int next = withinCommit(version, step.to());
    return withinCommit(version, step.from()) > 0
        && Ordering.isNewer(version, step.from())
        && (next == 0
            ? version.content() != step.to().content()
            : !Holders.isOfOneCommit(version, step.to()) || next < 0)
        && Ordering.isNewer(step.to(), version);
  }

  /**
   * The order of two changes of one commit, and 1 for any others. PostgreSQL's first position is
   * the previous commit, which a connector forgets when it starts.
   */
  private static int withinCommit(Version change, Version other) {
    if (!Holders.isOfOneCommit(change, other)) {
      return 1;
    }
    return change.position2() != 0
        ? Long.compareUnsigned(change.position2(), other.position2())
        : Long.compareUnsigned(change.position1(), other.position1());
  }

  private void remember(Change change, Version stored) {
    Deque<Step> steps = recent.computeIfAbsent(keyOf(change.key()), key -> new ArrayDeque<>(2));
    if (!stored.isShifted()) {
      steps.clear();
    } else if (steps.size() == STEPS_REMEMBERED) {
      steps.remove();
    }
    int deleted = change.kind() == Change.DELETE ? change.before() : 0;
    steps.add(new Step(stored, change.version(), deleted));
    if (recent.size() > KEYS_REMEMBERED) {
      recent.remove(recent.keySet().iterator().next());
    }
  }

  private boolean isRemembered(ByteReader key, Version displaced) {
    Deque<Step> steps = recent.get(keyOf(key));
    return steps != null && steps.stream().anyMatch(step -> step.from().equals(displaced));
  }

  private static ByteBuffer keyOf(ByteReader key) {
    return ByteBuffer.wrap(key.remaining());
  }
}
