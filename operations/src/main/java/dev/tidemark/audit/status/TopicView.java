package dev.tidemark.audit.status;

import dev.tidemark.commit.TopicPosition;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A topic's committed records, up to the offsets that were its end when the view was opened. */
public final class TopicView {

  private final Topics topics;
  private final TopicLayout layout;
  private final Map<Integer, Long> ends;

  public TopicView(Topics topics, String name) {
    this.topics = topics;
    layout = topics.require(name);
    ends = topics.stableEnds(layout);
  }

  public TopicLayout layout() {
    return layout;
  }

  /** Whether a key may have a row of which no record is left. */
  public boolean mayLackRows() {
    return layout.hasExpiredStart() && !topics.hasWholeSnapshot(layout);
  }

  /** By partition, the offset after the last committed record or transaction marker. */
  public Map<Integer, Long> ends() {
    return ends;
  }

  /** Whether the ledger's offsets belong to an earlier topic of this name. */
  public boolean wasRecreated(@Nullable TopicPosition read) {
    if (read == null) {
      return false;
    }
    if (!read.id().isEmpty() && !layout.id().isEmpty()) {
      return !read.id().equals(layout.id());
    }
    return read.offsets().entrySet().stream().anyMatch(e -> e.getValue() > layout.end(e.getKey()));
  }

  /** Gives each record from {@code from} to the partition's end, until the reader returns false. */
  public void read(int partition, long from, Predicate<ConsumerRecord<byte[], byte[]>> reader) {
    topics.readWhile(
        layout.name(),
        partition,
        Math.max(from, layout.start(partition)),
        ends.getOrDefault(partition, 0L),
        reader);
  }
}
