package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import org.jspecify.annotations.Nullable;

/**
 * The rows that hold one key within a transaction. The table shows the one that was last inserted
 * or updated, and its version stores this. Whenever one row is left, the sum is that row's hash, so
 * any number of rows takes the same room.
 *
 * @param sum of the hashes of the rows
 */
record Holders(int count, int sum, int flags) {
  /** The row that the table shows has left. */
  private static final int SHOWN_LEFT = 1;

  /** The version has the clocks of a delete. */
  private static final int AFTER_DELETE = 2;

  /** A row may have been updated or deleted unseen, so that no hidden row can be trusted. */
  static final int BLIND = 4;

  /** The log had the first row before the second came. A snapshot, say, may be ahead of the log. */
  static final int SURE = 8;

  /** From its high end, a version's third position has these, the count and the sum. */
  private static final int FLAG_BITS = 4;

  private static final int TRANSACTION_BITS = 6;
  private static final int COUNT_BITS = Integer.SIZE - FLAG_BITS - TRANSACTION_BITS;

  /** A count that has come this far stays, and settles nothing. */
  private static final int MOST = (1 << COUNT_BITS) - 1;

  /** Null unless several rows hold the key in this change's transaction. */
  static @Nullable Holders of(Version stored, Change change) {
    if ((stored.log() != Version.SHARED && stored.log() != Version.DISPLACING)
        || !isOfOneCommit(change.version(), stored)) {
      return null;
    }
    int high = (int) (stored.position3() >>> Integer.SIZE);
    int low = (int) stored.position3();
    if (stored.log() == Version.DISPLACING) {
      return high == change.transaction() ? new Holders(2, low + stored.content(), 0) : null;
    }
    return high << FLAG_BITS >>> (FLAG_BITS + COUNT_BITS) == transactionOf(change)
        ? new Holders(high & MOST, low, flagsOf(stored))
        : null;
  }

  /** The live row {@code stored} alone, as this insert finds it. */
  static Holders foundBy(Change insert, Version stored) {
    boolean sure =
        insert.transaction() != 0
            && stored.hasPosition()
            && !stored.isUndone()
            && Ordering.isClearlyNewer(insert.version(), stored);
    return new Holders(1, stored.content(), sure ? SURE : 0);
  }

  /** PostgreSQL dates every change by its commit, to the microsecond. */
  static boolean isOfOneCommit(Version change, Version other) {
    return change.origin() == Version.STREAMED
        && other.origin() == Version.STREAMED
        && change.sourceMicros() != 0
        && change.sourceMicros() == other.sourceMicros();
  }

  /** Whether the live row with this version has stayed while another was deleted. */
  static boolean isAfterDelete(Version stored) {
    return stored.log() == Version.OUTLIVED
        || (stored.log() == Version.SHARED && (flagsOf(stored) & AFTER_DELETE) != 0);
  }

  private static int flagsOf(Version stored) {
    return (int) (stored.position3() >>> (Long.SIZE - FLAG_BITS));
  }

  private static int transactionOf(Change change) {
    return change.transaction() & ((1 << TRANSACTION_BITS) - 1);
  }

  boolean is(int flag) {
    return (flags & flag) != 0;
  }

  Holders blinded() {
    return new Holders(count, sum, flags | BLIND);
  }

  /** With one more row, which is then the one that is shown. */
  Holders plus(int content) {
    return new Holders(
        Math.min(count + 1, MOST), sum + content, flags & ~(SHOWN_LEFT | AFTER_DELETE));
  }

  Holders minus(int content, int shown) {
    return new Holders(
        count - 1, sum - content, flags | AFTER_DELETE | (content == shown ? SHOWN_LEFT : 0));
  }

  /** Without the row that the change has found. Null if its before image does not settle that. */
  @Nullable Holders without(Change change, int shown) {
    int before = change.before();
    if (before == 0 || count == MOST) {
      return null;
    }
    if (count > 2) {
      return minus(before, shown);
    }
    if (before == shown || is(SHOWN_LEFT)) {
      return is(BLIND) ? null : minus(before, shown);
    }
    // After a column was added with a default, or dropped, no stored row equals its before image.
    // That still cannot be the newcomer's: PostgreSQL alters no table while a key is held twice.
    return before == sum - shown || (change.has(Change.SHOWS_ROW) && change.transaction() != 0)
        ? minus(sum - shown, shown)
        : null;
  }

  /** The version of the row with that content, which is shown after this change. */
  Version after(Change change, int content) {
    long high = ((long) flags << TRANSACTION_BITS | transactionOf(change)) << COUNT_BITS | count;
    return change
        .version()
        .with(Version.SHARED, high << Integer.SIZE | Integer.toUnsignedLong(sum), content);
  }
}
