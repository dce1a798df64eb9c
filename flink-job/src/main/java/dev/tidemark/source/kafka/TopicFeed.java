package dev.tidemark.source.kafka;

import dev.tidemark.feed.Routing;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/** A topic as a table's feed. */
public final class TopicFeed {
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
}
