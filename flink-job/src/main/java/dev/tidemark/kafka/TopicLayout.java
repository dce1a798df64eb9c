package dev.tidemark.kafka;

import java.util.Map;

/**
 * A topic as the broker describes it now.
 *
 * @param id empty if the broker has no topic ids
 * @param starts by partition, the first offset still held
 * @param ends by partition, the offset after the last record
 */
public record TopicLayout(
    String name, String id, boolean compacted, Map<Integer, Long> starts, Map<Integer, Long> ends) {
  public long start(int partition) {
    return starts.getOrDefault(partition, 0L);
  }

  public long end(int partition) {
    return ends.getOrDefault(partition, 0L);
  }
}
