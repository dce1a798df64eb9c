package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Works out what one key ends as. The job judges each event against one stored version; this lines
 * up all the events of the key as the connector emitted them, moves each that is provably stale
 * back to where it happened, and plays the result from the start.
 */
final class KeyHistory {
  /** Past this many events the older half is played into one, so a busy key needs little memory. */
  private static final int WINDOW = 128;

  private static final Comparator<Event> AS_EMITTED =
      Comparator.comparingLong(Event::emitted).thenComparingLong(Event::arrival);

  private final ComparedColumns shape;
  private final boolean tombstonesDelete;
  private List<Event> events = new ArrayList<>();
  private long arrivals;
  private long newestEmission = Long.MIN_VALUE;
  private long deletes;
  private long tombstones;
  private boolean afterDelete;

  private record Event(ReferenceChange change, long emitted, long arrival) {
    boolean isTombstone() {
      return change.kind() == ReferenceChange.Kind.TOMBSTONE;
    }
  }

  KeyHistory(ComparedColumns shape, boolean tombstonesDelete) {
    this.shape = shape;
    this.tombstonesDelete = tombstonesDelete;
  }

  /** Takes the key's changes, and any truncate, in the order in which they reached Kafka. */
  void add(ReferenceChange change) {
    boolean tombstone = change.kind() == ReferenceChange.Kind.TOMBSTONE;
    boolean echo = tombstone && afterDelete;
    afterDelete = change.kind() == ReferenceChange.Kind.DELETE && !change.clocks().own();
    deletes += afterDelete ? 1 : 0;
    tombstones += tombstone ? 1 : 0;
    if (echo || (tombstone && !tombstonesDelete)) {
      return;
    }
    // An event without an emission time stands where it arrived.
    Long emitted = change.clocks().emittedNanos();
    newestEmission = emitted == null ? newestEmission : Math.max(newestEmission, emitted);
    events.add(new Event(change, emitted == null ? newestEmission : emitted, arrivals++));
    if (events.size() > WINDOW) {
      List<Event> history = history();
      events = new ArrayList<>(history.subList(history.size() / 2, history.size()));
      if (history.size() > 1) {
        Event last = history.get(history.size() / 2 - 1);
        events.add(
            new Event(play(history.subList(0, history.size() / 2)), last.emitted, last.arrival));
      }
    }
  }

  /** The change that leaves the key as all of them do, or null if none counts. */
  @Nullable ReferenceChange outcome() {
    List<Event> history = history();
    return history.isEmpty() ? null : play(history);
  }

  private List<Event> history() {
    // While each tombstone has its delete event, that event's clocks say more than its arrival.
    events.removeIf(event -> event.isTombstone() && tombstones <= deletes);
    events.sort(AS_EMITTED);
    List<Event> history = new ArrayList<>(events.size());
    for (Event event : events) {
      history.add(
          event.isTombstone() ? history.size() : place(event.change.clocks(), history), event);
    }
    return withoutOtherRows(history);
  }

  /**
   * Leaves out what was done to other rows than the one that has the key by then: the truncate of
   * another source table, and the delete of a row whose key a newcomer took in the same
   * transaction.
   */
  private List<Event> withoutOtherRows(List<Event> history) {
    List<Event> own = new ArrayList<>(history.size());
    ReferenceChange row = null;
    ReferenceChange displaced = null;
    ReferenceClocks spent = null;
    for (Event event : history) {
      ReferenceChange change = event.change;
      ReferenceClocks clocks = change.clocks();
      if (change.kind() == ReferenceChange.Kind.TRUNCATE
          && row != null
          && !clocks.mayShareTableWith(row.clocks())) {
        continue;
      }
      if (change.kind() == ReferenceChange.Kind.DELETE && row != null) {
        if (displaced != null
            && clocks.sharesTransactionWith(row.clocks())
            && shape.differing(displaced.row(), change.row()).isEmpty()) {
          displaced = null;
          spent = clocks;
        }
        if (spent != null && clocks.sharesPlaceWith(spent)) {
          continue;
        }
      }
      if (change.inserts() && (row == null || !clocks.sharesPlaceWith(row.clocks()))) {
        displaced = row;
      } else if (row == null || !clocks.sharesTransactionWith(row.clocks())) {
        displaced = null;
      }
      row = change.kind() == ReferenceChange.Kind.UPSERT ? change : null;
      own.add(event);
    }
    return own;
  }

  /** Before the first event that is provably later; beside its first delivery; else last. */
  private static int place(ReferenceClocks clocks, List<Event> history) {
    int place = history.size();
    for (int i = 0; i < history.size(); i++) {
      Event earlier = history.get(i);
      if (earlier.isTombstone()) {
        place = history.size();
      } else if (earlier.change.clocks().provesLaterThan(clocks)) {
        return Math.min(i, place);
      } else if (earlier.change.clocks().sharesPlaceWith(clocks)) {
        place = i + 1;
      }
    }
    return place;
  }

  private ReferenceChange play(List<Event> history) {
    ReferenceChange last = history.get(history.size() - 1).change;
    if (last.kind() != ReferenceChange.Kind.UPSERT) {
      return last;
    }
    ObjectNode row = Trees.object().setAll(last.row());
    // What an insert leaves out comes from the row's former key, and is not judged.
    for (int i = history.size() - 2; i >= 0 && !history.get(i + 1).change.inserts(); i--) {
      ReferenceChange earlier = history.get(i).change;
      for (Types.NestedField column : shape.schema().columns()) {
        String name = column.name();
        if (!row.has(name) && earlier.kind() != ReferenceChange.Kind.UPSERT) {
          row.putNull(name);
        } else if (!row.has(name) && earlier.row().has(name)) {
          row.set(name, earlier.row().get(name));
        }
      }
    }
    return new ReferenceChange(ReferenceChange.Kind.UPSERT, last.clocks(), row);
  }
}
