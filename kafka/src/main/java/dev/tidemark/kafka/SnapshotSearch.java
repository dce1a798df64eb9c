package dev.tidemark.kafka;

import dev.tidemark.avro.AvroRecords;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Image;
import dev.tidemark.event.ValueTape;
import dev.tidemark.json.Document;
import dev.tidemark.json.JsonDocument;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Looks for what makes up for a topic's lost start: for each source table, a snapshot or a truncate
 * from which on no record is missing. It goes on where it has stopped, since a paused table asks
 * again and again.
 */
final class SnapshotSearch {
  /** How far into each partition it looks. */
  private static final int RECORDS = 100_000;

  private final TopicLayout topic;
  private final AvroRecords avro;
  private final JsonDocument json = new JsonDocument();
  private final Map<Integer, Long> next;
  private final Map<Integer, Integer> seen = new HashMap<>();
  private final Map<String, SourceTable> tables = new HashMap<>();

  /** A connector streams no change during a snapshot, so one before any row precedes them all. */
  private static final class SourceTable {
    /** By partition, the timestamp of the first change. */
    final Map<Integer, Long> firstChanges = new HashMap<>();

    /** The partitions that are known to hold all of the newest snapshot. */
    final Set<Integer> whole = new HashSet<>();

    long lastRead = Long.MIN_VALUE;

    /** The timestamp of the newest truncate, or first row of a snapshot. */
    long beginning = Long.MIN_VALUE;

    boolean isWholeIn(int partition) {
      return whole.contains(partition)
          || firstChanges.getOrDefault(partition, Long.MAX_VALUE) < Math.max(lastRead, beginning);
    }
  }

  SnapshotSearch(TopicLayout topic, AvroRecords avro) {
    this.topic = topic;
    this.avro = avro;
    this.next = new HashMap<>(topic.starts());
  }

  boolean isOf(TopicLayout other) {
    return topic.id().equals(other.id()) && topic.starts().equals(other.starts());
  }

  boolean finds(Topics topics) {
    topics
        .stableEnds(topic)
        .forEach(
            (partition, end) -> {
              if (seen.getOrDefault(partition, 0) < RECORDS) {
                topics.readWhile(
                    topic.name(), partition, next.getOrDefault(partition, end), end, this::take);
              }
            });
    long keptSince = topics.keptSince(topic);
    return !tables.isEmpty()
        && tables.values().stream()
            .allMatch(
                table ->
                    table.beginning > keptSince
                        || topic.starts().keySet().stream()
                            .filter(partition -> topic.start(partition) > 0)
                            .allMatch(table::isWholeIn));
  }

  private boolean take(ConsumerRecord<byte[], byte[]> record) {
    AvroRecords.Parts parts = Records.inAvro(record, avro);
    if (record.value() != null && parts.problem() == null) {
      try {
        Document value =
            parts.value() != null ? parts.value() : json.of(ByteBuffer.wrap(record.value()));
        note(record, value.read());
      } catch (BadRecordException e) {
        // It proves nothing. The job makes a reject of it.
      }
    }
    next.put(record.partition(), record.offset() + 1);
    return seen.merge(record.partition(), 1, Integer::sum) < RECORDS;
  }

  private void note(ConsumerRecord<?, ?> record, Image event) {
    String op = text(event.tape(), event.member("__op"), event.member("op"));
    if (op.isEmpty() || op.equals("m")) {
      return;
    }
    SourceTable table =
        tables.computeIfAbsent(
            Stream.of("name", "db", "schema", "table", "collection")
                .map(field -> sourceField(event, field))
                .collect(Collectors.joining("\0")),
            name -> new SourceTable());
    String marker = sourceField(event, "snapshot");
    boolean read = op.equals("r") && !marker.equals("incremental");
    if (op.equals("t") || (read && marker.startsWith("first"))) {
      table.beginning = Math.max(table.beginning, record.timestamp());
      table.whole.add(record.partition());
    } else if (read) {
      table.lastRead = Math.max(table.lastRead, record.timestamp());
      if (table.firstChanges.containsKey(record.partition())) {
        table.whole.add(record.partition());
      }
    } else {
      table.firstChanges.putIfAbsent(record.partition(), record.timestamp());
    }
  }

  private static String sourceField(Image event, String name) {
    return text(
        event.tape(),
        event.tape().member(event.member("source"), name),
        event.member("__source_" + name),
        event.member("__" + name));
  }

  /** That of the first value which is there. */
  private static String text(ValueTape tape, int... values) {
    for (int value : values) {
      if (!tape.isNull(value)) {
        return tape.text(value);
      }
    }
    return "";
  }
}
