package dev.tidemark.source.kafka;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.feed.Routing;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Where a table goes on in its topic. The launcher and the running job decide it alike.
 *
 * @param table null if it does not exist
 */
public record Resumption(Lake lake, TableSpec spec, @Nullable Table table) {
  /** Whether the table or a companion no longer holds what was read. */
  public boolean readsAgain() {
    return table == null || !Ledger.holds(table, spec.name(), lake);
  }

  /**
   * The first offset to read, by partition.
   *
   * @param existed whether the table is known to have existed before
   * @param onUnacceptedGap is told of records that can no longer be read; throw to stop
   */
  public Map<Integer, Long> starts(
      Topics topics,
      TopicLayout topic,
      JobPlan.Mode mode,
      boolean existed,
      Consumer<String> onUnacceptedGap) {
    Consumer<String> onGap =
        gap -> {
          if (!Ledger.of(table)
              .place()
              .equals(TableRules.stored(lake, spec.name(), table).get(TableRules.ACCEPTED_GAP))) {
            onUnacceptedGap.accept(gap);
          }
        };
    Set<String> read = Ledger.feedsEverRead(table);
    Routing.checkNotMixed(spec, table, topic.name());
    Ledger ledger = Ledger.of(table);
    if (table != null && read.contains(topic.name())) {
      if (topic.hasExpiredStart() && lostItsPlace(table, ledger, topic)) {
        onGap.accept(mustReadAgain(topic, "was changed by another writer, or may have been"));
      }
    } else if (topic.hasExpiredStart() && !topics.hasWholeSnapshot(topic)) {
      onGap.accept(lostStart(topic, existed));
    }
    TopicPosition known = ledger.topics().get(topic.name());
    if (table != null && known != null && !known.formerKeys().isEmpty() && !Ledger.isExact(table)) {
      onGap.accept(
          spec.name()
              + " was changed by another writer, and the records of "
              + topic.name()
              + " from before its key was altered cannot be applied again.");
    }
    return StartOffsets.of(
        topic,
        ledger,
        mode == JobPlan.Mode.REPLAY || readsAgain(),
        (partition, mark) -> topics.marks().isLost(topic, partition, mark),
        onGap);
  }

  private String lostStart(TopicLayout topic, boolean existed) {
    return table == null && (existed || lake.wasDropped(spec.name()))
        ? mustReadAgain(topic, "was dropped")
        : "The start of "
            + topic.name()
            + " has expired and no whole snapshot follows, so "
            + spec.name()
            + " would lack the rows that have not changed since. A new snapshot by Debezium settles"
            + " that.";
  }

  private String mustReadAgain(TopicLayout topic, String why) {
    return "%s %s, so %s has to be read again from its start, but that has expired."
        .formatted(spec.name(), why, topic.name());
  }

  /** A companion that has lost rows costs the table none, so only the table itself counts. */
  private static boolean lostItsPlace(Table table, Ledger ledger, TopicLayout topic) {
    TopicPosition known = ledger.topics().get(topic.name());
    return !Ledger.isExact(table)
        || known == null
        || known.offsets().entrySet().stream()
            .anyMatch(
                next -> next.getValue() == Ledger.FROM_START && topic.start(next.getKey()) > 0);
  }
}
