package dev.tidemark.source.database;

import dev.tidemark.change.Version;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Hash;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.SourceRow;
import dev.tidemark.event.Clocks;
import dev.tidemark.event.Image;
import dev.tidemark.event.TypedTape;
import io.debezium.data.Envelope.Operation;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Makes events of one source table's changes. Each is valid until the next. */
final class TableEvents {
  private final TypedTape tape = new TypedTape();
  private final DatabaseTable table;
  private final ConnectorSettings settings;
  private final Predicate<String> leftOut;
  private final Consumer<String> onColumn;
  private final int tableHash;
  private final boolean mayShareKeys;
  private @Nullable RowShape shape;

  /**
   * A transaction, or a snapshot.
   *
   * @param position what it comes after
   * @param micros one time for all rows, by which the end of a snapshot knows them
   */
  record Occasion(long position, long micros, long id, boolean snapshot) {}

  /** {@code onColumn} is told of the rows' columns whenever those change. */
  TableEvents(
      DatabaseTable table,
      ConnectorSettings settings,
      Predicate<String> leftOut,
      Consumer<String> onColumn) {
    this.table = table;
    this.settings = settings;
    this.leftOut = leftOut;
    this.onColumn = onColumn;
    this.mayShareKeys = table.layout().mayShareKeys();
    // Stored versions hold it, as an event on Kafka gives it.
    int hash = Long.hashCode(Hash.of(table.name().schema()) * 31 + Hash.of(table.name().table()));
    tableHash = hash == 0 ? 1 : hash;
  }

  /** Whether an update has given its row another primary key. */
  boolean isMoved(SourceRow before, SourceRow after) {
    try {
      return shapeOf(after).isMoved(before, after, tape);
    } catch (BadRecordException tooLarge) {
      // The update's event says so.
      return false;
    }
  }

  /**
   * @param place where the log has the change
   * @param index its number among the table's changes of that occasion
   */
  DirectEvent of(
      Operation operation,
      @Nullable SourceRow before,
      @Nullable SourceRow after,
      Occasion occasion,
      long place,
      long index) {
    Clocks clocks =
        new Clocks(
            Version.PLAIN_LOG,
            Math.max(occasion.position(), place),
            place,
            0,
            (int) index + 1,
            occasion.micros(),
            occasion.micros() * 1_000 + index,
            tableHash,
            // The merge needs a transaction only to follow rows that share a key.
            mayShareKeys ? Long.hashCode(occasion.id()) : 0,
            occasion.snapshot() ? Clocks.Mark.WITHIN : Clocks.Mark.STREAMED);
    SourceRow named = after != null ? after : before;
    if (named == null) {
      return new DirectEvent(
          table.name(), operation, clocks, null, null, Image.NONE, Image.NONE, null);
    }
    RowShape rows = shapeOf(named);
    try {
      return of(operation, clocks, rows, rows.key(named, tape.clear()), before, after);
    } catch (BadRecordException full) {
      rows.takeProblem();
      return new DirectEvent(
          table.name(), operation, clocks, rows, null, Image.NONE, Image.NONE, full);
    }
  }

  private DirectEvent of(
      Operation operation,
      Clocks clocks,
      RowShape rows,
      @Nullable Image key,
      @Nullable SourceRow before,
      @Nullable SourceRow after) {
    BadRecordException ofKey = rows.takeProblem();
    Image old = rows.row(before, tape);
    // No table has stored such an old row, and the change that corrects it has to land.
    rows.takeProblem();
    Image row = rows.row(after, tape);
    BadRecordException ofRow = rows.takeProblem();
    return ofKey != null
        ? new DirectEvent(table.name(), operation, clocks, rows, null, old, row, ofKey)
        : new DirectEvent(table.name(), operation, clocks, rows, key, old, row, ofRow);
  }

  @SuppressWarnings("ReferenceEquality")
  private RowShape shapeOf(SourceRow row) {
    if (shape == null || shape.columns != row.columns()) {
      shape = new RowShape(table, row.columns(), settings, leftOut);
      row.columns().forEach(column -> onColumn.accept(column.name()));
    }
    return shape;
  }
}
