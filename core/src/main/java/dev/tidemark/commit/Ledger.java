package dev.tidemark.commit;

import dev.tidemark.common.Hash;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableOpener;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;

/**
 * How far a table has come. It is committed together with the rows, so it is the only position that
 * a job resumes from. Each write holds it in its summary, which a rollback restores; a table
 * property holds the newest, which also moves when records change no row.
 *
 * @param truncatedAt the encoded versions of each source table's newest truncate, in base64
 * @param companions the {@link FencingToken} that each companion had reached, by table name suffix
 * @param runId the run that {@code counts} belong to, so that they survive its restarts
 * @param rowsAhead whether the rows also hold changes from beyond the offsets
 */
public record Ledger(
    int format,
    Map<String, Topic> topics,
    @Nullable String truncatedAt,
    Map<String, String> companions,
    String runId,
    Map<String, Long> counts,
    boolean rowsAhead) {
  public static final String KEY = "tidemark.ledger";
  public static final int FORMAT = 4;
  public static final Ledger NONE =
      new Ledger(FORMAT, Map.of(), null, Map.of(), "", Map.of(), false);

  /** In place of an offset: read the partition from its start. */
  public static final long FROM_START = -1;

  /**
   * How far one topic has been read.
   *
   * @param id the broker's id of the topic, or empty if it has none
   * @param offsets by partition, the first offset that the table does not hold yet
   * @param marks by partition, the record just before that offset, if it was read from Kafka
   * @param flattened whether it has had flattened events, which makes a tombstone a delete
   * @param enveloped whether a connector has sent it events in envelopes
   * @param formerKeys oldest first
   * @param bookmark for a table that is read from its database, what it takes to go on beside the
   *     position, which stands as the offset of partition 0
   */
  public record Topic(
      String id,
      Map<Integer, Long> offsets,
      Map<Integer, Mark> marks,
      boolean flattened,
      boolean enveloped,
      List<FormerKey> formerKeys,
      Map<String, String> bookmark) {
    public Topic {
      Map<Integer, Mark> current = new TreeMap<>(Objects.requireNonNullElse(marks, Map.of()));
      current
          .entrySet()
          .removeIf(
              mark ->
                  mark.getValue().offset() + 1 != offsets.getOrDefault(mark.getKey(), FROM_START));
      marks = current;
      formerKeys = Objects.requireNonNullElse(formerKeys, List.of());
      bookmark = Objects.requireNonNullElse(bookmark, Map.of());
    }

    public boolean isOfDatabase() {
      return !bookmark.isEmpty();
    }

    /**
     * The records before this offset were applied under another key, and cannot be judged again.
     */
    public long keyedFrom(int partition) {
      return formerKeys.stream()
          .mapToLong(key -> key.until().getOrDefault(partition, 0L))
          .max()
          .orElse(0);
    }
  }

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
  public record FormerKey(List<String> columns, Map<Integer, Long> until) {}

  /** The ledger of the current snapshot; after another engine's write, the last one before it. */
  public static Ledger of(@Nullable Table table) {
    if (table == null) {
      return NONE;
    }
    TableMetadata metadata = Lake.metadata(table);
    String text = exact(metadata);
    if (text == null && metadata.currentSnapshot() != null) {
      text = metadata.properties().get(KEY);
    }
    Ledger ledger = text == null ? NONE : Json.read(text, Ledger.class);
    if (ledger.format > FORMAT) {
      throw TidemarkException.refused(
          table.name() + " was written by a newer Tidemark. Upgrade this one.");
    }
    return ledger;
  }

  /** The topics that the table has ever been written from, whatever was rolled back since. */
  public static Set<String> topicsEverRead(@Nullable Table table) {
    String text = table == null ? null : table.properties().get(KEY);
    return text == null ? Set.of() : Json.read(text, Ledger.class).topics().keySet();
  }

  /** Whether the table and its companions still hold everything that the ledger says they do. */
  public static boolean holds(Table table, String name, TableOpener lake) {
    return isExact(table)
        && of(table).companions.entrySet().stream()
            .allMatch(e -> reached(lake.find(name + e.getKey()), e.getValue(), e.getKey()));
  }

  /** Whether the table's last write was Tidemark's, or has been taken into account since. */
  public static boolean isExact(Table table) {
    return exact(Lake.metadata(table)) != null;
  }

  /** Another engine may clear the rejects. Deleted keys that it removes would be missed. */
  private static boolean reached(@Nullable Table companion, String token, String suffix) {
    if (FencingToken.of(companion).equals(token)) {
      return true;
    }
    if (companion != null) {
      for (Snapshot snapshot : SnapshotUtil.currentAncestors(companion)) {
        if (token.equals(snapshot.summary().get(FencingToken.KEY))) {
          return true;
        }
        if (suffix.equals(Companions.deleted(""))
            && !FencingToken.isWrite(snapshot)
            && !FencingToken.isMaintenance(snapshot)) {
          return false;
        }
      }
    }
    return false;
  }

  private static @Nullable String exact(TableMetadata table) {
    if (FencingToken.of(table).equals(table.properties().get(FencingToken.KEY))) {
      return table.properties().get(KEY);
    }
    Snapshot write = FencingToken.lastWrite(table);
    return write == null ? null : write.summary().get(KEY);
  }

  /** This ledger with every partition to be read again. */
  public Ledger rewound() {
    Map<String, Topic> rewound = new TreeMap<>();
    topics.forEach(
        (name, topic) -> {
          Map<Integer, Long> offsets = new TreeMap<>(topic.offsets);
          offsets.replaceAll((partition, offset) -> FROM_START);
          rewound.put(
              name,
              new Topic(
                  topic.id,
                  offsets,
                  Map.of(),
                  topic.flattened,
                  topic.enveloped,
                  topic.formerKeys,
                  topic.bookmark));
        });
    return new Ledger(FORMAT, rewound, truncatedAt, Map.of(), runId, counts, false);
  }

  /** This ledger once the table has given up a key, and the deleted keys with it. */
  public Ledger afterKey(List<String> columns) {
    Map<String, Topic> changed = new TreeMap<>(topics);
    changed.replaceAll(
        (name, topic) ->
            new Topic(
                topic.id,
                topic.offsets,
                topic.marks,
                topic.flattened,
                topic.enveloped,
                Stream.concat(
                        topic.formerKeys.stream(), Stream.of(new FormerKey(columns, topic.offsets)))
                    .toList(),
                topic.bookmark));
    Map<String, String> kept = new TreeMap<>(companions);
    kept.remove(Companions.deleted(""));
    return new Ledger(FORMAT, changed, truncatedAt, kept, runId, counts, rowsAhead);
  }

  /** This ledger once a command has changed the companions. */
  public Ledger withCompanions(Map<String, String> tokens) {
    return new Ledger(FORMAT, topics, truncatedAt, tokens, runId, counts, rowsAhead);
  }

  /** The offsets by the text of which a {@code Version} holds the hash, as its stream. */
  public static Map<String, Long> byStream(Map<String, Topic> topics) {
    Map<String, Long> offsets = new TreeMap<>();
    topics.forEach(
        (name, topic) ->
            topic.offsets.forEach(
                (partition, next) ->
                    offsets.put((topic.id.isEmpty() ? name : topic.id) + "/" + partition, next)));
    return offsets;
  }

  /** Names the offsets, so that accepting a gap at them accepts no later one. */
  public String place() {
    Map<String, Object> places = new TreeMap<>();
    topics.forEach(
        (name, topic) -> {
          Map<Integer, Object> partitions = new TreeMap<>(topic.offsets);
          topic.marks.forEach(
              (partition, mark) -> partitions.put(partition, mark.offset + ":" + mark.checksum));
          places.put(name + topic.id, partitions);
        });
    return Long.toHexString(Hash.of(places.toString()));
  }
}
