package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Json;
import dev.tidemark.common.SpillSort;
import dev.tidemark.kafka.Records;
import dev.tidemark.mirror.Chosen;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** The rows that a topic's records add up to, and their comparison with a table. */
final class TopicReference implements AutoCloseable {

  private static final byte[] NO_VALUE = {};
  private static final Comparator<Arrived> BY_ARRIVAL =
      Comparator.comparingLong(Arrived::millis).thenComparingLong(Arrived::order);

  private final ComparedColumns shape;
  private final Findings findings;
  private final EventReader reader;
  private final SpillSort changes = new SpillSort();
  private final SpillSort laterKeys = new SpillSort();
  private final SpillSort unreadKeys = new SpillSort();
  private final List<Arrived> truncates = new ArrayList<>();
  private final Map<Integer, Long> newestMillis = new HashMap<>();
  private final AnsweredDeletes answered;
  private boolean laterTruncate;
  private long records;

  /** How far the topic's own records can be trusted to tell everything. */
  record Coverage(boolean compacted, boolean complete, boolean rowsAhead) {}

  record Arrived(long millis, long order, ReferenceChange change) {}

  TopicReference(ComparedColumns shape, @Nullable String placeholder, Findings findings) {
    this.shape = shape;
    this.answered = new AnsweredDeletes(shape.mirror());
    this.findings = findings;
    this.reader = new EventReader(shape, placeholder);
  }

  static boolean isCopy(ConsumerRecord<byte[], byte[]> record) {
    return record.headers().lastHeader(Records.ORIGIN_HEADER) != null;
  }

  /** Takes a record that the table should hold, in offset order. False if it cannot be read. */
  boolean add(ConsumerRecord<byte[], byte[]> record) {
    List<ReferenceChange> read = reader.read(record.key(), record.value());
    if (read == null) {
      ObjectNode key = reader.keyOf(record.key(), record.value());
      if (shape.hasKey(key)) {
        unreadKeys.add(shape.keyBytes(key), NO_VALUE);
      }
      return false;
    }
    // Timestamps order partitions among each other; within one, the offsets do.
    long millis =
        newestMillis.merge(record.partition(), Math.max(0, record.timestamp()), Math::max);
    for (ReferenceChange change : read) {
      answered.add(change);
      Arrived arrived = new Arrived(millis, records++, change);
      if (change.kind() == ReferenceChange.Kind.TRUNCATE) {
        truncates.add(arrived);
      } else {
        add(arrived);
      }
    }
    return true;
  }

  private void add(Arrived arrived) {
    byte[] key = shape.keyBytes(arrived.change.row());
    changes.add(
        Cursor.withSuffix(key, ByteBuffer.allocate(Long.BYTES).putLong(arrived.millis).array()),
        Trees.pack(arrived));
  }

  /**
   * Gives the rows that the records add up to, as the start of what came under the table's next
   * key.
   */
  void carryOver(TopicReference next, boolean compacted) {
    List<Arrived> truncate = lastTruncates();
    Cursor events = new Cursor(changes);
    for (byte[] key = Cursor.lowest(events); key != null; key = Cursor.lowest(events)) {
      ReferenceChange outcome = outcome(events, key, truncate, compacted || reader.sawFlattened());
      if (outcome != null && outcome.kind() == ReferenceChange.Kind.UPSERT) {
        for (Map.Entry<String, String> fill : shape.mirror().all(Chosen.FILLED).entrySet()) {
          if (outcome.row().path(fill.getKey()).isNull()) {
            outcome.row().set(fill.getKey(), Json.read(fill.getValue(), JsonNode.class));
          }
        }
        next.add(new Arrived(0, -1, outcome));
      }
    }
  }

  /** Takes a record that the table has not come to yet. */
  void addLater(ConsumerRecord<byte[], byte[]> record) {
    findings.lagRecords++;
    List<ReferenceChange> read = reader.read(record.key(), record.value());
    for (ReferenceChange change : read == null ? List.<ReferenceChange>of() : read) {
      if (change.kind() == ReferenceChange.Kind.TRUNCATE) {
        laterTruncate = true;
      } else {
        laterKeys.add(shape.keyBytes(change.row()), NO_VALUE);
      }
    }
  }

  void compare(Table table, Coverage coverage, Fixes.ReadAt readAt) {
    List<Arrived> truncate = lastTruncates();
    try (SpillSort held = new SpillSort()) {
      TableRows.read(table, shape, findings, row -> held.add(shape.keyBytes(row), Trees.pack(row)));
      Cursor events = new Cursor(changes);
      Cursor rows = new Cursor(held);
      Cursor later = new Cursor(laterKeys);
      Cursor unread = new Cursor(unreadKeys);
      for (byte[] key = Cursor.lowest(events, rows);
          key != null;
          key = Cursor.lowest(events, rows)) {
        ReferenceChange outcome =
            outcome(events, key, truncate, coverage.compacted || reader.sawFlattened());
        boolean changesLater = later.has(key) || laterTruncate;
        // The table may hold what a record says that cannot be read here, so no fix may undo that.
        judge(outcome, rows.rows(key), changesLater, coverage, unread.has(key) ? null : readAt);
      }
    }
  }

  @Override
  public void close() {
    try (laterKeys;
        unreadKeys) {
      changes.close();
    }
  }

  private void judge(
      @Nullable ReferenceChange outcome,
      Cursor.Rows held,
      boolean changesLater,
      Coverage coverage,
      Fixes.@Nullable ReadAt readAt) {
    ObjectNode row =
        outcome != null && outcome.kind() == ReferenceChange.Kind.UPSERT ? outcome.row() : null;
    if (outcome != null && held.first() == null && answered.explains(outcome)) {
      return;
    }
    if (row != null && held.first() != null) {
      // A column that no event states may hold anything but the placeholder itself.
      held.first().properties().stream()
          .filter(column -> !row.has(column.getKey()) && reader.isPlaceholder(column.getValue()))
          .forEach(column -> row.putNull(column.getKey()));
    }
    Cursor.Rows wanted = new Cursor.Rows(row, row == null ? 0 : 1);
    findings.sourceRows += wanted.count();
    ComparedColumns compared = shape.with(reader.respelled());
    Findings.Kind kind = Findings.judge(compared, wanted, held);
    if (kind == null) {
      return;
    }
    if (kind != Findings.Kind.REPEATED
        && changesLater
        && (coverage.compacted || coverage.rowsAhead)) {
      // Compaction may have dropped the very record that the table holds, or it holds a later one.
      kind = Findings.Kind.LAGGING;
    } else if (kind == Findings.Kind.EXTRA && outcome == null && !coverage.complete) {
      kind = Findings.Kind.UNJUDGED;
    }
    // A fix dated now would also beat the key's later records, which will mend it anyway.
    boolean mendable = !changesLater && (outcome != null || coverage.complete);
    findings.add(kind, compared, wanted, held, mendable ? readAt : null);
  }

  /** Null if the key has no event. */
  private @Nullable ReferenceChange outcome(
      Cursor events, byte[] key, List<Arrived> truncates, boolean tombstonesDelete) {
    KeyHistory history = new KeyHistory(shape, tombstonesDelete);
    List<Arrived> pending = new ArrayList<>(truncates);
    boolean[] any = {false};
    events.take(
        key,
        bytes -> {
          Arrived event = Trees.unpack(bytes, Arrived.class);
          while (!pending.isEmpty() && BY_ARRIVAL.compare(pending.get(0), event) < 0) {
            history.add(pending.remove(0).change);
          }
          history.add(event.change);
          any[0] = true;
        });
    pending.forEach(last -> history.add(last.change));
    return any[0] ? history.outcome() : null;
  }

  /** The last truncate of each source table, in the order of arrival. */
  private List<Arrived> lastTruncates() {
    truncates.sort(BY_ARRIVAL);
    return truncates.stream()
        .collect(Collectors.groupingBy(truncate -> truncate.change.clocks().table()))
        .values()
        .stream()
        .map(this::last)
        .sorted(BY_ARRIVAL)
        .toList();
  }

  private Arrived last(List<Arrived> truncates) {
    KeyHistory history = new KeyHistory(shape, false);
    truncates.forEach(truncate -> history.add(truncate.change));
    ReferenceChange last = history.outcome();
    return truncates.stream()
        .filter(truncate -> truncate.change.equals(last))
        .findFirst()
        .orElseThrow();
  }
}
