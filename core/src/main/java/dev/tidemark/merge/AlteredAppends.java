package dev.tidemark.merge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.decode.RowIds;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Companions;
import dev.tidemark.table.scan.LiveRows;
import dev.tidemark.table.scan.StoredKeys;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows of an append-only table that were named before {@code alter} changed their cells.
 * A redelivery of such a row gets another name, so it is looked for by its place in the log and by
 * the columns that have stayed as they were.
 *
 * <p>A name starts with the row's source time. Rows are read only when a change comes that is no
 * newer than the table was at the start, and only from that change's time on.
 */
final class AlteredAppends implements AutoCloseable {
  /** A stream that keeps going further back has all the rest read at once. */
  private static final int PARTIAL_READINGS = 3;

  private final Supplier<@Nullable Table> table;
  private final RowIds ids = new RowIds();

  private final Set<Integer> altered;

  private @Nullable KeyIndex rows;
  private long newestMicros = -1;
  private long readFromMicros;
  private int readings;

  /**
   * {@code index} has the versions of the table's rows, and {@code table} gives it as it is then.
   */
  AlteredAppends(Supplier<@Nullable Table> table, KeyIndex index) {
    this.table = table;
    Table now = table.get();

    altered = now == null ? Set.of() : columnsOf(now);
    if (Mirror.of(now).has(Committed.REWRITTEN) || !altered.isEmpty()) {
      index.forEach(state -> newestMicros = Math.max(newestMicros, state.version().sourceMicros()));
    }
    readFromMicros = newestMicros + 1;
  }

  /** The columns in which a stored row may differ from its own event. */
  static Set<Integer> columnsOf(Table table) {
    Mirror mirror = Mirror.of(table);
    return table.schema().columns().stream()
        .filter(column -> mirror.isAltered(column.name()))
        .map(NestedField::fieldId)
        .collect(Collectors.toSet());
  }

  /** The versions of those rows that may be this one, or a twin of it. */
  List<Version> twinsOf(Change append) {
    long micros = append.version().sourceMicros();
    if (micros > newestMicros || micros < 0) {
      return List.of();
    }
    if (rows == null) {
      rows = new KeyIndex();
    }
    if (micros < readFromMicros) {
      read(++readings > PARTIAL_READINGS ? 0 : micros, rows);
    }
    String name = nameOf(append.version(), Cells.split(append.row()));
    List<Version> twins = new ArrayList<>();
    for (KeyState twin = rows.get(key(name, 0));
        twin != null;
        twin = rows.get(key(name, twins.size()))) {
      twins.add(twin.version());
    }
    return List.copyOf(twins);
  }

  private void read(long fromMicros, KeyIndex into) {
    Table now = requireNonNull(table.get(), "The table was dropped; starting again");
    List<NestedField> values =
        now.schema().columns().stream().filter(each -> !Companions.isBookkeeping(each)).toList();
    List<NestedField> columns = new ArrayList<>(values);
    columns.add(now.schema().findField(Companions.VERSION_COLUMN));
    columns.add(now.schema().findField(Companions.ID_COLUMN));
    ByteWriter bytes = new ByteWriter();
    LiveRows.forEach(
        now,
        now.currentSnapshot(),
        new Schema(columns),
        Expressions.and(
            Expressions.greaterThanOrEqual(Companions.ID_COLUMN, RowIds.prefix(fromMicros)),
            Expressions.lessThan(Companions.ID_COLUMN, RowIds.prefix(readFromMicros))),
        row -> {
          RecordCells.writeRow(bytes.clear(), values, row);
          Map<Integer, byte[]> cells = Cells.split(bytes.view());
          Version version = StoredKeys.versionOf(row);
          if (!hasItsName(row.get(values.size() + 1).toString(), version, cells)) {
            String name = nameOf(version, cells);
            int twins = Math.toIntExact(into.find(key(name, 0)).reference());
            into.find(key(name, twins)).store(version, true, false);
            into.find(key(name, 0)).setReference(twins + 1L);
          }
        });
    readFromMicros = fromMicros;
  }

  /** A null in an altered column may be from a time when the column was left out of the events. */
  private boolean hasItsName(String id, Version version, Map<Integer, byte[]> cells) {
    return id.startsWith(ids.name(version, new ByteReader(Cells.withoutNulls(cells))))
        && cells.entrySet().stream()
            .noneMatch(cell -> altered.contains(cell.getKey()) && cell.getValue()[0] == Cells.NULL);
  }

  private String nameOf(Version version, Map<Integer, byte[]> cells) {
    cells.keySet().removeAll(altered);
    return ids.name(version, new ByteReader(Cells.withoutNulls(cells)));
  }

  private static ByteReader key(String name, int twin) {
    return new ByteReader((name + "-" + twin).getBytes(UTF_8));
  }

  @Override
  public void close() {
    if (rows != null) {
      rows.close();
    }
  }
}
