package dev.tidemark.source.kafka;

import dev.tidemark.commit.TopicPosition;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.supervisor.TableAttempt;
import org.apache.flink.api.connector.source.SourceSplit;
import org.jspecify.annotations.Nullable;

/**
 * A partition to read.
 *
 * @param stop the offset to stop before, or -1 for never
 * @param partitions how many the attempt has in all
 * @param known what the table has read of the topic, or null
 * @param token the table's fencing token when {@code start} was taken from it
 */
public record PartitionSplit(
    TableAttempt attempt,
    String topicId,
    int partition,
    int partitions,
    long start,
    long stop,
    TopicLayout.Cleanup cleanup,
    @Nullable TopicPosition known,
    String token)
    implements SourceSplit {
  @Override
  public String splitId() {
    return attempt.feed() + "-" + partition;
  }
}
