package dev.tidemark.kafka;

import dev.tidemark.decode.Origin;
import java.util.Map;

/**
 * A topic as the broker describes it now.
 *
 * @param id empty if the broker has no topic ids
 * @param starts by partition, the first offset still held
 * @param ends by partition, the offset after the last record
 * @param epochs by partition, the epoch of its leader, if the broker tells it
 */
public record TopicLayout(
    String name,
    String id,
    Cleanup cleanup,
    Map<Integer, Long> starts,
    Map<Integer, Long> ends,
    Map<Integer, Integer> epochs) {
  /** The topic's {@code cleanup.policy}. */
  public enum Cleanup {
    DELETE,
    COMPACT,
    COMPACT_AND_DELETE,
    /** The broker does not tell this user. */
    UNKNOWN;

    public boolean isCompacted() {
      return this == COMPACT || this == COMPACT_AND_DELETE;
    }
  }

  public long start(int partition) {
    return starts.getOrDefault(partition, 0L);
  }

  public long end(int partition) {
    return ends.getOrDefault(partition, 0L);
  }

  /** Whether the newest change of a key may be gone. Compaction alone never takes that. */
  public boolean hasExpiredStart() {
    return cleanup != Cleanup.COMPACT && starts.values().stream().anyMatch(start -> start > 0);
  }

  /** Whether a leader's epoch has gone back, as only that of a restored broker does. */
  public boolean isBehind(TopicLayout earlier) {
    return epochs.entrySet().stream()
        .anyMatch(epoch -> epoch.getValue() < earlier.epochs.getOrDefault(epoch.getKey(), -1));
  }

  public Origin origin(int partition) {
    return Origin.partition(name, id, partition, cleanup.isCompacted(), cleanup == Cleanup.UNKNOWN);
  }
}
