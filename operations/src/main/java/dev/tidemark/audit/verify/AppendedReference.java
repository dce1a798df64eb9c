package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.SpillSort;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * The rows that a topic has inserted, and their comparison with an append-only table. Events that
 * are alike in all but the time they were sent may be equal rows or repeats. Where the topic cannot
 * tell which, any count between the two readings passes.
 */
final class AppendedReference implements AutoCloseable {
  private static final long SAME_DELIVERY_NANOS = 1_000_000_000L;

  record Insert(ObjectNode row, String place, long emitted, boolean mayHaveTwin) {}

  private final ComparedColumns rows;
  private final EventReader reader;
  private final SpillSort inserts = new SpillSort();

  AppendedReference(ComparedColumns shape, @Nullable String placeholder) {
    this.rows = shape.keyedBy(shape.schema().columns());
    this.reader = new EventReader(shape, placeholder);
  }

  /** False if the record cannot be read, or is a change that such a table does not follow. */
  boolean add(ConsumerRecord<byte[], byte[]> record, boolean rejected) {
    List<ReferenceChange> read = reader.read(record.key(), record.value());
    for (ReferenceChange change : read == null ? List.<ReferenceChange>of() : read) {
      ReferenceClocks clocks = change.clocks();
      boolean snapshot = clocks.origin() != ReferenceClocks.Origin.LOG;
      if (change.kind() == ReferenceChange.Kind.TOMBSTONE) {
        continue;
      }
      if (rejected
          || change.kind() != ReferenceChange.Kind.UPSERT
          || !(snapshot || change.inserts())) {
        return false;
      }
      long emitted = Objects.requireNonNullElse(clocks.emittedNanos(), 0L);
      String place =
          clocks.position().isEmpty()
              ? record.partition() + "/" + record.offset()
              : clocks.table()
                  + clocks
                      .position()
                      .subList(clocks.log().equals("postgresql") ? 1 : 0, clocks.position().size())
                  + clocks.row()
                  + (snapshot ? "/" + emitted : "");
      byte[] key = rows.keyBytes(change.row());
      byte[] order = String.format(Locale.ROOT, "%s %020d", place, emitted).getBytes(UTF_8);
      inserts.add(
          Cursor.withSuffix(key, order),
          Trees.pack(
              new Insert(change.row(), place, emitted, snapshot && emitted % 1_000_000 == 0)));
    }
    return read != null;
  }

  void compare(Table table, boolean complete, Findings findings) {
    try (SpillSort held = new SpillSort()) {
      TableRows.read(table, rows, findings, row -> held.add(rows.keyBytes(row), Trees.pack(row)));
      Cursor sent = new Cursor(inserts);
      Cursor stored = new Cursor(held);
      for (byte[] key = Cursor.lowest(sent, stored);
          key != null;
          key = Cursor.lowest(sent, stored)) {
        Tally tally = new Tally();
        sent.take(key, bytes -> tally.add(Trees.unpack(bytes, Insert.class)));
        Cursor.Rows has = stored.rows(key);
        Cursor.Rows wanted =
            new Cursor.Rows(
                tally.last == null ? null : tally.last.row(),
                Math.max(tally.least, Math.min(tally.most, has.count())));
        findings.sourceRows += wanted.count();
        Findings.Kind kind = Findings.judge(rows, wanted, has);
        if (kind != null) {
          findings.add(
              kind == Findings.Kind.EXTRA && !complete ? Findings.Kind.UNJUDGED : kind,
              rows,
              wanted,
              has,
              null);
        }
      }
    }
  }

  private static final class Tally {
    long least;
    long most;
    @Nullable Insert last;

    void add(Insert next) {
      boolean first = last == null || !last.place().equals(next.place());
      long apart = last == null ? 0 : next.emitted() - last.emitted();
      least += first ? 1 : 0;
      most += first || next.mayHaveTwin() || (apart > 0 && apart < SAME_DELIVERY_NANOS) ? 1 : 0;
      last = next;
    }
  }

  @Override
  public void close() {
    inserts.close();
  }
}
