package dev.tidemark.source.kafka;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.feed.Feed;
import dev.tidemark.feed.Resumption;
import dev.tidemark.feed.Routing;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * A topic as a table's feed. Its splits are its partitions, each with the first offset to read.
 *
 * @param replay whether to read all that it holds
 * @param existed whether the table is known to have existed before
 */
public record TopicFeed(Topics topics, TopicLayout topic, boolean replay, boolean existed)
    implements Feed<Map<Integer, Long>> {
  /** The topics that Debezium and Kafka Connect keep for themselves, under their usual names. */
  private static final Pattern OWN_TOPICS =
      Pattern.compile(
          "(?i)__.*|[^.]+\\.transaction|(.*[._-])?connect[._-]?(cluster[._-])?(offsets?|configs?|status(es)?)|.*\\.(debezium|dbz)_signals?|([^.]*[._-])?(schema[._-]?(history|changes)|dbhistory)|(schema[._-]?(history|changes)|dbhistory)[._-].*");

  /** The topics to read among those that exist. */
  public static List<String> discover(Routing routing, Set<String> existing) {
    // A connector sends changes of the schema to the topic that is named as its prefix.
    Set<String> prefixes =
        existing.stream()
            .filter(topic -> topic.contains("."))
            .map(topic -> StringUtils.substringBefore(topic, '.'))
            .collect(Collectors.toSet());
    return existing.stream()
        .filter(routing::includes)
        .filter(
            topic ->
                routing.named().containsKey(topic)
                    || !(OWN_TOPICS.matcher(topic).matches() || prefixes.contains(topic)))
        .sorted()
        .toList();
  }

  @Override
  public String name() {
    return topic.name();
  }

  @Override
  public Start<Map<Integer, Long>> resume(Resumption from) {
    Start<Map<Integer, Long>> start = compare(from);
    // The layout is older than the ledger, so a table that seems past its end gets a second look.
    return start.gaps().isEmpty() || from.isGapAccepted()
        ? start
        : new TopicFeed(topics, topics.layout(name()), replay, existed).compare(from);
  }

  private Start<Map<Integer, Long>> compare(Resumption from) {
    Table table = from.table();
    Ledger ledger = Ledger.of(table);
    TopicPosition known = ledger.topics().get(name());
    List<String> gaps = new ArrayList<>();
    if (table != null && Ledger.feedsEverRead(table).contains(name())) {
      if (topic.hasExpiredStart() && lostItsPlace(table, known)) {
        gaps.add(mustReadAgain(from, "was changed by another writer, or may have been"));
      }
    } else if (topic.hasExpiredStart() && !topics.hasWholeSnapshot(topic)) {
      gaps.add(lostStart(from));
    }
    if (table != null && known != null && !known.formerKeys().isEmpty() && !Ledger.isExact(table)) {
      gaps.add(
          ("%s was changed by another writer, and the records of %s from before its key was altered"
                  + " cannot be applied again.")
              .formatted(from.spec().name(), name()));
    }
    Map<Integer, Long> starts =
        StartOffsets.of(
            topic,
            ledger,
            replay || from.readsAgain(),
            (partition, mark) -> topics.marks().isLost(topic, partition, mark),
            gaps::add);
    return new Start<>(from, starts, gaps, StartOffsets.WAY_FORWARD);
  }

  private String lostStart(Resumption from) {
    return from.table() == null && (existed || from.lake().wasDropped(from.spec().name()))
        ? mustReadAgain(from, "was dropped")
        : ("The start of %s has expired and no whole snapshot follows, so %s would lack the rows"
                + " that have not changed since. A new snapshot by Debezium settles that.")
            .formatted(name(), from.spec().name());
  }

  private String mustReadAgain(Resumption from, String why) {
    return "%s %s, so %s has to be read again from its start, but that has expired."
        .formatted(from.spec().name(), why, name());
  }

  /** A companion that has lost rows costs the table none, so only the table itself counts. */
  private boolean lostItsPlace(Table table, @Nullable TopicPosition known) {
    return !Ledger.isExact(table)
        || known == null
        || known.offsets().entrySet().stream()
            .anyMatch(
                next -> next.getValue() == Ledger.FROM_START && topic.start(next.getKey()) > 0);
  }
}
