package dev.tidemark.source.kafka;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.Position;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.feed.Resumption;
import dev.tidemark.kafka.TopicLayout;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.Consumer;

/** Where reading a topic goes on, by the table's ledger. */
final class StartOffsets {
  static final String WAY_FORWARD =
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
   * @param onGap is told of records that can no longer be read
   */
  static Map<Integer, Long> of(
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
            ("Partition %s of %s ends at offset %s, but the table has read it up to %s: the topic"
                    + " was recreated or lost records.")
                .formatted(partition, topic.name(), topic.end(partition), next));
      } else if (next != Ledger.FROM_START && next < topic.start(partition)) {
        onGap.accept(
            "Offsets %s to %s of %s partition %s expired or were deleted before the table read them."
                .formatted(next, topic.start(partition) - 1, topic.name(), partition));
      } else if (mark != null && isLost.test(partition, mark)) {
        onGap.accept(regrown(topic.name(), partition, next));
      } else if (next != Ledger.FROM_START && !fromStart) {
        starts.put(partition, next);
      }
    }
    return starts;
  }

  static String regrown(String topic, int partition, long next) {
    return ("Partition %s of %s has lost records that the table read before offset %s, as after an"
            + " unclean election or on a restored broker. Others may have their offsets.")
        .formatted(partition, topic, next);
  }

  static String recreated(String topic) {
    return "The topic " + topic + " was deleted and recreated since the table last read it.";
  }

  /** As a fault of the stream, after which a paused table is not tried again by itself. */
  static TidemarkException gapUntilAccepted(String what) {
    return TidemarkException.failed(what + WAY_FORWARD, new BadRecordException(what))
        .mendedBy(Resumption.ACCEPT_GAP);
  }
}
