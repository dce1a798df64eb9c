package dev.tidemark.decode;

import dev.tidemark.common.Hash;
import java.time.Instant;

/**
 * A topic partition or a file.
 *
 * @param partition -1 for a file
 * @param id tells apart topics, or files, that share a name
 * @param stream what versions know it by
 * @param policyUnknown whether Kafka refused to say if the topic is compacted
 */
public record Origin(
    String name, int partition, String id, int stream, boolean compacted, boolean policyUnknown) {
  public static Origin partition(
      String topic, String topicId, int partition, boolean compacted, boolean policyUnknown) {
    String id = topicId.isEmpty() ? topic : topicId;
    return new Origin(
        topic, partition, id, (int) Hash.of(id + "/" + partition), compacted, policyUnknown);
  }

  public static Origin file(String name, String sha256, Instant firstApplied) {
    return new Origin(name, -1, sha256, (int) Hash.of(sha256 + "/" + firstApplied), false, false);
  }

  public boolean isFile() {
    return partition < 0;
  }
}
