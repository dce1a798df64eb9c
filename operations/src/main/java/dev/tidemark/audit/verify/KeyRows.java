package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.audit.verify.ReferenceChange.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Plays one key's changes in their order. Under a deferrable constraint, several rows can have the
 * key within a transaction, and a change then names its row by its before image.
 */
final class KeyRows {
  private final ComparedColumns shape;

  /** The rows that have the key beside {@link #last}, oldest first. */
  private final List<ReferenceChange> others = new ArrayList<>();

  /** The changes at the latest place in the log, by which their repeats are known. */
  private final List<ReferenceChange> atPlace = new ArrayList<>();

  private @Nullable ReferenceChange last;
  private @Nullable ReferenceClocks shiftedAt;
  private @Nullable ReferenceClocks summedUpTo;

  KeyRows(ComparedColumns shape) {
    this.shape = shape;
  }

  /** {@code sums} is the {@link #shiftedAt} of the changes for which this one stands, if any. */
  void play(ReferenceChange change, @Nullable ReferenceClocks sums) {
    ReferenceClocks clocks = change.clocks();
    ReferenceChange row = last != null && last.kind() == Kind.UPSERT ? last : null;
    if (sums != null) {
      others.clear();
      last = change;
      shiftedAt = sums;
      summedUpTo = sums;
      return;
    }
    if ((change.kind() == Kind.TRUNCATE && row != null && !clocks.mayShareTableWith(row.clocks()))
        || (summedUpTo != null && clocks.sharesPlaceWith(summedUpTo))) {
      return;
    }
    boolean shifting = shiftedAt != null && clocks.sharesTransactionWith(shiftedAt);
    boolean repeat = isRepeat(change);
    if (shifting && repeat) {
      return;
    }
    if (!shifting || change.kind() == Kind.TRUNCATE) {
      others.clear();
    }
    if (row != null && change.inserts() && !repeat && clocks.sharesTransactionWith(clocks)) {
      others.add(row);
      shifting = true;
    }
    shiftedAt = shifting ? clocks : null;
    if (row == null || others.isEmpty() || change.inserts()) {
      last = updated(last, change);
    } else {
      playShared(row, change);
    }
  }

  private void playShared(ReferenceChange shown, ReferenceChange change) {
    others.add(shown);
    ObjectNode before = change.kind() == Kind.UPSERT ? change.before() : change.row();
    ReferenceChange found =
        others.stream()
            .filter(row -> shape.differing(row.row(), before).isEmpty())
            .findFirst()
            .orElse(null);
    if (change.kind() == Kind.UPSERT) {
      others.remove(found == null ? shown : found);
      last = updated(found == null ? shown : found, change);
    } else if (found == null) {
      others.clear();
      last = change;
    } else {
      others.remove(found);
      last =
          new ReferenceChange(Kind.UPSERT, change.clocks(), others.remove(others.size() - 1).row());
    }
  }

  private boolean isRepeat(ReferenceChange change) {
    if (!atPlace.isEmpty() && !change.clocks().sharesPlaceWith(atPlace.get(0).clocks())) {
      atPlace.clear();
    }
    boolean repeat =
        atPlace.stream()
            .anyMatch(other -> other.kind() == change.kind() && other.row().equals(change.row()));
    if (!repeat) {
      atPlace.add(change);
    }
    return repeat;
  }

  /** The change, with the values that it has left out. */
  private ReferenceChange updated(@Nullable ReferenceChange earlier, ReferenceChange change) {
    // What an insert leaves out comes from the row's former key, and is not judged.
    if (earlier == null || change.kind() != Kind.UPSERT || change.inserts()) {
      return change;
    }
    ObjectNode row = Trees.object().setAll(change.row());
    for (Types.NestedField column : shape.schema().columns()) {
      String name = column.name();
      if (!row.has(name) && earlier.kind() != Kind.UPSERT) {
        row.putNull(name);
      } else if (!row.has(name) && earlier.row().has(name)) {
        row.set(name, earlier.row().get(name));
      }
    }
    return new ReferenceChange(Kind.UPSERT, change.clocks(), row);
  }

  /** Whether a change with these clocks would find several rows. */
  boolean isSharedIn(ReferenceClocks next) {
    return !others.isEmpty() && shiftedAt != null && next.sharesTransactionWith(shiftedAt);
  }

  /** The clocks of the last change, if rows have shared the key in its transaction. */
  @Nullable ReferenceClocks shiftedAt() {
    return shiftedAt;
  }

  /** The change that leaves the key as all of them do. There must have been one. */
  ReferenceChange outcome() {
    ReferenceChange change = Objects.requireNonNull(last);
    return new ReferenceChange(change.kind(), change.clocks(), change.row());
  }
}
