package dev.tidemark.audit.verify;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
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
  private int limit = WINDOW;
  private long arrivals;
  private long newestEmission = Long.MIN_VALUE;
  private long deletes;
  private long tombstones;
  private boolean afterDelete;

  /** One that stands for many has the {@link KeyRows#shiftedAt} of those. */
  private record Event(
      ReferenceChange change, long emitted, long arrival, @Nullable ReferenceClocks shiftedAt) {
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
    events.add(new Event(change, emitted == null ? newestEmission : emitted, arrivals++, null));
    if (events.size() > limit) {
      events = history();
      int half = events.size() / 2;
      KeyRows older = rowsOf(events.subList(0, half));
      if (half > 0 && !older.isSharedIn(events.get(half).change.clocks())) {
        Event last = events.get(half - 1);
        events.subList(0, half).clear();
        ReferenceChange played = older.outcome();
        events.add(0, new Event(played, last.emitted, last.arrival, older.shiftedAt()));
      }
      limit = Math.max(WINDOW, events.size() * 3 / 2);
    }
  }

  /** The change that leaves the key as all of them do, or null if none counts. */
  @Nullable ReferenceChange outcome() {
    List<Event> history = history();
    return history.isEmpty() ? null : rowsOf(history).outcome();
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
    return history;
  }

  private KeyRows rowsOf(List<Event> history) {
    KeyRows rows = new KeyRows(shape);
    history.forEach(event -> rows.play(event.change, event.shiftedAt));
    return rows;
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
}
