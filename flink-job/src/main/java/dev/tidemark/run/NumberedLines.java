package dev.tidemark.run;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.Remedies;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.correct.FileInput;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.query.UserColumns;
import dev.tidemark.table.Companions;
import dev.tidemark.table.DraftSchema;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.LiveRows;
import io.debezium.data.Envelope.Operation;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Checks that {@code --number-lines} can be meant. It numbers a file's rows from 1 within each
 * group, such as an invoice, which names the table's rows rightly only if the file holds the whole
 * group.
 */
public final class NumberedLines {
  private static final byte[] NULL = {Cells.NULL};

  /** Each line's cells, by its number. A delete has none. */
  private static final class Group {
    final Map<Long, Optional<byte[]>> lines = new HashMap<>();
    boolean inserts;
    long firstLineInFile;

    /** Whether it has this line, with the same values in those of its columns that count. */
    boolean has(Map.Entry<Long, Optional<byte[]>> line, IntPredicate counts) {
      Optional<byte[]> own = lines.getOrDefault(line.getKey(), Optional.empty());
      if (own.isEmpty() || line.getValue().isEmpty()) {
        return false;
      }
      Map<Integer, byte[]> cells = cellsOf(own.orElseThrow());
      return cellsOf(line.getValue().orElseThrow()).entrySet().stream()
          .filter(cell -> counts.test(cell.getKey()))
          .allMatch(
              cell -> Arrays.equals(cell.getValue(), cells.getOrDefault(cell.getKey(), NULL)));
    }

    void apply(long number, Optional<byte[]> line) {
      byte[] own = lines.getOrDefault(number, Optional.empty()).orElse(new byte[0]);
      lines.remove(number);
      if (line.isPresent()) {
        Map<Integer, byte[]> cells = cellsOf(own);
        cells.putAll(cellsOf(line.get()));
        lines.put(number, Optional.of(Cells.join(cells)));
      }
    }

    private static Map<Integer, byte[]> cellsOf(byte[] row) {
      Map<Integer, byte[]> cells = Cells.split(new ByteReader(row));
      cells.values().removeIf(cell -> cell[0] == Cells.UNCHANGED);
      return cells;
    }
  }

  private final TableSpec spec;
  private final @Nullable Table table;
  private final String column;
  private final DraftSchema schema;

  /** What the table holds once the files so far are applied, for the groups that they name. */
  private final Map<ByteBuffer, Group> held = new HashMap<>();

  private NumberedLines(TableSpec spec, @Nullable Table table, String column) {
    this.spec = spec;
    this.table = table;
    this.column = column;
    this.schema = new DraftSchema(table);
  }

  /** Refuses the first of these files, taken in order, that would change the wrong rows. */
  public static void check(
      TableSpec spec, @Nullable Table table, @Nullable String column, List<ChangeFile> files) {
    boolean ready = table != null && TableChecks.isReady(table.schema());
    if (column != null && (ready || files.size() > 1)) {
      NumberedLines check = new NumberedLines(spec, ready ? table : null, column);
      files.stream()
          .filter(file -> file.plainRows() && !file.rules().deletesAbsent())
          .forEach(check::check);
    }
  }

  private void check(ChangeFile file) {
    int lastColumnId = schema.lastColumnId();
    Map<ByteBuffer, Group> groups = read(file);
    load(groups.keySet());
    // A line that is sent again may well have a new version, or a new column.
    int version = versionColumnId(file);
    IntPredicate known = id -> id <= lastColumnId && id != version;
    groups.forEach(
        (key, sent) -> {
          Group stored = requireNonNull(held.get(key));
          long last = stored.lines.keySet().stream().max(Long::compare).orElse(0L);
          boolean changes =
              sent.lines.entrySet().stream()
                  .anyMatch(line -> line.getKey() <= last && !stored.has(line, id -> true));
          // Without one line that the table has, the file may just as well hold further lines.
          boolean restates =
              sent.lines.entrySet().stream()
                  .anyMatch(line -> line.getValue().isEmpty() || stored.has(line, known));
          if (changes && (sent.inserts || sent.lines.size() < last || !restates)) {
            throw TidemarkException.refused(
                ("Cannot use %s: the rows from line %s belong with rows that %s has numbered up"
                        + " to %s, and --number-lines would start at 1 again and so may change the"
                        + " wrong ones. Add the column %s to the file and leave that option out;"
                        + " 'tidemark show --table %s' prints the numbers. Or, if the file holds"
                        + " all of those rows in their order, give %s.")
                    .formatted(
                        file.name(),
                        sent.firstLineInFile,
                        spec.name(),
                        last,
                        column,
                        spec.name(),
                        Remedies.quote(List.of("--replace-by", restOfKey(file)))));
          }
          sent.lines.forEach(stored::apply);
        });
  }

  private String restOfKey(ChangeFile file) {
    return file.key().stream()
        .filter(name -> !name.equalsIgnoreCase(column))
        .collect(Collectors.joining(","));
  }

  private int versionColumnId(ChangeFile file) {
    Schema now = schema.schema();
    String name = file.rules().versionColumn();
    NestedField field =
        now == null || name == null
            ? null
            : now.asStruct().field(schema.mirror().columnOf(name, file.columns()));
    return field == null ? -1 : field.fieldId();
  }

  private Map<ByteBuffer, Group> read(ChangeFile file) {
    Map<ByteBuffer, Group> groups = new LinkedHashMap<>();
    var listener =
        new EventDecoder.Listener() {
          @Nullable Group group;
          long line;

          @Override
          public void accept(Change change) {
            if (change.kind() == Change.UPSERT || change.kind() == Change.DELETE) {
              long[] number = {0};
              group = groups.computeIfAbsent(groupOf(change.key(), number), key -> new Group());
              group.firstLineInFile = group.lines.isEmpty() ? line : group.firstLineInFile;
              group.lines.put(
                  number[0],
                  change.kind() == Change.DELETE
                      ? Optional.empty()
                      : Optional.of(change.row().remaining()));
            }
          }

          @Override
          public void read(Operation operation) {
            requireNonNull(group).inserts |= operation == Operation.CREATE;
          }
        };
    EventDecoder decoder =
        new EventDecoder(
            spec.withKey(file.key()), schema, OnBadRecord.ALWAYS_REJECT, listener, new Counts());
    new FileInput(file, Instant.EPOCH)
        .forEach(
            record -> {
              listener.line = record.line();
              decoder.decode(record);
              return true;
            });
    return groups;
  }

  private void load(Set<ByteBuffer> groups) {
    Set<ByteBuffer> fresh = new HashSet<>(groups);
    fresh.removeAll(held.keySet());
    fresh.forEach(key -> held.put(key, new Group()));
    if (table == null || fresh.isEmpty()) {
      return;
    }
    List<NestedField> columns = new ArrayList<>(Companions.keyOf(table.schema()));
    List<NestedField> keys = List.copyOf(columns);
    UserColumns.ofSource(table.schema()).stream()
        .filter(each -> !keys.contains(each))
        .forEach(columns::add);
    ByteWriter cells = new ByteWriter();
    ByteWriter key = new ByteWriter();
    long[] number = {0};
    LiveRows.forEach(
        table,
        table.currentSnapshot(),
        new Schema(columns),
        (file, position, row) -> {
          ByteBuffer group = groupOf(RecordCells.key(key, keys, row), number);
          if (fresh.contains(group)) {
            RecordCells.writeRow(cells.clear(), columns, row);
            requireNonNull(held.get(group)).lines.put(number[0], Optional.of(cells.toBytes()));
          }
        });
  }

  /** The key without the numbered column, whose value goes to {@code number}. */
  private ByteBuffer groupOf(ByteReader cells, long[] number) {
    ByteWriter group = new ByteWriter(32);
    ByteReader in = cells.copy();
    for (NestedField key : Companions.keyOf(requireNonNull(schema.schema()))) {
      ByteReader cell = in.copy();
      Cells.skip(in);
      if (!key.name().equalsIgnoreCase(column)) {
        group.writeRaw(cell.array(), cell.position(), in.position());
      } else if (cell.readByte() == Cells.WHOLE) {
        number[0] = cell.readSigned();
      } else {
        throw TidemarkException.refused(
            ("--number-lines needs a column of whole numbers, and %s is %s. Add the column to the"
                    + " file, and leave that option out.")
                .formatted(column, key.type()));
      }
    }
    return ByteBuffer.wrap(group.toBytes());
  }
}
