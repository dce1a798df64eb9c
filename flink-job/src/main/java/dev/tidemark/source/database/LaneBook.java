package dev.tidemark.source.database;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Which lane has which errand. Their number bounds what loads ask of the database at one time. */
final class LaneBook {
  /** A lane has its next errand at hand while its answer is on the way. */
  private static final int ERRANDS_A_LANE = 2;

  /** An errand that was handed out. */
  record Ticket(int lane, TableLoad load, Errand errand) {}

  private final Consumer<Mail> mail;
  private final Map<Long, Ticket> open = new HashMap<>();
  private final int[] errands;
  private final BitSet reserved = new BitSet();
  private final Instant[] restsUntil;
  private long last;

  LaneBook(int lanes, Consumer<Mail> mail) {
    this.mail = mail;
    errands = new int[lanes];
    restsUntil = new Instant[lanes];
    Arrays.fill(restsUntil, Instant.MIN);
  }

  int size() {
    return errands.length;
  }

  /** The least busy lane that can take an errand, or -1. */
  int free() {
    Instant now = Instant.now();
    return unreserved()
        .filter(lane -> errands[lane] < ERRANDS_A_LANE && !now.isBefore(restsUntil[lane]))
        .min(Comparator.comparingInt(lane -> errands[lane]))
        .orElse(-1);
  }

  private Stream<Integer> unreserved() {
    return IntStream.range(0, errands.length).filter(lane -> !reserved.get(lane)).boxed();
  }

  void order(int lane, TableLoad load, Errand errand) {
    errands[lane]++;
    open.put(++last, new Ticket(lane, load, errand));
    mail.accept(new Mail.Order(lane, last, errand));
  }

  Ticket redeem(long number) {
    Ticket ticket = requireNonNull(open.remove(number));
    errands[ticket.lane()]--;
    return ticket;
  }

  void withdraw(TableLoad load) {
    open.forEach(
        (number, ticket) -> {
          if (ticket.load().equals(load)) {
            mail.accept(new Mail.Withdrawal(ticket.lane(), number));
          }
        });
  }

  void rest(int lane, Instant until) {
    restsUntil[lane] = until;
  }

  /** Takes a lane out of use, so that a snapshot is read in its place. Returns it, or -1. */
  int reserve() {
    int lane = unreserved().min(Comparator.comparingInt(each -> errands[each])).orElse(-1);
    if (lane >= 0) {
      reserved.set(lane);
    }
    return lane;
  }

  boolean isIdle(int lane) {
    return errands[lane] == 0;
  }

  void release(int lane) {
    reserved.clear(lane);
  }
}
