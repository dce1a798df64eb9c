package dev.tidemark.dialect.postgres;

import dev.tidemark.database.ChangeLog;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import io.debezium.data.Envelope.Operation;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Reads the messages of {@code pgoutput}, in version 1 of its protocol and with values as text. */
final class PgOutput {
  /** PostgreSQL counts time from the year 2000. */
  private static final long EPOCH_MICROS = 946_684_800_000_000L;

  private final Map<Integer, Relation> relations = new HashMap<>();
  private final BiFunction<Long, Integer, Optional<PostgresType>> types;
  private final TypeMapping mapping;
  private final ServerEncoding encoding;
  private final IntConsumer onTransaction;

  /** So that the partitions of a table give the very same columns. */
  private final Map<List<TextRow.Column>, TextRow> rows = new HashMap<>();

  private record SentColumn(String name, long type, int modifier) {}

  /**
   * Where the values of a relation go.
   *
   * @param places for each value that is sent, its column in the rows, or -1
   */
  @SuppressWarnings("ArrayRecordComponent")
  private record Rows(int[] places, TextRow before, TextRow after) {}

  /** A table or one of its partitions, with its columns at the present place in the log. */
  private static final class Relation {
    final DatabaseTable table;
    final boolean isPartition;
    List<SentColumn> columns = List.of();
    @Nullable Rows rows;

    Relation(DatabaseTable table, boolean isPartition) {
      this.table = table;
      this.isPartition = isPartition;
    }
  }

  /**
   * @param types finds a type by its OID and modifier
   * @param onTransaction is told the id of each that begins
   */
  PgOutput(
      List<DatabaseTable> tables,
      BiFunction<Long, Integer, Optional<PostgresType>> types,
      TypeMapping mapping,
      ServerEncoding encoding,
      IntConsumer onTransaction) {
    this.types = types;
    this.mapping = mapping;
    this.encoding = encoding;
    this.onTransaction = onTransaction;
    for (DatabaseTable table : tables) {
      Publishing layout = Publishing.of(table);
      for (Publishing.Relation each : layout.relations()) {
        relations.put((int) each.oid(), new Relation(table, each.oid() != layout.oid()));
      }
    }
  }

  /** {@code place} is where the log has the message. */
  void read(ByteBuffer message, long place, ChangeLog.Listener listener) {
    switch (message.get()) {
      case 'B' -> {
        long commit = message.getLong();
        long micros = message.getLong() + EPOCH_MICROS;
        int id = message.getInt();
        onTransaction.accept(id);
        listener.begin(commit, micros, Integer.toUnsignedLong(id));
      }
      // The commit's end comes after its flags and its start.
      case 'C' -> listener.reached(message.getLong(message.position() + 1 + Long.BYTES));
      case 'R' -> describe(message, listener);
      case 'I' -> change(Operation.CREATE, message, place, listener);
      case 'U' -> change(Operation.UPDATE, message, place, listener);
      case 'D' -> change(Operation.DELETE, message, place, listener);
      case 'T' -> truncate(message, place, listener);
      // A type's name, a transaction's origin and a message of an application change no row.
      case 'Y', 'O', 'M' -> {}
      default -> throw new DatabaseProblem("PostgreSQL has sent a message of an unknown kind.");
    }
  }

  private void describe(ByteBuffer message, ChangeLog.Listener listener) {
    Relation relation = relations.get(message.getInt());
    if (relation == null) {
      return;
    }
    // Its schema and name.
    name(message);
    name(message);
    // Under an index or nothing, the log does not show that a primary key has changed.
    byte identity = message.get();
    if ((identity == 'i' || identity == 'n') && listener.wants(relation.table.name())) {
      listener.missed(relation.table.name(), "the log has not named its rows by their key", false);
    }
    List<SentColumn> columns = new ArrayList<>();
    Set<String> key = new HashSet<>();
    for (int left = message.getShort(); left > 0; left--) {
      boolean namesRow = message.get() != 0;
      String name = encoding.decodeName(name(message));
      columns.add(new SentColumn(name, Integer.toUnsignedLong(message.getInt()), message.getInt()));
      if (namesRow) {
        key.add(name);
      }
    }
    if (identity == 'd'
        && !relation.isPartition
        && !key.isEmpty()
        && !relation.table.hasGeneratedKey()
        && !key.equals(Set.copyOf(relation.table.key()))
        && listener.wants(relation.table.name())) {
      // The catalog is asked only now and then, and no change may land under the old key.
      listener.missed(relation.table.name(), "its primary key has changed", false);
    }
    relation.columns = columns;
    relation.rows = null;
  }

  private static byte[] name(ByteBuffer message) {
    int start = message.arrayOffset() + message.position();
    int end = start;
    while (message.get() != 0) {
      end++;
    }
    return Arrays.copyOfRange(message.array(), start, end);
  }

  private void change(
      Operation operation, ByteBuffer message, long place, ChangeLog.Listener listener) {
    Relation relation = relations.get(message.getInt());
    if (relation == null || !listener.wants(relation.table.name())) {
      return;
    }
    Rows into = relation.rows != null ? relation.rows : rowsOf(relation);
    relation.rows = into;
    if (into == null) {
      listener.missed(relation.table.name(), "the type of a column has been dropped", true);
      return;
    }
    TextRow before = null;
    TextRow after = null;
    while (message.hasRemaining()) {
      switch (message.get()) {
        // Only the replica identity has values here. The other columns are sent as null.
        case 'K' -> before = fill(into.before(), into, message, TextRow.ABSENT, TextRow.ABSENT);
        case 'O' -> before = fill(into.before(), into, message, TextRow.NULL, TextRow.ABSENT);
        default -> after = fill(into.after(), into, message, TextRow.NULL, TextRow.UNCHANGED);
      }
    }
    if (before != null && after != null) {
      after.complete(before);
    }
    listener.change(relation.table.name(), operation, before, after, place);
  }

  private static TextRow fill(
      TextRow row, Rows rows, ByteBuffer message, int forNull, int forUnchanged) {
    row.begin(message.array());
    if (message.getShort() != rows.places().length) {
      throw new DatabaseProblem("PostgreSQL has sent a row with other columns than it announced.");
    }
    for (int column : rows.places()) {
      byte kind = message.get();
      int start = kind == 'n' ? forNull : forUnchanged;
      int length = 0;
      if (kind == 't') {
        length = message.getInt();
        start = message.arrayOffset() + message.position();
        message.position(message.position() + length);
      }
      if (column >= 0) {
        row.set(column, start, start + length);
      }
    }
    return row;
  }

  /** Null if a type is gone. A partition may have its columns in another order than its table. */
  private @Nullable Rows rowsOf(Relation relation) {
    DatabaseTable table = relation.table;
    List<SentColumn> kept =
        relation.columns.stream()
            .filter(column -> !table.unlogged().contains(column.name()))
            .sorted(
                Comparator.comparing(
                    column -> table.columns().indexOf(column.name()), Integer::compareUnsigned))
            .toList();
    List<TextRow.Column> columns = new ArrayList<>();
    for (SentColumn column : kept) {
      Optional<PostgresType> type = types.apply(column.type(), column.modifier());
      if (type.isEmpty()) {
        return null;
      }
      columns.add(new TextRow.Column(column.name(), type.get()));
    }
    TextRow row = rows.computeIfAbsent(columns, all -> TextRow.of(all, mapping, encoding));
    return new Rows(
        relation.columns.stream().mapToInt(kept::indexOf).toArray(), row.another(), row);
  }

  private void truncate(ByteBuffer message, long place, ChangeLog.Listener listener) {
    int count = message.getInt();
    // Whether it cascades or restarts sequences.
    message.get();
    for (int i = 0; i < count; i++) {
      Relation relation = relations.get(message.getInt());
      if (relation == null || !listener.wants(relation.table.name())) {
        continue;
      }
      if (relation.isPartition) {
        listener.missed(relation.table.name(), "one of its partitions was truncated", false);
      } else {
        listener.change(relation.table.name(), Operation.TRUNCATE, null, null, place);
      }
    }
  }
}
