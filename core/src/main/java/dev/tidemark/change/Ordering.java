package dev.tidemark.change;

/** Which of two changes to one key is newer. docs/guarantees.md gives the reason for each rule. */
public final class Ordering {
  private static final int CHANGE_BITS_IN_POSITION2 = 48;

  /** Changes on two servers that lie further apart than this are told apart by their times. */
  private static final long FAILOVER_MICROS = 60_000_000;

  private Ordering() {}

  /**
   * Whether a change that arrives takes the place of what its key holds. A database's own log is
   * read on from the position that the table has committed, so each of its changes does, also after
   * a restore has turned the positions back or a correction has put the clocks ahead.
   */
  public static boolean replaces(Version change, Version stored) {
    return change.isDirect() || isNewer(change, stored);
  }

  /** Neither the same record nor an identical copy is ever newer. */
  public static boolean isNewer(Version change, Version stored) {
    if (stored.isUnknown()) {
      return true;
    }
    if (stored.outranksItsChange()
        && isSameChange(change.with(change.log(), change.position3(), stored.content()), stored)) {
      return false;
    }
    int order = byClocks(change, stored);
    if (order != 0) {
      return order > 0;
    }
    return change.content() != stored.content() && byArrival(change, stored) > 0;
  }

  /**
   * The order in which two changes, of any keys, saw the source's columns. A snapshot has the
   * columns of its start, although changes from before that may follow it. An incremental one is
   * sent in its place in the log, but has the connector's time.
   */
  public static boolean cameBefore(Version earlier, Version later) {
    int time = clock(earlier.sourceMicros(), later.sourceMicros());
    if (time == 0
        || (earlier.origin() == Version.SNAPSHOT) == (later.origin() == Version.SNAPSHOT)) {
      return isNewer(later, earlier);
    }
    // MySQL's changes have whole seconds, and its snapshots a time from another clock.
    int position = earlier.log() == Version.BINLOG ? byPosition(earlier, later) : 0;
    return (position != 0 && position == byEmission(earlier, later) ? position : time) < 0;
  }

  /** For a change that won: whether the database's log seems to have been reset or restored. */
  public static boolean positionWentBack(Version change, Version stored) {
    return !change.isDirect()
        && isStreamed(change)
        && isStreamed(stored)
        && byPosition(change, stored) < 0;
  }

  /**
   * For a change that lost: whether it came later, and only the connector's clock says it is older.
   */
  public static boolean lostOnEmissionTime(Version change, Version stored) {
    return change.stream() == stored.stream()
        && change.offset() > stored.offset()
        && byEmission(change, stored) < 0
        && byDatabase(change, stored) == 0;
  }

  /** Whether both stand at one place in the log, as a change and its redelivery do. */
  public static boolean isSamePlace(Version a, Version b) {
    return a.hasPosition() && b.hasPosition() && byPosition(a, b) == 0 && withinCommit(a, b) == 0;
  }

  /** Whether two changes of one key are one change in the source, which was read or sent twice. */
  public static boolean isSameChange(Version a, Version b) {
    if (a.sourceMicros() != b.sourceMicros() || a.row() != b.row()) {
      return false;
    }
    if (a.stream() == b.stream() && a.offset() == b.offset()) {
      return true;
    }
    if (a.content() != b.content()
        || a.origin() != b.origin()
        || (!isStreamed(a) && byEmission(a, b) != 0)) {
      return false;
    }
    if (!a.hasPosition() || !b.hasPosition()) {
      return a.sourceMicros() != 0 || (a.emissionNanos() != 0 && byEmission(a, b) == 0);
    }
    // PostgreSQL's first part is the previous commit, which a connector forgets when it starts.
    return isOtherServer(a, b)
        || ((a.log() == Version.BINLOG || isSqlServer(a, b) || a.position2() == 0)
            ? isSamePlace(a, b)
            : a.position2() == b.position2());
  }

  /** As {@link #isSameChange}, although an alter may have given the two different cells. */
  public static boolean isSameLogEntry(Version a, Version b) {
    return a.hasPosition()
        && b.hasPosition()
        && isSameChange(a.with(a.log(), a.position3(), b.content()), b);
  }

  /** For a change that won: whether it did so as no redelivery of an older change could. */
  public static boolean isClearlyNewer(Version change, Version stored) {
    int position = byPosition(change, stored);
    return !isOtherServer(change, stored)
        && position >= 0
        && clock(change.sourceMicros(), stored.sourceMicros()) >= 0
        && (position > 0 || !change.hasPosition() || !stored.hasPosition());
  }

  private static int byClocks(Version a, Version b) {
    int order = byDatabase(a, b);
    if (order == 0) {
      order = byEmission(a, b);
    }
    if (order != 0) {
      return order;
    }
    if (isStreamed(a) && isStreamed(b)) {
      order = isOtherServer(a, b) ? clock(a.sourceMicros(), b.sourceMicros()) : withinCommit(a, b);
      return order != 0 ? order : clock(a.row(), b.row());
    }
    boolean positioned = a.hasPosition() && b.hasPosition();
    order = positioned ? byPosition(a, b) : clock(a.sourceMicros(), b.sourceMicros());
    return order != 0 || !positioned ? order : Boolean.compare(isStreamed(a), isStreamed(b));
  }

  /** What position and source time settle by themselves; zero where they cannot be trusted. */
  private static int byDatabase(Version a, Version b) {
    if (isOnlyOneByColumn(a, b)) {
      return 0;
    }
    int position = byPosition(a, b);
    int time = clock(a.sourceMicros(), b.sourceMicros());
    if (isStreamed(a) && isStreamed(b)) {
      return isOtherServer(a, b) && Math.abs(a.sourceMicros() - b.sourceMicros()) <= FAILOVER_MICROS
          ? 0
          : Integer.signum(position + time);
    }
    if (position != time || (!isStreamed(a) && !isStreamed(b))) {
      return 0;
    }
    boolean streamedIsAhead = isStreamed(a) ? position > 0 : position < 0;
    boolean incremental =
        a.origin() == Version.INCREMENTAL_SNAPSHOT || b.origin() == Version.INCREMENTAL_SNAPSHOT;
    return streamedIsAhead || incremental ? position : 0;
  }

  private static int byPosition(Version a, Version b) {
    if (!a.hasPosition() || !b.hasPosition() || isOnlyOneByColumn(a, b)) {
      return 0;
    }
    int order = Long.compareUnsigned(a.position1(), b.position1());
    if (order == 0) {
      int ignored = isSqlServer(a, b) ? CHANGE_BITS_IN_POSITION2 : 0;
      order = Long.compareUnsigned(a.position2() >>> ignored, b.position2() >>> ignored);
    }
    if (order == 0 && a.log() == Version.PLAIN_LOG && b.log() == Version.PLAIN_LOG) {
      order = Long.compareUnsigned(a.position3(), b.position3());
    }
    return Integer.signum(order);
  }

  /** A version column's values can be compared only with each other. */
  private static boolean isOnlyOneByColumn(Version a, Version b) {
    return (a.log() == Version.COLUMN) != (b.log() == Version.COLUMN);
  }

  /** Each server numbers its own log files. After a failover only the GTIDs go on. */
  private static boolean isOtherServer(Version a, Version b) {
    if (a.log() != Version.BINLOG || b.log() != Version.BINLOG) {
      return false;
    }
    if ((a.position3() ^ b.position3()) >>> Version.GTID_BITS != 0) {
      return true;
    }
    int byGtid = Integer.signum(Long.compareUnsigned(a.position3(), b.position3()));
    boolean hasGtid = a.position3() << (Long.SIZE - Version.GTID_BITS) != 0;
    // A transaction never spans two files of one server.
    return hasGtid && (byGtid == 0 ? a.position1() != b.position1() : byGtid != byPosition(a, b));
  }

  /** SQL Server's place within a transaction, which may not be the order of its changes. */
  private static int withinCommit(Version a, Version b) {
    if (!isSqlServer(a, b) || !hasChangeLsn(a) || !hasChangeLsn(b)) {
      return 0;
    }
    int order = Long.compareUnsigned(a.position2(), b.position2());
    return order != 0 ? order : Long.compareUnsigned(a.position3(), b.position3());
  }

  private static boolean hasChangeLsn(Version version) {
    return (version.position2() << (Long.SIZE - CHANGE_BITS_IN_POSITION2)
            | version.position3() >>> Integer.SIZE)
        != 0;
  }

  private static boolean isSqlServer(Version a, Version b) {
    return a.log() == Version.SQL_SERVER_LOG || b.log() == Version.SQL_SERVER_LOG;
  }

  private static int byEmission(Version a, Version b) {
    return clock(a.emissionNanos(), b.emissionNanos());
  }

  private static int byArrival(Version a, Version b) {
    int order = a.stream() == b.stream() ? 0 : Long.compare(a.arrivalMicros(), b.arrivalMicros());
    if (order == 0) {
      order = Long.compare(a.offset(), b.offset());
    }
    return order != 0 ? order : Integer.compare(a.stream(), b.stream());
  }

  private static int clock(long a, long b) {
    return a == 0 || b == 0 ? 0 : Integer.signum(Long.compare(a, b));
  }

  private static boolean isStreamed(Version version) {
    return version.origin() == Version.STREAMED;
  }
}
