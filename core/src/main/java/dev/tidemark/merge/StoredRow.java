package dev.tidemark.merge;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A row with its history, for the changes that do not carry all of it.
 *
 * @param origins for each value that the row's own change left out, the version that gave it. An
 *     older change that arrives late can then still supply a value that is newer than that.
 */
public record StoredRow(
    Version version, Map<Integer, byte[]> cells, Map<Integer, Version> origins) {
  private static final byte[] NULL = {Cells.NULL};

  /**
   * Reads a row as the table holds it.
   *
   * @param stamp the content of the version column
   */
  public static StoredRow of(ByteReader stamp, ByteReader row) {
    ByteReader in = stamp.copy();
    Version version = Version.read(in);
    Map<Integer, Version> origins = new TreeMap<>();
    while (in.hasMore()) {
      origins.put(in.readCount(), Version.read(in));
    }
    return new StoredRow(version, Cells.split(row), origins);
  }

  /** No row: the key is new, or was deleted at {@code version}. */
  public static StoredRow absent(Version version) {
    return new StoredRow(version, Map.of(), Map.of());
  }

  public byte[] stamp() {
    ByteWriter out = new ByteWriter();
    version.write(out);
    origins.forEach(
        (id, origin) -> {
          out.writeUnsigned(id);
          origin.write(out);
        });
    return out.toBytes();
  }

  public boolean hasValuesOf(StoredRow other) {
    return Arrays.equals(Cells.withoutNulls(cells), Cells.withoutNulls(other.cells));
  }

  /** The row after a newer change. */
  public StoredRow updatedBy(Change change) {
    Map<Integer, byte[]> merged = new TreeMap<>(change.has(Change.PARTIAL) ? cells : Map.of());
    Map<Integer, Version> inherited = new TreeMap<>();
    Cells.split(change.row())
        .forEach(
            (id, cell) -> {
              if (cell[0] != Cells.UNCHANGED) {
                merged.put(id, cell);
              } else if (carriesOverTo(change)) {
                merged.put(id, cells.getOrDefault(id, NULL));
                inherited.put(id, origins.getOrDefault(id, version));
              } else {
                merged.put(id, NULL);
              }
            });
    return new StoredRow(change.version(), merged, inherited);
  }

  /** Whether this row knows the values that a newer change left out. */
  public boolean completes(Change change) {
    return !cells.isEmpty() && carriesOverTo(change);
  }

  /** A repeated create still finds its own row. */
  private boolean carriesOverTo(Change change) {
    return !change.has(Change.CREATES)
        || version.content() == change.version().content()
        || (!cells.isEmpty() && Ordering.isSameLogEntry(change.version(), version));
  }

  /** The row after an older change, or null if that has nothing to add. */
  public @Nullable StoredRow filledBy(Change change) {
    Map<Integer, byte[]> merged = new TreeMap<>(cells);
    Map<Integer, Version> inherited = new TreeMap<>(origins);
    Map<Integer, byte[]> sent = Cells.split(change.row());
    origins.forEach(
        (id, origin) -> {
          byte[] cell = sent.getOrDefault(id, NULL);
          boolean unchanged = cell[0] == Cells.UNCHANGED;
          boolean absent = change.has(Change.PARTIAL) && !sent.containsKey(id);
          // The origin's hash is of the columns of its day, which alter may have changed since.
          boolean repeat =
              Arrays.equals(cell, cells.get(id))
                  && change.version().emissionNanos() == origin.emissionNanos()
                  && Ordering.isSamePlace(change.version(), origin);
          if (!absent
              && !repeat
              && (!unchanged
                  || (change.has(Change.CREATES)
                      && !Ordering.isSameChange(change.version(), origin)
                      && !Ordering.isSameLogEntry(change.version(), origin)))
              && Ordering.isNewer(change.version(), origin)) {
            merged.put(id, unchanged ? NULL : cell);
            inherited.put(id, change.version());
          }
        });
    return inherited.equals(origins) ? null : new StoredRow(version, merged, inherited);
  }
}
