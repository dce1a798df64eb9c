package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.audit.status.TopicView;
import dev.tidemark.avro.AvroRecords;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.SpillSort;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.edit.ClearedRejects;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Records;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Lake;
import dev.tidemark.table.scan.LiveRows;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Compares a table with its topic, at the offsets that were committed with its snapshot. */
final class TopicCheck {
  private static final byte[] NO_VALUE = {};

  private TopicCheck() {}

  /** {@code rejects} must have been loaded after {@code table}, so that it is not behind it. */
  static void run(
      Table table,
      Mirror mirror,
      @Nullable Table rejects,
      KafkaSettings kafka,
      String topicName,
      @Nullable String givenPlaceholder,
      Findings findings) {
    ComparedColumns shape = ComparedColumns.of(table, mirror);
    Snapshot snapshot = table.currentSnapshot();
    findings.snapshot = snapshot == null ? null : snapshot.snapshotId();
    String placeholder =
        givenPlaceholder == null
            ? Mirror.of(table).find(Chosen.UNAVAILABLE_VALUE)
            : givenPlaceholder;
    try (Topics topics = new Topics(kafka);
        SpillSort unreadable = new SpillSort()) {
      TopicView topic = new TopicView(topics, topicName);
      Reading reading =
          new Reading(
              topic,
              heldOffsets(table, Ledger.of(table), topic, findings),
              unreadable,
              kafka.avro());
      if (shape.appendOnly()) {
        compareAppended(table, rejects, shape, placeholder, reading, findings);
      } else {
        compare(table, shape, placeholder, reading, findings);
      }
      reportUnreadable(unreadable, rejects, topicName, findings);
      if (findings.differs() && rejects != null && rejects.currentSnapshot() != null) {
        findings.notes.add(
            "A key may differ because its record was rejected. See 'tidemark rejects --table "
                + Lake.nameOf(table)
                + "'.");
      }
    }
  }

  /** {@code held} are the table's offsets. */
  private record Reading(
      TopicView topic, Map<Integer, Long> held, SpillSort unreadable, AvroRecords avro) {
    private ConsumerRecord<byte[], byte[]> asJson(ConsumerRecord<byte[], byte[]> record) {
      AvroRecords.Parts parts = Records.inAvro(record, avro);
      return new ConsumerRecord<>(
          record.topic(),
          record.partition(),
          record.offset(),
          record.timestamp(),
          record.timestampType(),
          0,
          0,
          ReferenceAvro.asJson(parts.key(), record.key()),
          parts.problem() != null
              ? ReferenceAvro.NOT_JSON
              : ReferenceAvro.asJson(parts.value(), record.value()),
          record.headers(),
          Optional.empty());
    }

    /** {@code inTable} returns false for a record that it cannot read. */
    void forEach(
        Predicate<ConsumerRecord<byte[], byte[]>> inTable,
        Consumer<ConsumerRecord<byte[], byte[]>> later) {
      for (int partition : topic.ends().keySet()) {
        long until = held.getOrDefault(partition, Ledger.FROM_START);
        topic.read(
            partition,
            0,
            record -> {
              if (TopicReference.isCopy(record)) {
                return true;
              }
              if (record.offset() >= until) {
                later.accept(asJson(record));
              } else if (!inTable.test(asJson(record))) {
                unreadable.add(place(partition, record.offset()), NO_VALUE);
              }
              return true;
            });
      }
    }
  }

  /** The records from before a change of the key are played under the key of their time. */
  private static void compare(
      Table table,
      ComparedColumns shape,
      @Nullable String placeholder,
      Reading reading,
      Findings findings) {
    Ledger ledger = Ledger.of(table);
    Instant now = Instant.now();
    List<TopicPosition.FormerKey> formerKeys =
        Optional.ofNullable(ledger.topics().get(reading.topic().layout().name()))
            .map(TopicPosition::formerKeys)
            .orElse(List.of());
    List<TopicReference> references = new ArrayList<>();
    try {
      for (TopicPosition.FormerKey former : formerKeys) {
        List<Types.NestedField> key =
            shape.mirror().columnsOf(former.columns()).stream()
                .map(shape.schema().asStruct()::field)
                .toList();
        if (key.stream().anyMatch(Objects::isNull)) {
          throw TidemarkException.refused(
              "A column of the table's earlier key was dropped, so the topic's older records cannot"
                  + " be judged. Compare with the database, by --jdbc-url.");
        }
        references.add(new TopicReference(shape.keyedBy(key), placeholder, findings));
      }
      TopicReference last = new TopicReference(shape, placeholder, findings);
      references.add(last);
      reading.forEach(
          record ->
              references
                  .get(
                      (int)
                          formerKeys.stream()
                              .filter(
                                  former ->
                                      record.offset()
                                          >= former.until().getOrDefault(record.partition(), 0L))
                              .count())
                  .add(record),
          last::addLater);
      boolean compacted = reading.topic().layout().cleanup() != TopicLayout.Cleanup.DELETE;
      IntStream.range(1, references.size())
          .forEach(i -> references.get(i - 1).carryOver(references.get(i), compacted));
      last.compare(
          table,
          new TopicReference.Coverage(
              compacted, isComplete(ledger, reading.topic(), findings), ledger.rowsAhead()),
          new Fixes.ReadAt(now, now));
    } finally {
      references.forEach(TopicReference::close);
    }
  }

  private static void compareAppended(
      Table table,
      @Nullable Table rejects,
      ComparedColumns shape,
      @Nullable String placeholder,
      Reading reading,
      Findings findings) {
    try (AppendedReference reference = new AppendedReference(shape, placeholder);
        KeyIndex rejected = new KeyIndex()) {
      list(rejects, reading.topic().layout().name(), rejected);
      reading.forEach(
          record ->
              reference.add(
                  record,
                  rejected.get(new ByteReader(place(record.partition(), record.offset()))) != null),
          record -> findings.lagRecords++);
      reference.compare(table, isComplete(Ledger.of(table), reading.topic(), findings), findings);
    }
  }

  private static Map<Integer, Long> heldOffsets(
      Table table, Ledger ledger, TopicView topic, Findings findings) {
    TopicPosition read = ledger.topics().get(topic.layout().name());
    if (topic.wasRecreated(read)) {
      throw TidemarkException.refused(
          ("The topic %s is not the one that %s was written from: it was created anew, or this is"
                  + " another cluster. Check --bootstrap-servers, or compare with the database by"
                  + " --jdbc-url.")
              .formatted(topic.layout().name(), table.name()));
    }
    if (read != null
        && read.offsets().values().stream().anyMatch(offset -> offset != Ledger.FROM_START)) {
      return read.offsets();
    }
    if (table.currentSnapshot() == null) {
      return Map.of();
    }
    findings.notes.add(
        "The table holds no offsets of "
            + topic.layout().name()
            + ", so it was compared with the whole topic, and lag would show as difference.");
    return topic.ends();
  }

  private static boolean isComplete(Ledger ledger, TopicView topic, Findings findings) {
    List<Integer> cut =
        topic.layout().starts().entrySet().stream()
            .filter(e -> e.getValue() > 0)
            .map(Map.Entry::getKey)
            .toList();

    if (topic.mayLackRows()) {
      findings.partial = true;
      findings.notes.add(
          "The start of the topic has expired (partitions "
              + cut
              + "), so only the keys that a remaining record mentions were judged. Any other row"
              + " may be right, extra or missing. Compare with the database for those.");
    }
    boolean shared =
        ledger.topics().containsKey(topic.layout().name()) && ledger.positions().size() > 1;
    if (shared) {
      findings.notes.add(
          "The table was also written from other topics, so a row that this one does not mention"
              + " cannot be judged.");
    }
    // A snapshot that follows may have been filtered, so a row that it lacks is not judged.
    return !topic.layout().hasExpiredStart() && !shared;
  }

  private static void reportUnreadable(
      SpillSort unreadable, @Nullable Table rejects, String topic, Findings findings) {
    if (!unreadable.iterator().hasNext()) {
      return;
    }
    try (KeyIndex listed = new KeyIndex()) {
      list(rejects, topic, listed);
      for (SpillSort.Entry entry : unreadable) {
        ObjectNode place = Trees.unpack(entry.key(), ObjectNode.class);
        if (listed.get(new ByteReader(entry.key())) != null) {
          findings.add(Findings.Kind.REJECTED, place);
        } else if (!ClearedRejects.mayInclude(
            rejects, topic, place.get("partition").asInt(), place.get("offset").asLong())) {
          findings.add(Findings.Kind.UNREADABLE, place);
        }
      }
    }
  }

  private static void list(@Nullable Table rejects, String topic, KeyIndex places) {
    if (rejects != null) {
      Schema columns = rejects.schema().select("topic", "partition", "offset");
      LiveRows.forEach(
          rejects,
          rejects.currentSnapshot(),
          columns,
          Expressions.equal("topic", topic),
          row ->
              places.find(
                  new ByteReader(
                      place((Integer) row.getField("partition"), (Long) row.getField("offset")))));
    }
  }

  private static byte[] place(int partition, long offset) {
    return Trees.pack(Trees.object().put("partition", partition).put("offset", offset));
  }
}
