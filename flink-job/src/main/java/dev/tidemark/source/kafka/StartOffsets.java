package dev.tidemark.source.kafka;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.Position;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.kafka.TopicLayout;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Where reading a topic goes on, by the table's ledger. */
public final class StartOffsets {
  private static final String WAY_FORWARD =
      " Changes may be missing from the table. Give --accept-gap to alter, or once to run, to go on"
          + " from what the topic holds. Then have Debezium take a new snapshot, and mend deleted"
          + " rows with verify --jdbc-url --fixes; for a database that verify cannot read, take the"
          + " snapshot into a new topic and table.";

  private StartOffsets() {}

  /**
   * The first offset to read, by partition.
   *
   * @param fromStart to read all that the topic holds; the ledger is then only checked
   * @param isLost whether a partition has lost the record that the table read last
   * @param onGap is told of records that can no longer be read; throw to stop
   */
  public static Map<Integer, Long> of(
      TopicLayout topic,
      Ledger ledger,
      boolean fromStart,
      BiPredicate<Integer, TopicPosition.Mark> isLost,
      Consumer<String> onGap) {
    Map<Integer, Long> starts = new TreeMap<>(topic.starts());
    Position stored = ledger.positions().get(topic.name());
    if (stored == null) {
      return starts;
    }
    if (!(stored instanceof TopicPosition known)
        || (!known.id().equals(topic.id()) && !known.id().isEmpty() && !topic.id().isEmpty())) {
      onGap.accept(recreated(topic.name()));
      return starts;
    }
    for (int partition : topic.starts().keySet()) {
      long next = known.offsets().getOrDefault(partition, 0L);
      TopicPosition.Mark mark = known.marks().get(partition);
      if (next > topic.end(partition)) {
        onGap.accept(
            "Partition "
                + partition
                + " of "
                + topic.name()
                + " ends at offset "
                + topic.end(partition)
                + ", but the table has read it up to "
                + next
                + ": the topic was recreated or lost records.");
      } else if (next != Ledger.FROM_START && next < topic.start(partition)) {
        onGap.accept(
            "Offsets "
                + next
                + " to "
                + (topic.start(partition) - 1)
                + " of "
                + topic.name()
                + " partition "
                + partition
                + " expired or were deleted before the table read them.");
      } else if (mark != null && isLost.test(partition, mark)) {
        onGap.accept(regrown(topic.name(), partition, next));
      } else if (next != Ledger.FROM_START && !fromStart) {
        starts.put(partition, next);
      }
    }
    return starts;
  }

  static String regrown(String topic, int partition, long next) {
    return "Partition "
        + partition
        + " of "
        + topic
        + " has lost records that the table read before offset "
        + next
        + ", as after an unclean election or on a restored broker. Others may have their offsets.";
  }

  public static String recreated(String topic) {
    return "The topic " + topic + " was deleted and recreated since the table last read it.";
  }

  public static TidemarkException gap(String what) {
    return gap(what, null);
  }

  /** As a fault of the stream, after which a paused table is not tried again by itself. */
  static TidemarkException gapUntilAccepted(String what) {
    return gap(what, new BadRecordException(what));
  }

  private static TidemarkException gap(String what, @Nullable Throwable cause) {
    return TidemarkException.failed(what + WAY_FORWARD, cause).mendedBy(List.of("--accept-gap"));
  }
}
