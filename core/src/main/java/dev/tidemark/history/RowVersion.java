package dev.tidemark.history;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.commit.HistoryWrites;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.merge.StoredRow;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;

/**
 * One row of a history.
 *
 * @param key the key's cells
 * @param order empty while it has no place yet
 */
public record RowVersion(
    Role role, ByteBuffer key, String op, long validFrom, String order, StoredRow row) {
  static final String CREATE = "c";
  static final String READ = "r";
  static final String UPDATE = "u";
  static final String DELETE = "d";

  /** Where it comes from. */
  public enum Role {
    STORED,
    /** It was the key's newest when it came, but may be a repeat all the same. */
    APPLIED,
    LATE,
    /** A late row of a file, which may lack columns. */
    LATE_PLAIN,
    /** A delete that belongs before the insert which has taken its key. */
    DISPLACED
  }

  static RowVersion deleting(
      Role role, ByteReader key, List<NestedField> keyColumns, Version version) {
    return new RowVersion(
        role,
        ByteBuffer.wrap(key.remaining()),
        DELETE,
        version.micros(),
        "",
        new StoredRow(version, Cells.split(Cells.asRow(key, keyColumns)), Map.of()));
  }

  public boolean isLive() {
    return !op.equals(DELETE);
  }

  /** Whether it is an insert that has left values out, which its row had under another key. */
  boolean isMoved() {
    return op.equals(CREATE) && !row.origins().isEmpty() && !version().mayBePlain();
  }

  public Version version() {
    return row.version();
  }

  public ByteReader keyCells() {
    return new ByteReader(ByteBuffers.toByteArray(key));
  }

  /** Its name in a retraction. */
  String name() {
    return HistoryWrites.nameOf(keyCells(), order);
  }

  /**
   * The hash of a change depends on the table's columns, which {@code alter} may have changed
   * between the two.
   */
  boolean isSameChange(RowVersion other) {
    return isLive() == other.isLive()
        && (Ordering.isSameChange(version(), other.version())
            || (Ordering.isSameChange(
                    version()
                        .with(version().log(), version().position3(), other.version().content()),
                    other.version())
                && row.hasValuesOf(other.row)));
  }

  RowVersion at(String otherOrder) {
    return new RowVersion(role, key, op, validFrom, otherOrder, row);
  }

  /** With other values, and so not stored yet. */
  RowVersion with(String otherOp, StoredRow other) {
    return new RowVersion(
        role == Role.STORED ? Role.LATE : role,
        key,
        otherOp,
        validFrom,
        role == Role.STORED ? "" : order,
        other);
  }

  byte[] toBytes() {
    ByteWriter out = new ByteWriter();
    out.writeText(role.name());
    out.writeBlock(keyCells());
    out.writeText(op);
    out.writeSigned(validFrom);
    out.writeText(order);
    out.writeBlock(row.stamp());
    out.writeBlock(Cells.join(row.cells()));
    return out.toBytes();
  }

  static RowVersion read(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    return new RowVersion(
        Role.valueOf(in.readText()),
        ByteBuffer.wrap(in.readBlock().remaining()),
        in.readText(),
        in.readSigned(),
        in.readText(),
        StoredRow.of(in.readBlock(), in.readBlock()));
  }
}
