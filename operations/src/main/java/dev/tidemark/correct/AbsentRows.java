package dev.tidemark.correct;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.RejectCause;
import dev.tidemark.common.SpillSort;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.files.RowEvent;
import dev.tidemark.files.RowRules;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.StoredRow;
import dev.tidemark.table.Companions;
import dev.tidemark.table.DraftSchema;
import dev.tidemark.table.TableSpec;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.zip.GZIPOutputStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Makes deletes for the rows that a file lacks although it holds their whole group. Under {@code
 * --complete} all rows are one group.
 */
final class AbsentRows implements AutoCloseable {
  private static final long KEPT = 1;
  private static final long NEW = 2;

  private final FileInput input;
  private final RowRules rules;
  private final DraftSchema table;
  private final KeyIndex index;
  private final Function<ByteReader, @Nullable StoredRow> rows;
  private final KeyIndex sent = new KeyIndex();

  /** Each with the newest version that the file gives it. */
  private final KeyIndex groups = new KeyIndex();

  /** The same, of the deletes that name only a group. */
  private final KeyIndex removed = new KeyIndex();

  /**
   * A table whose key is the group's columns, so that its decoder spells their values as the real
   * one does.
   */
  private final DraftSchema byGroup;

  private final EventDecoder decoder;
  private long line;
  private boolean removes;
  private long spared;

  AbsentRows(
      TableSpec spec,
      FileInput input,
      DraftSchema table,
      KeyIndex index,
      Function<ByteReader, @Nullable StoredRow> rows) {
    this.input = input;
    this.rules = input.file().rules();
    this.table = table;
    this.index = index;
    this.rows = rows;
    this.byGroup = new DraftSchema(null, table.mirror().lastingRules());
    TableSpec keyed =
        new TableSpec(
            spec.name(),
            rules.complete() ? spec.key() : rules.replaceBy(),
            true,
            Map.of(),
            List.of(),
            spec.properties());
    this.decoder =
        new EventDecoder(
            keyed,
            byGroup,
            OnBadRecord.ALWAYS_REJECT,
            new EventDecoder.Listener() {
              @Override
              public void accept(Change change) {
                keepNewest(
                    groups.find(rules.complete() ? Change.NOTHING : change.key()),
                    change.version());
                if (removes) {
                  keepNewest(removed.find(change.key()), change.version());
                }
              }

              @Override
              public void rejected(RejectCause about, String reason) {
                throw Guards.refusal(
                    input.file(),
                    "line " + line + " names no group, or none that can be a key. " + reason);
              }
            },
            new Counts());
  }

  private static void keepNewest(KeyState group, Version version) {
    if (!group.is(KeyState.KNOWN) || Ordering.isNewer(version, group.version())) {
      group.store(version, true, false);
    }
  }

  /** How many absent rows stay, because they are newer than the file. */
  long spared() {
    return spared;
  }

  /** Takes a key that the file has. */
  void sent(ByteReader key, boolean hadRow) {
    if (rules.deletesAbsent() && sent.get(key) == null) {
      sent.find(key).setReference(hadRow ? KEPT : NEW);
    }
  }

  /** Takes the group of one of the file's records. */
  void name(RawRecord record) {
    if (record.event() instanceof RowEvent event
        && (!rules.replaceBy().isEmpty() || (rules.complete() && rules.versionColumn() != null))) {
      line = record.line();
      removes = event.key() == null;
      decoder.decode(record.with(event.withoutKey()));
    }
  }

  /**
   * Passes each delete to {@code apply}, and returns them all as {@link FileEdits} holds them.
   * {@code isBehind} spares a row.
   */
  byte[] delete(Consumer<RawRecord> apply, BiPredicate<ByteReader, Version> isBehind) {
    Schema schema = table.schema();
    long stamp = RecordCells.micros(input.firstApplied());
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (SpillSort keys = new SpillSort();
        KeyIndex later = new KeyIndex();
        DataOutputStream out =
            new DataOutputStream(new BufferedOutputStream(new GZIPOutputStream(packed)))) {
      index.forEach(state -> keys.add(state.key(), new byte[0]));
      List<NestedField> columns = schema == null ? List.of() : groupColumns(schema);
      if (schema != null && rules.versionColumn() != null) {
        keys.forEach(entry -> noteIfLater(new ByteReader(entry.key()), schema, columns, later));
      }
      AbsentDeletes deletes = new AbsentDeletes(input, key());
      BiConsumer<ByteReader, Version> send =
          (key, version) -> apply.accept(deletes.pack(key, version, out));
      for (SpillSort.Entry entry : keys) {
        ByteReader key = new ByteReader(entry.key());
        StoredRow row = rows.apply(key);
        if (row != null) {
          ByteReader group = groupOf(row.cells(), columns);
          KeyState whole = rules.versionColumn() == null ? null : removed.get(group);
          Version version =
              whole != null
                      && sent.get(key) != null
                      && whole.version().position1() > row.version().position1()
                  ? whole.version()
                  : deleteOf(key, group, later, stamp);
          if (version != null
              && (sent.get(key) != null || Ordering.isNewer(version, row.version()))
              && !isBehind.test(key, version)) {
            send.accept(key, version);
          } else if (version != null && sent.get(key) == null) {
            spared++;
          }
          Optional.ofNullable(groups.get(group)).ifPresent(named -> named.setReference(KEPT));
        }
      }
      if (!columns.isEmpty() && rules.versionColumn() != null) {
        // A group that has no row still has to keep out the lines of an older file, so some key of
        // it takes the version.
        groups.forEach(
            group -> {
              if (group.reference() != KEPT) {
                send.accept(anyKeyOf(new ByteReader(group.key()), columns), group.version());
              }
            });
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return packed.toByteArray();
  }

  /** The table's, which has none before its first row. */
  List<NestedField> key() {
    Schema schema = table.schema();
    return schema == null ? List.of() : Companions.keyOf(schema);
  }

  private ByteReader anyKeyOf(ByteReader group, List<NestedField> columns) {
    Map<Integer, byte[]> cells = Cells.split(Cells.asRow(group, columns));
    List<NestedField> key = key();
    for (NestedField column : key) {
      ByteWriter cell = new ByteWriter();
      switch (column.type().typeId()) {
        case STRING -> RecordCells.write(cell, column.type(), "0".repeat(64));
        case BOOLEAN -> RecordCells.write(cell, column.type(), false);
        case DECIMAL ->
            RecordCells.write(
                cell,
                column.type(),
                BigDecimal.valueOf(0, ((Types.DecimalType) column.type()).scale()));
        default -> RecordCells.write(cell, Types.LongType.get(), 1L);
      }
      cells.putIfAbsent(column.fieldId(), cell.toBytes());
    }
    return groupOf(cells, key);
  }

  private List<NestedField> groupColumns(Schema schema) {
    Schema keyed = byGroup.schema();
    return rules.complete() || keyed == null
        ? List.of()
        : Companions.keyNames(keyed).stream().map(schema::caseInsensitiveFindField).toList();
  }

  /** Notes a group that a file with a higher version has held whole. */
  private void noteIfLater(
      ByteReader key, Schema schema, List<NestedField> columns, KeyIndex later) {
    Version stored = index.find(key).version();
    if (stored.log() == Version.COLUMN && stored.position3() == 1) {
      StoredRow row = rows.apply(key);
      ByteReader group =
          groupOf(
              row != null ? row.cells() : Cells.split(Cells.asRow(key, Companions.keyOf(schema))),
              columns);
      KeyState named = groups.get(group);
      if (named != null && stored.position1() > named.version().position1()) {
        later.find(group).store(stored, true, false);
      }
    }
  }

  /** Null if the row stays. A line that only an overtaken file has goes as soon as it has come. */
  private @Nullable Version deleteOf(ByteReader key, ByteReader group, KeyIndex later, long stamp) {
    KeyState inFile = sent.get(key);
    KeyState named =
        inFile == null ? groups.get(group) : inFile.reference() == NEW ? later.get(group) : null;
    if (named != null && rules.versionColumn() != null) {
      return named.version();
    }
    return named != null || (inFile == null && rules.complete() && rules.versionColumn() == null)
        ? new Version(
            Version.STREAMED,
            0,
            0,
            0,
            stamp,
            stamp * 1000,
            Integer.MAX_VALUE,
            0,
            0,
            stamp,
            Change.DELETE)
        : null;
  }

  private static ByteReader groupOf(Map<Integer, byte[]> cells, List<NestedField> columns) {
    ByteWriter group = new ByteWriter();
    for (NestedField column : columns) {
      byte[] cell = cells.getOrDefault(column.fieldId(), new byte[] {Cells.NULL});
      group.writeRaw(cell, 0, cell.length);
    }
    return group.view();
  }

  @Override
  public void close() {
    sent.close();
    groups.close();
    removed.close();
  }
}
