package dev.tidemark.commit;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.Hash;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Ledger} as its JSON has it. That has one shape for every position, the one of a topic: a
 * database's log stands there as a single partition with a bookmark.
 */
record StoredLedger(
    int format,
    Map<String, Entry> topics,
    @Nullable String truncatedAt,
    Map<String, String> companions,
    String runId,
    Map<String, Long> counts,
    boolean rowsAhead) {
  /** The partition that stands for a database's log. */
  static final int LOG = 0;

  /** Earlier formats lack some of the fields. */
  record Entry(
      String id,
      Map<Integer, Long> offsets,
      @Nullable Map<Integer, TopicPosition.Mark> marks,
      boolean flattened,
      boolean enveloped,
      @Nullable List<TopicPosition.FormerKey> formerKeys,
      @Nullable Map<String, String> bookmark,
      boolean ofDatabase) {
    static Entry of(Position position) {
      if (position instanceof TopicPosition topic) {
        return new Entry(
            topic.id(),
            topic.offsets(),
            topic.marks(),
            topic.flattened(),
            topic.enveloped(),
            topic.formerKeys(),
            Map.of(),
            false);
      }
      LogPosition log = (LogPosition) position;
      List<TopicPosition.FormerKey> keys =
          log.formerKeys().stream()
              .map(key -> new TopicPosition.FormerKey(key.columns(), Map.of(LOG, key.until())))
              .toList();
      return new Entry(
          log.logId(),
          Map.of(LOG, log.position()),
          Map.of(),
          false,
          true,
          keys,
          log.entries(),
          true);
    }

    Position position() {
      List<TopicPosition.FormerKey> keys = Objects.requireNonNullElse(formerKeys, List.of());
      if (bookmark == null || bookmark.isEmpty()) {
        return new TopicPosition(
            id, offsets, Objects.requireNonNullElse(marks, Map.of()), flattened, enveloped, keys);
      }
      return new LogPosition(
          id,
          offsets.getOrDefault(LOG, Ledger.FROM_START),
          bookmark,
          keys.stream()
              .map(
                  key ->
                      new LogPosition.FormerKey(key.columns(), key.until().getOrDefault(LOG, 0L)))
              .toList());
    }
  }

  /** Tables store this name where a gap was accepted, so it must stay as it is. */
  String place() {
    Map<String, Object> places = new TreeMap<>();
    topics.forEach(
        (name, entry) -> {
          Map<Integer, Object> partitions = new TreeMap<>(entry.offsets);
          requireNonNull(entry.marks)
              .forEach(
                  (partition, mark) ->
                      partitions.put(partition, mark.offset() + ":" + mark.checksum()));
          places.put(name + entry.id, partitions);
        });
    return Long.toHexString(Hash.of(places.toString()));
  }
}
