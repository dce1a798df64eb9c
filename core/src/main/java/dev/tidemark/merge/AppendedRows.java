package dev.tidemark.merge;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Gives each row of an append-only table a key, so that it is stored once however often it comes.
 * The decoder names a row by its place in the log and its content. Equal rows can share even that,
 * and are then told from a redelivery by when and where they were sent. One task has all the rows.
 */
public final class AppendedRows implements AutoCloseable {
  /**
   * A connector takes longer than this to start again, and less to send the rows of one log record.
   */
  private static final long SAME_DELIVERY_NANOS = 1_000_000_000L;

  private static final long NANOS_PER_MILLI = 1_000_000;

  private final KeyIndex index;
  private final AlteredAppends altered;
  private final int idField;
  private final BiConsumer<ByteReader, Anomaly> rejects;

  /** By partition and offset, the last two rows. */
  private final Map<Integer, NavigableMap<Long, Version>> newest = new HashMap<>();

  private @Nullable Version snapshot;
  private @Nullable Version firstInsert;

  /** {@code table} gives the table as it is at the time, or null while there is none. */
  public AppendedRows(
      KeyIndex index,
      int idField,
      Supplier<@Nullable Table> table,
      BiConsumer<ByteReader, Anomaly> rejects) {
    this.index = index;
    this.altered = new AlteredAppends(table, index);
    this.idField = idField;
    this.rejects = rejects;
    index.forEach(state -> note(state.version()));
  }

  /** The change that stores the row; null if the table has it already, or if it became a reject. */
  public @Nullable Change resolve(Change append) {
    Version version = append.version();
    String id = new String(append.key().remaining(), UTF_8);
    ByteWriter key = new ByteWriter();
    boolean unsure = false;
    boolean mayRepeat = !version.isDirect();
    List<Version> twins = new ArrayList<>(mayRepeat ? altered.twinsOf(append) : List.of());
    for (int number = 0; ; number++) {
      Cells.writeBlock(key.clear(), (number == 0 ? id : id + "-" + number).getBytes(UTF_8));
      KeyState state = index.get(key.view());
      if (state == null || !state.is(KeyState.KNOWN)) {
        break;
      }
      if (mayRepeat) {
        twins.add(state.version());
      }
    }
    for (Version stored : twins) {
      boolean sameStream = stored.stream() == version.stream();
      if (sameStream && stored.offset() == version.offset()) {
        return null;
      }
      boolean adjacent =
          sameStream
              && Math.abs(version.offset() - stored.offset()) <= append.transaction()
              && continuesLogRecord(version, 1);
      long apart = Math.abs(version.emissionNanos() - stored.emissionNanos());
      if (version.origin() != Version.STREAMED) {
        if (!adjacent || version.emissionNanos() % NANOS_PER_MILLI != 0) {
          return null;
        }
      } else if (apart == 0
          && adjacent
          && version.row() == 0
          && version.emissionNanos() % NANOS_PER_MILLI == 0) {
        unsure = true;
      } else if (apart == 0
          || version.row() != 0
          || (!adjacent && (sameStream || apart >= SAME_DELIVERY_NANOS))) {
        return null;
      } else {
        unsure = apart >= SAME_DELIVERY_NANOS;
        // A connector that starts again usually sends its last row again.
        if (unsure && !continuesLogRecord(version, 2)) {
          return null;
        }
      }
    }
    if (unsure || (mayRepeat && overlapsSnapshot(version))) {
      rejects.accept(append.reject(), unsure ? Anomaly.TWIN_OR_REPEAT : Anomaly.SECOND_SNAPSHOT);
      return null;
    }
    note(version);
    ByteWriter row = new ByteWriter();
    row.writeUnsigned(idField);
    row.writeRaw(key.array(), 0, key.size());
    row.writeRaw(append.row().array(), append.row().position(), append.row().end());
    return new Change(Change.UPSERT, 0, key.view(), version, row.view(), Change.NOTHING);
  }

  @Override
  public void close() {
    altered.close();
  }

  /** Whether so many rows just before this one in its partition have its place in the log. */
  private boolean continuesLogRecord(Version version, int rows) {
    NavigableMap<Long, Version> last = newest.getOrDefault(version.stream(), new TreeMap<>());
    return last.descendingMap().values().stream()
            .limit(rows)
            .filter(
                row -> row.offset() < version.offset() && row.position2() == version.position2())
            .count()
        == rows;
  }

  private void note(Version version) {
    NavigableMap<Long, Version> last =
        newest.computeIfAbsent(version.stream(), stream -> new TreeMap<>());
    last.put(version.offset(), version);
    if (last.size() > 2) {
      last.pollFirstEntry();
    }
    if (version.origin() == Version.SNAPSHOT) {
      snapshot = version;
    } else if (version.origin() == Version.STREAMED
        && (firstInsert == null || version.sourceMicros() < firstInsert.sourceMicros())) {
      firstInsert = version;
    }
  }

  /** A snapshot has all the rows from before it, and nothing says which of them the table holds. */
  private boolean overlapsSnapshot(Version version) {
    if (version.origin() == Version.STREAMED) {
      return snapshot != null && isBefore(version, snapshot);
    }
    if (version.origin() == Version.INCREMENTAL_SNAPSHOT) {
      return true;
    }
    if (snapshot == null) {
      return firstInsert != null && isBefore(firstInsert, version);
    }
    return (version.hasPosition() && snapshot.hasPosition())
        ? !Ordering.isSamePlace(version, snapshot)
        : version.sourceMicros() != snapshot.sourceMicros();
  }

  private static boolean isBefore(Version insert, Version read) {
    int order =
        insert.position1() == read.position1()
            ? Long.compareUnsigned(insert.position2(), read.position2())
            : Long.compareUnsigned(insert.position1(), read.position1());
    return insert.sourceMicros() < read.sourceMicros() && insert.hasPosition() && order < 0;
  }
}
