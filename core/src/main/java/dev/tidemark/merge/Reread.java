package dev.tidemark.merge;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.JsonSpelling;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.table.Companions;
import java.io.Closeable;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * A new snapshot of a database's table, for an append-only table that has rows already. Those all
 * stay, whether or not the source still has them, and only what is new is added.
 *
 * <p>The rows have no key, so they are counted by their values. A row that was read and is stored
 * as it is changes nothing. One that differs from a stored row only in columns that the source has
 * added or dropped since, or that {@code alter} has filled or retyped, takes that row's place.
 */
public final class Reread implements Closeable {

  private final KeepNewest versions;
  private final KeyIndex index;
  private final Path scratch;
  private final int idField;
  private final long snapshotMicros;

  /** The highest field id of the columns that the table was created with. */
  private final int firstFields;

  private final Function<ByteReader, @Nullable StoredRow> rows;

  /** The stored rows that the snapshot has not yet read. */
  private final Tally unread;

  /** The columns in which the snapshot has had a value. */
  private final Set<Integer> sourceFields = new HashSet<>();

  private final Set<Integer> altered;
  private boolean added;

  /** How many rows have the same values. It can outgrow the heap. */
  private record Tally(KeyIndex counts) implements Closeable {
    void add(byte[] digest) {
      KeyState state = counts.find(new ByteReader(digest));
      state.setReference(state.reference() + 1);
    }

    boolean take(byte[] digest) {
      KeyState state = counts.get(new ByteReader(digest));
      if (state == null || state.reference() == 0) {
        return false;
      }
      state.setReference(state.reference() - 1);
      return true;
    }

    @Override
    public void close() {
      counts.close();
    }
  }

  /** {@code first} is the version of the snapshot's first row. */
  public Reread(KeepNewest versions, KeyIndex index, Path scratch, Table table, Version first) {
    this.versions = versions;
    this.index = index;
    this.scratch = scratch;
    this.snapshotMicros = first.sourceMicros();
    this.idField = table.schema().findField(Companions.ID_COLUMN).fieldId();
    this.firstFields =
        table.schemas().values().stream().mapToInt(Schema::highestFieldId).min().orElseThrow();
    this.altered = AlteredAppends.columnsOf(table);
    this.rows = index.size() == 0 ? key -> null : versions.awaitRows();
    this.unread = new Tally(new KeyIndex(scratch, 0));
    forEachRow(key -> unread.add(digest(cells(key), Integer.MAX_VALUE)));
  }

  /** Whether a row with this version was read by this snapshot. */
  public boolean hasRead(Version version) {
    return version.origin() == Version.SNAPSHOT && version.sourceMicros() == snapshotMicros;
  }

  /** Whether the table has this row of the snapshot already. If not, the caller adds it. */
  public boolean holds(ByteReader row) {
    if (unread.counts().size() == 0) {
      return false;
    }
    Map<Integer, byte[]> cells = Cells.split(row);
    sourceFields.addAll(cells.keySet());
    boolean held = unread.take(digest(cells, Integer.MAX_VALUE));
    added |= !held;
    return held;
  }

  /** Removes the stored rows whose place a row of the snapshot has taken. */
  public void end(Version end) {
    if (!added) {
      return;
    }
    try (KeyIndex left = new KeyIndex(scratch, 0);
        Tally wanted = new Tally(new KeyIndex(scratch, 0));
        Tally replaced = new Tally(new KeyIndex(scratch, 0))) {
      NavigableSet<Integer> widths = new TreeSet<>();
      forEachRow(
          key -> {
            if (!isNew(key) && unread.take(digest(cells(key), Integer.MAX_VALUE))) {
              left.find(key);
              widths.add(width(cells(key)));
              wanted.add(sharedPart(cells(key)));
            }
          });
      forEachRow(
          key -> {
            if (isNew(key)) {
              Map<Integer, byte[]> cells = cells(key);
              cells.keySet().removeAll(altered);
              for (int width : widths.descendingSet()) {
                byte[] part = digest(cells, width);
                if (wanted.take(part)) {
                  replaced.add(part);
                  break;
                }
              }
            }
          });
      left.forEach(
          state -> {
            ByteReader key = new ByteReader(state.key());
            if (replaced.take(sharedPart(cells(key)))) {
              versions.apply(
                  new Change(Change.DELETE, 0, key, end, Change.NOTHING, Change.NOTHING));
            }
          });
    }
  }

  private void forEachRow(Consumer<ByteReader> action) {
    index.forEach(
        state -> {
          if (state.is(KeyState.LIVE)) {
            action.accept(new ByteReader(state.key()));
          }
        });
  }

  private boolean isNew(ByteReader key) {
    return hasRead(Objects.requireNonNull(index.get(key)).version());
  }

  private NavigableMap<Integer, byte[]> cells(ByteReader key) {
    NavigableMap<Integer, byte[]> cells =
        new TreeMap<>(Objects.requireNonNull(rows.apply(key)).cells());
    cells.remove(idField);
    cells.values().removeIf(cell -> cell[0] == Cells.NULL);
    return cells;
  }

  /** Field ids only grow, so a row had every column up to this one when it was stored. */
  private int width(NavigableMap<Integer, byte[]> stored) {
    return stored.isEmpty() ? firstFields : Math.max(firstFields, stored.lastKey());
  }

  /** Of a stored row, the columns that it had and that the source still has. */
  private byte[] sharedPart(NavigableMap<Integer, byte[]> stored) {
    int width = width(stored);
    stored.keySet().retainAll(sourceFields);
    stored.keySet().removeAll(altered);
    return digest(stored, width);
  }

  private static byte[] digest(Map<Integer, byte[]> cells, int width) {
    ByteWriter out = new ByteWriter();
    out.writeUnsigned(width);
    Map<Integer, byte[]> compared = new TreeMap<>(cells).headMap(width, true);
    compared.replaceAll((id, cell) -> comparable(cell));
    byte[] values = Cells.withoutNulls(compared);
    out.writeRaw(values, 0, values.length);
    return DigestUtils.sha256(out.toBytes());
  }

  private static byte[] comparable(byte[] cell) {
    ByteReader in = new ByteReader(cell);
    if (in.readByte() != Cells.BLOCK) {
      return cell;
    }
    ByteWriter out = new ByteWriter();
    Cells.writeBlock(out, JsonSpelling.comparable(in.readBlock().remaining()));
    return out.toBytes();
  }

  @Override
  public void close() {
    unread.close();
    versions.dropRows();
  }
}
