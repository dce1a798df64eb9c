package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.Closeable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Lets through the changes that are newer than what their key holds, deletes included. */
public final class KeepNewest implements Closeable {

  private final KeyIndex index;
  private final WriteBuffer writes;
  private final Target target;
  private final Counts counts;
  private final Truncates truncates;
  private final AnomalyDetector anomalies;
  private final KeyShifts shifts;
  private final SkippedReads skipped = new SkippedReads();

  /** The source tables that are known to share the topic, by their hashes. */
  private final Set<Integer> sourceTables = new HashSet<>();

  private VersionListener listener = VersionListener.NONE;
  private Horizon horizon = Horizon.none();
  private Forgetting forgetting;
  private int lastSourceTable;
  private @Nullable MovedValues moves;
  private @Nullable Version lastTruncate;

  /** The table behind the index. */
  public interface Target {
    /**
     * Any order will do, since a key comes twice only if the next call replaces its rows. The list
     * is valid during the call only.
     */
    void write(List<Write> writes);

    /**
     * Returns what copies every row that has been written by now, committed or not. That is run on
     * another thread.
     */
    Consumer<RowCopies> rowReader();

    /** Gives the rows written by now, and those replaced since that time in the source. */
    default void readReplacedRows(long sinceMicros, KeyShard.RowSink into) {}

    /** The record that {@code reject} names has this anomaly, which nothing has explained. */
    default void anomaly(ByteReader reject, Anomaly anomaly) {}

    /** These keys leave the table of deleted keys. The list is valid during the call only. */
    default void forget(List<Write> deletes) {}

    /** Whether such a record is stored as a reject. If not, it stays open beyond a commit. */
    default boolean isAnswered(Anomaly anomaly) {
      return true;
    }
  }

  /** Takes over {@code index}, which holds the table's versions. */
  public KeepNewest(
      KeyIndex index, Truncates truncates, Path scratch, Target target, Counts counts) {
    this.index = index;
    this.truncates = truncates;
    this.anomalies = new AnomalyDetector(target::anomaly);
    this.writes = new WriteBuffer(index, scratch, target, counts);
    this.shifts = new KeyShifts(index, writes, anomalies);
    this.target = target;
    this.counts = counts;
    this.forgetting = new Forgetting(index, horizon, target);
  }

  /** Takes the source tables that earlier runs have seen. */
  public void knowSourceTables(Set<Integer> hashes) {
    sourceTables.addAll(hashes);
  }

  public void keepTo(Horizon horizon) {
    this.horizon = horizon;
    forgetting = new Forgetting(index, horizon, target);
  }

  public void tell(VersionListener other) {
    listener = other;
  }

  /** Carries values over changes of key, for which this has to see all of the table's keys. */
  public void followMoves(Path scratch) {
    moves =
        new MovedValues(
            scratch, index, change -> truncates.cover(change) || horizon.covers(change));
  }

  /** Speeds up the {@link #apply} of each of a few dozen changes. */
  public void expect(List<Change> changes) {
    index.prefetch(changes);
  }

  /** Returns false if the change had no effect because the table is already past it. */
  public boolean apply(Change change) {
    Version version = change.version();
    if (version.sourceTable() != lastSourceTable) {
      lastSourceTable = version.sourceTable();
      sourceTables.add(lastSourceTable);
    }
    if (change.kind() == Change.TRUNCATE && version.isDirect()) {
      // Each of the task's shards brings a copy.
      boolean news = !version.equals(lastTruncate);
      lastTruncate = version;
      if (news) {
        removeAll(version, state -> true);
      }
      return news;
    }
    if (change.kind() == Change.TRUNCATE) {
      boolean news = truncates.add(version);
      listener.truncated(version, news);
      if (news) {
        truncate(version, change.reject(), true);
      }
      return news;
    }
    if (moves != null && moves.takes(change)) {
      return true;
    }
    if (change.has(Change.ERASED_ROW) && !admitsErased(change)) {
      return false;
    }
    if (change.kind() != Change.TOMBSTONE && truncates.cover(version)) {
      KeyState covered = index.get(change.key());
      listener.lost(change, covered == null ? Version.UNKNOWN : covered.version());
      return false;
    }
    Forgetting.Verdict verdict = forgetting.admit(change);
    if (verdict != Forgetting.Verdict.JUDGE) {
      return verdict == Forgetting.Verdict.REJECTED;
    }
    KeyState state = index.find(change.key());
    Version stored = state.version();
    boolean live = state.is(KeyState.LIVE);
    if (change.kind() == Change.TOMBSTONE) {
      version = stored.arrivingAs(version);
    }
    boolean wins = Ordering.replaces(version, stored) && !shifts.isRepeat(change, stored);
    if (change.kind() == Change.UNSEEN) {
      if (wins) {
        anomalies.suspect(change, Anomaly.NO_DOCUMENT, version);
      }
      return false;
    }
    boolean waits = state.is(KeyState.WAITS) && !writes.rows().isReady();
    if (waits || (needsRow(change, state, stored, wins) && !writes.rows().isReady())) {
      state.set(KeyState.WAITS, true);
      writes.rows().postpone(change);
      return true;
    }
    state.set(KeyState.WAITS, false);
    if (change.kind() == Change.TOMBSTONE && !live && state.is(KeyState.KNOWN)) {
      return false;
    }
    anomalies.check(change, stored, live, wins);
    if (moves != null && change.kind() == Change.DELETE) {
      moves.deleted(version, wins && live ? writes.rows().get(change.key(), stored) : null);
    } else if (moves != null && change.kind() == Change.UPSERT && !wins && !live) {
      moves.outlived(change, stored);
    }
    if (!wins) {
      listener.lost(change, stored);
      if (Ordering.lostOnEmissionTime(version, stored)) {
        counts.add(Kind.LOST_ON_EMISSION_TIME, 1);
      }
      return shifts.takeBack(change, stored, state, listener)
          || (change.kind() == Change.UPSERT
              && state.is(KeyState.INHERITS)
              && fill(change, stored));
    }
    if (Ordering.positionWentBack(version, stored)) {
      counts.add(Kind.POSITION_WENT_BACK, 1);
    }
    if (change.kind() == Change.UPSERT) {
      upsert(live ? change.at(shifts.replacing(change, stored, state)) : change, state, stored);
    } else {
      delete(change.at(version), state, stored);
    }
    Change read = live ? null : skipped.take(change.key());
    if (read != null) {
      apply(read);
    }
    return true;
  }

  /**
   * What looks like an erased row applies only after a change in the source: one that has brought
   * the key back, or for a snapshot's read also a delete. It is never a late version, since it may
   * be from before that change.
   */
  private boolean admitsErased(Change change) {
    Version version = change.version();
    KeyState state = index.get(change.key());
    Version stored = state == null ? Version.UNKNOWN : state.version();
    if (truncates.cover(version) || !Ordering.replaces(version, stored)) {
      return false;
    }
    boolean read = version.origin() != Version.STREAMED;
    boolean deleted =
        stored.content() == Change.DELETE && stored.hasPosition() && !stored.mayBePlain();
    boolean changed = (state != null && state.is(KeyState.LIVE)) || (read && deleted);
    if (!changed && read && !version.isDirect()) {
      skipped.add(change);
    }
    return changed;
  }

  private boolean needsRow(Change change, KeyState state, Version stored, boolean wins) {
    if (!wins) {
      return change.kind() == Change.UPSERT && state.is(KeyState.INHERITS);
    }
    return state.is(KeyState.LIVE)
        && ((change.kind() == Change.UPSERT && change.has(Change.HAS_UNCHANGED | Change.PARTIAL))
            || (moves != null && change.kind() == Change.DELETE)
            || KeyShifts.needsRows(change, stored));
  }

  private void upsert(Change change, KeyState state, Version stored) {
    if (state.is(KeyState.LIVE) && change.has(Change.HAS_UNCHANGED | Change.PARTIAL)) {
      complete(change, writes.rows().get(change.key(), stored), true);
    } else if (change.has(Change.HAS_UNCHANGED)) {
      complete(change, StoredRow.absent(stored), false);
    } else {
      listener.applied(change, stored, state.is(KeyState.LIVE), null);
      writes.write(state, change.key(), change.version(), change.row());
    }
  }

  private void delete(Change change, KeyState state, Version stored) {
    if (change.kind() == Change.TOMBSTONE && change.reject().hasMore()) {
      if (state.is(KeyState.LIVE)) {
        target.anomaly(change.reject(), Anomaly.TOMBSTONE_ON_UNKNOWN_TOPIC);
      }
    } else if (!state.is(KeyState.LIVE) || !shifts.outlives(change, stored, listener)) {
      if (change.has(Change.MAY_MOVE_KEY) && !state.is(KeyState.KNOWN)) {
        anomalies.suspect(change, Anomaly.UNMATCHED_DELETE, stored);
      }
      listener.applied(change, stored, state.is(KeyState.LIVE), null);
      writes.write(state, change.key(), change.version(), null);
    }
  }

  /**
   * Returns the rows by their keys, once they are copied. No change waits from then on. The
   * function gives null for a key without a row.
   */
  public Function<ByteReader, @Nullable StoredRow> awaitRows() {
    StoredRows rows = writes.rows();
    while (!rows.isReady()) {
      rows.resume(Duration.ofMinutes(1), this::apply);
    }
    return key -> {
      KeyState state = index.get(key);
      return state == null || !state.is(KeyState.LIVE) ? null : rows.get(key, state.version());
    };
  }

  /** Gives back the space that {@link #awaitRows} has taken. */
  void dropRows() {
    if (!hasWaiting()) {
      writes.dropRows();
    }
  }

  /** Whether changes wait for the table's rows, so that the offsets must not be committed yet. */
  public boolean hasWaiting() {
    StoredRows rows = writes.rowsIfStarted();
    return rows != null && rows.hasWaiting();
  }

  /**
   * Gives the waiting changes back, to be applied, if the rows are read within {@code patience}.
   */
  public void resume(Duration patience, Consumer<Change> apply) {
    StoredRows rows = writes.rowsIfStarted();
    if (rows != null) {
      rows.resume(patience, apply);
    }
    for (boolean all = false; moves != null && moves.isFull(); all = true) {
      moves.release(all, apply);
    }
  }

  /**
   * Gives back, to be applied, the changes of key whose values are known or need not be.
   *
   * @param mended whether whatever they lack is about to be read from the source
   */
  public void releaseMoves(boolean mended, Consumer<Change> apply) {
    if (moves != null && moves.unsettled() != null) {
      moves.release(!hasWaiting() && (mended || target.isAnswered(Anomaly.MISSING_VALUE)), apply);
    }
  }

  /** Describes the first anomaly that is open after {@link #endCommit}, or gives null. */
  public <T> @Nullable T unexplained(BiFunction<ByteReader, Anomaly, T> describe) {
    Change insert = moves == null ? null : moves.unsettled();
    return insert == null
        ? anomalies.first(describe)
        : describe.apply(insert.reject(), Anomaly.MISSING_VALUE);
  }

  /** Visits the version of each row. */
  public void forEachRow(Consumer<Version> action) {
    index.forEach(
        state -> {
          if (state.is(KeyState.LIVE)) {
            action.accept(state.version());
          }
        });
  }

  /** Deletes each row for whose version {@code delete} gives that of a delete. */
  public void removeRows(Function<Version, @Nullable Version> delete) {
    index.forEach(
        state -> {
          Version version = state.is(KeyState.LIVE) ? delete.apply(state.version()) : null;
          if (version != null) {
            remove(state, version, true);
          }
        });
  }

  /** Removes again what the known truncates removed, after another writer may have restored it. */
  public void repeatTruncates() {
    truncates.all().forEach(version -> truncate(version, Change.NOTHING, false));
  }

  /** Deletes the chosen rows without remembering their keys, as no older change can follow. */
  void removeAll(Version cause, Predicate<KeyState> chosen) {
    index.forEach(
        state -> {
          if (state.is(KeyState.LIVE) && chosen.test(state)) {
            remove(state, cause, false);
          }
        });
  }

  WriteBuffer writes() {
    return writes;
  }

  private void truncate(Version version, ByteReader reject, boolean foreignRowsToo) {

    boolean[] sparedOthers = {false};
    boolean[] removedUnknown = {false};
    // The truncate itself keeps out the older changes of its source table. Only those of another,
    // from which a row may have moved here, need the key to be remembered.
    boolean shared =
        version.sourceTable() != 0
            && sourceTables.stream()
                .anyMatch(other -> other != 0 && other != version.sourceTable());
    index.forEach(
        state -> {
          Version row = state.version();
          if (!state.is(KeyState.LIVE) || (row.isUnknown() && !foreignRowsToo)) {
            return;
          }
          if (!Truncates.reaches(version, row)) {
            sparedOthers[0] = true;
          } else if (Ordering.isNewer(version, row)) {
            removedUnknown[0] |= row.sourceTable() == 0;
            remove(state, version, shared);
          }
        });
    anomalies.truncated(version);
    if (sparedOthers[0] && removedUnknown[0] && reject.hasMore()) {
      target.anomaly(reject, Anomaly.TRUNCATE_OF_UNKNOWN_ROWS);
    }
  }

  private void remove(KeyState state, Version truncate, boolean remembered) {
    listener.applied(deleteOf(state, truncate), state.version(), true, null);
    writes.truncate(state, truncate, remembered);
  }

  private static Change deleteOf(KeyState state, Version version) {
    return new Change(
        Change.DELETE, 0, new ByteReader(state.key()), version, Change.NOTHING, Change.NOTHING);
  }

  private void complete(Change change, StoredRow stored, boolean live) {
    if (change.reject().hasMore() && !stored.completes(change)) {
      anomalies.suspect(
          change,
          stored.version().isErased() ? Anomaly.ERASED_VALUE : Anomaly.MISSING_VALUE,
          stored.version());
    }
    StoredRow row = stored.updatedBy(change);
    boolean unchanged = live && change.has(Change.PARTIAL) && row.hasValuesOf(stored);
    if (!unchanged) {
      listener.applied(change, stored.version(), live, row);
    }
    writes.write(index.find(change.key()), change.key(), row, unchanged);
  }

  private boolean fill(Change change, Version stored) {
    StoredRow filled = writes.rows().get(change.key(), stored).filledBy(change);
    if (filled != null) {
      anomalies.filled(change, filled);
      writes.write(index.find(change.key()), change.key(), filled, false);
    }
    return filled != null;
  }

  /** Drains, and counts later writes towards the next commit. */
  public void endCommit() {
    anomalies.tell(target::isAnswered);
    writes.endCommit();
    if (!hasWaiting() && forgetting.forgetOldDeletes()) {
      writes.dropRows();
    }
  }

  @Override
  public void close() {
    if (moves != null) {
      moves.close();
    }
    writes.close();
    index.close();
  }
}
