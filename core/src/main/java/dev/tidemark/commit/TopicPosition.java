package dev.tidemark.commit;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.relocated.com.google.common.collect.Maps;

/**
 * How far a table has read a topic.
 *
 * @param id the broker's id of the topic, or empty if it has none
 * @param offsets by partition, the first offset that the table does not hold yet
 * @param marks by partition, the record just before that offset, if it is known
 * @param flattened whether it has had flattened events, which makes a tombstone a delete
 * @param enveloped whether a connector has sent it events in envelopes
 * @param formerKeys oldest first
 */
public record TopicPosition(
    String id,
    Map<Integer, Long> offsets,
    Map<Integer, Mark> marks,
    boolean flattened,
    boolean enveloped,
    List<FormerKey> formerKeys)
    implements Position {
  /**
   * What tells a record from another that later gets its offset.
   *
   * @param epoch that of the leader which took it, or -1
   * @param checksum of its timestamp, key and value
   */
  public record Mark(long offset, int epoch, int checksum) implements Serializable {
    public boolean isOfSameRecord(Mark other) {
      return checksum == other.checksum && (epoch == other.epoch || epoch < 0 || other.epoch < 0);
    }
  }

  /** A key that the table had until it had read these offsets. */
  public record FormerKey(List<String> columns, Map<Integer, Long> until) implements Serializable {}

  public TopicPosition {
    offsets = new TreeMap<>(offsets);
    marks = endingAt(offsets, marks);
  }

  private static Map<Integer, Mark> endingAt(Map<Integer, Long> offsets, Map<Integer, Mark> marks) {
    return new TreeMap<>(
        Maps.filterEntries(
            marks,
            mark ->
                mark.getValue().offset() + 1
                    == offsets.getOrDefault(mark.getKey(), Ledger.FROM_START)));
  }

  /** The records before this offset were applied under another key, and cannot be judged again. */
  public long keyedFrom(int partition) {
    return formerKeys.stream()
        .mapToLong(key -> key.until().getOrDefault(partition, 0L))
        .max()
        .orElse(0);
  }

  /** A reader names only the partitions that it has read. No offset goes back in a replay. */
  @Override
  public Position then(Position later, boolean replay) {
    if (!(later instanceof TopicPosition read && read.id.equals(id))) {
      return later;
    }
    Map<Integer, Long> next = new TreeMap<>(offsets);
    read.offsets.forEach(
        (partition, offset) ->
            next.merge(partition, offset, (old, now) -> replay ? Math.max(old, now) : now));
    Map<Integer, Mark> last = new TreeMap<>(marks);
    last.putAll(endingAt(next, read.marks));
    return new TopicPosition(
        id, next, last, flattened || read.flattened, enveloped || read.enveloped, formerKeys);
  }

  @Override
  public Position rewound() {
    Map<Integer, Long> starts = Maps.transformValues(offsets, offset -> Ledger.FROM_START);
    return new TopicPosition(id, starts, Map.of(), flattened, enveloped, formerKeys);
  }

  @Override
  public Position afterKey(List<String> columns) {
    List<FormerKey> keys = new ArrayList<>(formerKeys);
    keys.add(new FormerKey(columns, offsets));
    return new TopicPosition(id, offsets, marks, flattened, enveloped, keys);
  }

  /** A {@code Version} holds the hash of such a name, as its stream. */
  @Override
  public Map<String, Long> byStream(String feed) {
    Map<String, Long> streams = new TreeMap<>();
    offsets.forEach(
        (partition, next) -> streams.put((id.isEmpty() ? feed : id) + "/" + partition, next));
    return streams;
  }
}
