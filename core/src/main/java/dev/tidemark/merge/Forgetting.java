package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.util.ArrayList;
import java.util.List;

/**
 * What the horizon does to one task's keys: which deletes go, and which changes can then not be
 * judged.
 */
final class Forgetting {
  private static final int FORGOTTEN_AT_ONCE = 100_000;

  private final KeyIndex index;
  private final Horizon horizon;
  private final KeepNewest.Target target;

  enum Verdict {
    /** The horizon has no bearing on the change. */
    JUDGE,
    SKIPPED,
    REJECTED
  }

  Forgetting(KeyIndex index, Horizon horizon, KeepNewest.Target target) {
    this.index = index;
    this.horizon = horizon;
    this.target = target;
  }

  /**
   * Takes note of a change, and keeps it out if only a forgotten delete could tell what it does.
   */
  Verdict admit(Change change) {
    horizon.note(change);
    Version version = change.version();
    if (!horizon.covers(version)) {
      return Verdict.JUDGE;
    }
    KeyState state = index.get(change.key());
    boolean live = state != null && state.is(KeyState.LIVE);
    if (!isUndecidable(change, state == null ? Version.UNKNOWN : state.version(), live)) {
      return Verdict.JUDGE;
    }
    if ((change.kind() != Change.UPSERT && !live) || horizon.isRepeat(version)) {
      return Verdict.SKIPPED;
    }
    target.anomaly(horizon.pointerTo(version), Anomaly.BEHIND_HORIZON);
    return Verdict.REJECTED;
  }

  private boolean isUndecidable(Change change, Version stored, boolean live) {
    if (live) {
      // Undo may have brought the row back after its delete was forgotten.
      return stored.isUndone()
          && change.kind() != Change.UNSEEN
          && Ordering.isNewer(change.version(), stored);
    }
    return change.kind() == Change.UPSERT
        ? Ordering.isNewer(change.version(), stored)
        : stored.isUnknown() && horizon.mayForget(change.version());
  }

  /**
   * Forgets the deletes that the horizon has passed. Returns whether that has moved the index's
   * entries.
   */
  boolean forgetOldDeletes() {
    if (!horizon.takeAdvance()) {
      return false;
    }
    List<Write> deletes = new ArrayList<>();
    index.forEach(
        state -> {
          if (state.is(KeyState.KNOWN)
              && !state.is(KeyState.LIVE)
              && horizon.mayForget(state.version())) {
            deletes.add(
                new Write(
                    state.entry(),
                    new ByteReader(state.key()),
                    new ByteReader(state.version().toBytes()),
                    null,
                    true,
                    false));
            state.forget();
          }
          if (deletes.size() == FORGOTTEN_AT_ONCE) {
            target.forget(deletes);
            deletes.clear();
          }
        });
    if (!deletes.isEmpty()) {
      target.forget(deletes);
    }
    return index.shrink();
  }
}
