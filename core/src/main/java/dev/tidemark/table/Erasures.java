package dev.tidemark.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.Cells;
import dev.tidemark.change.JsonSpelling;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * What a table knows of its erased rows, so that they stay out. A row is known by a digest of the
 * columns that identified it, in the types that they had then. That can be worked out from any
 * event, whatever {@code alter} has since done to the table's key and columns.
 */
public final class Erasures {
  /** In place of a check, for a row that the source is known to have deleted. */
  public static final int GONE = -1;

  /** In place of a check, for a mark that counts only if a row lacks its compared column. */
  public static final int LACKING = -2;

  /** Enough to tell a changed row, and too little to tell anything about the erased one. */
  private static final int CHECK_MASK = 0xffff;

  /**
   * One erased row. If it has several marks of one version, a check of any can show it changed.
   *
   * @param identity the columns that {@code digest} is made of
   * @param version no change up to this one may come back; null if the mark is only for rejects
   * @param compared the columns that {@code check} is made of; empty if the row is not known
   */
  public record Mark(
      List<NestedField> identity,
      long digest,
      @Nullable Version version,
      List<NestedField> compared,
      int check) {
    /** Of a row whose other values are not known. */
    public static Mark of(List<NestedField> identity, long digest, @Nullable Version version) {
      return new Mark(identity, digest, version, List.of(), 0);
    }

    /** Of a row without a key, as it looks once the source has dropped or renamed this column. */
    public static Mark without(
        List<NestedField> identity, Record row, NestedField lost, Version version) {
      long digest =
          digestOf(identity, each -> each.equals(lost) ? null : row.getField(each.name()));
      return new Mark(identity, digest, version, List.of(lost), LACKING);
    }

    /** Of a key that no row has any more, so that a later row with it is another. */
    public static Mark ofGone(List<NestedField> identity, long digest, Version version) {
      return new Mark(identity, digest, version, List.of(), GONE);
    }
  }

  /** The marks that share an identity, by their digests. */
  public record Group(List<NestedField> identity, Map<Long, List<Mark>> marks) {}

  private final Map<List<NestedField>, Group> groups = new LinkedHashMap<>();

  public void add(Mark mark) {
    groups
        .computeIfAbsent(mark.identity, identity -> new Group(identity, new HashMap<>()))
        .marks
        .computeIfAbsent(mark.digest, digest -> new ArrayList<>(1))
        .add(mark);
  }

  public Collection<Group> groups() {
    return groups.values();
  }

  public boolean isEmpty() {
    return groups.isEmpty();
  }

  public List<Mark> marks() {
    return groups.values().stream()
        .flatMap(group -> group.marks.values().stream())
        .flatMap(List::stream)
        .toList();
  }

  /** Whether an erased row had these values. */
  public boolean hasRow(Function<NestedField, @Nullable Object> valueOf) {
    return groups.values().stream()
        .flatMap(
            group ->
                group.marks.getOrDefault(digestOf(group.identity, valueOf), List.of()).stream())
        .anyMatch(mark -> mark.version != null);
  }

  /** A cell as it goes into a digest. A text or a whole number is spelled as in an event. */
  public static byte[] plain(NestedField column, ByteReader cell) {
    ByteReader in = cell.copy();
    return switch (in.readByte()) {
      case Cells.BLOCK -> plain(column, in.readBlock().remaining());
      case Cells.WHOLE -> Long.toString(in.readSigned()).getBytes(UTF_8);
      default -> cell.remaining();
    };
  }

  /** A key's columns are required, and there each spelling is another row's. */
  public static byte[] plain(NestedField column, byte[] text) {
    return column.isRequired() ? text : JsonSpelling.comparable(text);
  }

  public static long digest(List<byte[]> values) {
    ByteWriter all = new ByteWriter();
    values.forEach(all::writeBlock);
    return ByteBuffer.wrap(DigestUtils.sha256(all.toBytes())).getLong();
  }

  /** The record has the columns under their names. */
  public static long digest(List<NestedField> columns, Record row) {
    return digestOf(columns, column -> row.getField(column.name()));
  }

  public static long digestOf(
      List<NestedField> columns, Function<NestedField, @Nullable Object> valueOf) {
    ByteWriter cell = new ByteWriter();
    List<byte[]> values = new ArrayList<>();
    for (NestedField column : columns) {
      RecordCells.write(cell.clear(), column.type(), valueOf.apply(column));
      values.add(plain(column, cell.view()));
    }
    return digest(values);
  }

  public static int check(long digest) {
    return (int) digest & CHECK_MASK;
  }
}
