package dev.tidemark.job;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.debezium.EventDecoder;
import dev.tidemark.debezium.RawRecord;
import dev.tidemark.ordering.Change;
import dev.tidemark.table.CatalogSchema;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableSpec;
import io.debezium.data.Envelope.Operation;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.iceberg.Schema;
import org.slf4j.LoggerFactory;

/**
 * Decodes one topic's records in one task, and packs the changes for the tasks that own their keys.
 */
final class Intake implements EventDecoder.Listener {
  private static final int FULL_BYTES = 128 << 10;

  private final String topic;
  private final int subtask;
  private final SchemaStore schema;
  private final Counts counts = new Counts();
  private final EventDecoder decoder;
  private final ByteWriter[] outgoing;
  private final Map<Operation, Counter> read = new EnumMap<>(Operation.class);
  private final Map<Integer, Long> offsets = new TreeMap<>();
  private final Set<String> marks = new HashSet<>();
  private final Set<String> announced = new HashSet<>();
  private String topicId = "";

  private boolean full;

  Intake(JobPlan plan, String topic, int subtask, int mergeTasks, MetricGroup metrics) {
    TableSpec table = plan.routing().table(topic);
    this.topic = topic;
    this.subtask = subtask;
    schema = new CatalogSchema(plan.lake(), table);
    decoder = new EventDecoder(table, schema, plan.onBadRecord(), this, counts);
    outgoing = Stream.generate(ByteWriter::new).limit(mergeTasks).toArray(ByteWriter[]::new);
    MetricGroup group = TableMetrics.group(metrics, table.name());
    read.put(Operation.CREATE, group.counter("inserts_read"));
    read.put(Operation.UPDATE, group.counter("updates_read"));
    read.put(Operation.DELETE, group.counter("deletes_read"));
    read.put(Operation.READ, group.counter("snapshot_reads"));
    read.put(Operation.TRUNCATE, group.counter("truncates_read"));
  }

  void start(PartitionSplit split) {
    topicId = split.topicId();
    marks.add(split.mark());
    advance(split.partition(), split.start());
    decoder.assume(split.flattened(), split.enveloped());
  }

  void decode(RawRecord record) {
    decoder.decode(record);
  }

  /** Everything before {@code next} has been decoded. */
  void advance(int partition, long next) {
    offsets.put(partition, next);
  }

  boolean isFull() {
    return full;
  }

  @Override
  public void accept(Change change) {
    if (change.kind() == Change.TRUNCATE) {
      Arrays.stream(outgoing).forEach(change::write);
    } else {
      ByteWriter out =
          outgoing[
              Packet.owner(
                  change.key().array(),
                  change.key().position(),
                  change.key().end(),
                  outgoing.length)];
      change.write(out);
      full |= out.size() >= FULL_BYTES;
    }
  }

  @Override
  public void read(Operation operation) {

    requireNonNull(read.get(operation)).inc();
  }

  void flush(Consumer<byte[]> out) {
    Schema current = schema.schema();
    boolean news = !counts.isEmpty() || !offsets.isEmpty();
    for (int target = 0; target < outgoing.length; target++) {
      // One task hears all of this reader's progress, so it hears it in order.
      boolean tells = news && target == subtask % outgoing.length;
      ByteWriter changes = outgoing[target];
      if (tells || changes.size() > 0) {
        Progress progress =
            tells
                ? new Progress(
                    topicId,
                    offsets,
                    decoder.hasSeenFlattened(),
                    decoder.hasSeenEnvelopes(),
                    marks,
                    counts.drain())
                : null;
        out.accept(
            new Packet(
                    topic,
                    current == null ? -1 : current.schemaId(),
                    progress,
                    new ByteReader(changes.array(), 0, changes.size()))
                .toBytes(target));
        changes.clear();
      }
    }
    offsets.clear();
    marks.clear();

    full = false;
    decoder
        .inferredTypes()
        .forEach(
            (column, type) -> {
              if (announced.add(column + type)) {
                LoggerFactory.getLogger(Intake.class)
                    .warn(
                        "The events of {} carry no schema; {} was inferred as {}",
                        topic,
                        column,
                        type);
              }
            });
  }
}
