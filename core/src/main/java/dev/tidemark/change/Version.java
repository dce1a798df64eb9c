package dev.tidemark.change;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.TidemarkException;

/**
 * Where a change stands in time. A clock of zero is one that the event lacks.
 *
 * @param position1 with the next two, the place in the database's log, as {@code log} lays it out
 * @param row MySQL's place within one log event, from 1
 * @param stream a hash of the topic partition, or of the file and the time it was first applied;
 *     zero for a database's own log
 * @param content a hash of the change, which tells an identical copy from a tie
 * @param sourceTable a hash of the name of the table that was changed, or zero if it is not known
 */
public record Version(
    int origin,
    long position1,
    long position2,
    long position3,
    long sourceMicros,
    long emissionNanos,
    int row,
    int stream,
    long offset,
    long arrivalMicros,
    int content,
    int log,
    int sourceTable) {
  public static final int STREAMED = 0;
  public static final int SNAPSHOT = 1;
  public static final int INCREMENTAL_SNAPSHOT = 2;

  /** The three parts of the position are compared in turn, unsigned. */
  public static final int PLAIN_LOG = 0;

  /** File and offset, and then {@link #binlogServer}. */
  public static final int BINLOG = 1;

  /** 80 bits of commit, 80 of change and a serial number. Only the first orders changes. */
  public static final int SQL_SERVER_LOG = 2;

  /**
   * {@link #SHARED} by two rows, as stored formats before 5 have it. The third part hashes both the
   * transaction and the other row.
   */
  public static final int DISPLACING = 3;

  /**
   * The row that was left of those which shared a key, with the clocks of the last delete. If it
   * had been displaced, the third part is its former source time.
   */
  public static final int OUTLIVED = 4;

  /**
   * A plain row's version column. The first part is its value, and the third is 1 if the file held
   * the row's whole group.
   */
  public static final int COLUMN = 5;

  /** One of several rows that have a key within a transaction. The third part sums them up. */
  public static final int SHARED = 6;

  /** The version of a row that another engine wrote, which any change beats. */
  public static final Version UNKNOWN = new Version(3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

  static final int GTID_BITS = 44;

  /** In place of the content, in the delete that {@code erase} leaves. */
  private static final int ERASED = 0xE7A5ED00;

  /** The same, for what {@code undo} writes. */
  private static final int UNDONE = 0xE7A5ED01;

  private static final int FORMAT = 1;
  private static final int FORMAT_WITH_SOURCE = 2;

  /** In a plain log, and of no known table. */
  public Version(
      int origin,
      long position1,
      long position2,
      long position3,
      long sourceMicros,
      long emissionNanos,
      int row,
      int stream,
      long offset,
      long arrivalMicros,
      int content) {
    this(
        origin,
        position1,
        position2,
        position3,
        sourceMicros,
        emissionNanos,
        row,
        stream,
        offset,
        arrivalMicros,
        content,
        PLAIN_LOG,
        0);
  }

  /**
   * The third part of a binlog position.
   *
   * @param names a hash of the log's name and of the GTID's server or domain
   * @param transaction the GTID's number, or zero
   */
  public static long binlogServer(long names, long transaction) {
    return names << GTID_BITS | (transaction & ((1L << GTID_BITS) - 1));
  }

  /** Whether the change was read from its database's log, with no topic or file in between. */
  public boolean isDirect() {
    return stream == 0 && hasPosition();
  }

  public boolean isUnknown() {
    return origin == UNKNOWN.origin;
  }

  /** Whether the row shares its key with others, or did until this change. */
  public boolean isShifted() {
    return log == SHARED || log == OUTLIVED || log == DISPLACING;
  }

  /** What remains of this version when its key is erased: the clocks, and nothing of the row. */
  public Version erased() {
    return isShifted() ? with(PLAIN_LOG, 0, ERASED) : with(log, position3, ERASED);
  }

  /**
   * The version of a row that {@code undo} puts in the place of this one. It beats every repeat of
   * this change, and no later change.
   *
   * @param former the key's version at the time that the undo goes back to
   */
  public Version undone(Version former, long nowMicros) {
    long emission = Math.max(nowMicros * 1000, emissionNanos + 1);
    if (former.log == COLUMN && !hasPosition()) {
      return new Version(
          STREAMED,
          former.position1,
          former.position2,
          former.position3,
          former.sourceMicros,
          emission,
          0,
          stream,
          offset,
          arrivalMicros,
          0,
          COLUMN,
          sourceTable);
    }
    Version plain =
        log == COLUMN || isUnknown()
            ? new Version(STREAMED, 0, 0, 0, nowMicros, 0, 0, stream, offset, arrivalMicros, 0)
            : erased();
    return new Version(
        plain.origin,
        plain.position1,
        plain.position2,
        plain.position3,
        plain.sourceMicros,
        emission,
        plain.row,
        stream,
        offset,
        arrivalMicros,
        UNDONE,
        plain.log,
        sourceTable);
  }

  /** Whether a command has given it the clocks of a change that must not come back. */
  boolean outranksItsChange() {
    return content == ERASED || content == UNDONE;
  }

  public boolean isUndone() {
    return content == UNDONE;
  }

  public boolean isErased() {
    return content == ERASED;
  }

  /** The source's time, or else the nearest to it that is known. */
  public long micros() {
    return content == Change.TOMBSTONE
        ? arrivalMicros
        : sourceMicros != 0
            ? sourceMicros
            : emissionNanos != 0 ? emissionNanos / 1000 : arrivalMicros;
  }

  /** Whether it may be of a row that someone has sent on purpose, and not the source. */
  public boolean mayBePlain() {
    return log == COLUMN || (origin == STREAMED && !hasPosition() && sourceTable == 0);
  }

  public boolean hasPosition() {
    return (position1 | position2 | (log == BINLOG ? 0 : position3)) != 0;
  }

  /** This version's clocks with the arrival of {@code later}: how a tombstone is dated. */
  public Version arrivingAs(Version later) {
    return new Version(
        isUnknown() ? STREAMED : origin,
        position1,
        position2,
        position3,
        sourceMicros,
        emissionNanos,
        row,
        later.stream,
        later.offset,
        later.arrivalMicros,
        later.content,
        log,
        sourceTable);
  }

  public Version ofTable(int otherSourceTable) {
    return with(log, position3, content, otherSourceTable);
  }

  public Version with(int otherLog, long otherPosition3, int otherContent) {
    return with(otherLog, otherPosition3, otherContent, sourceTable);
  }

  private Version with(int otherLog, long otherPosition3, int otherContent, int otherSourceTable) {
    return new Version(
        origin,
        position1,
        position2,
        otherPosition3,
        sourceMicros,
        emissionNanos,
        row,
        stream,
        offset,
        arrivalMicros,
        otherContent,
        otherLog,
        otherSourceTable);
  }

  /** Writes the stored form. Clocks that usually lie close together are written as differences. */
  public void write(ByteWriter out) {
    boolean withSource = log != PLAIN_LOG || sourceTable != 0;
    out.writeByte(withSource ? FORMAT_WITH_SOURCE : FORMAT);
    if (withSource) {
      out.writeByte(log);
      out.writeSigned(sourceTable);
    }
    out.writeByte(origin);
    out.writeUnsigned(position1);
    out.writeSigned(position2 - position1);
    out.writeUnsigned(position3);
    out.writeSigned(sourceMicros);
    out.writeSigned(emissionNanos - sourceMicros * 1000);
    out.writeSigned(row);
    out.writeSigned(offset);
    out.writeSigned(arrivalMicros - sourceMicros);
    out.writeFixed((long) content << 32 | Integer.toUnsignedLong(stream));
  }

  /**
   * Writes what the delete and the insert of one change of key share. PostgreSQL's first part is
   * the previous commit, which a connector forgets when it starts.
   */
  public void writePlace(ByteWriter out) {
    out.writeSigned(sourceTable);
    out.writeSigned(sourceMicros);
    out.writeSigned(log == PLAIN_LOG ? 0 : position1);
    out.writeSigned(position2);
    out.writeSigned(row);
  }

  /** The stored form, which JSON holds in base64. */
  @JsonValue
  public byte[] toBytes() {
    ByteWriter out = new ByteWriter();
    write(out);
    return out.toBytes();
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static Version of(byte[] stored) {
    return read(new ByteReader(stored));
  }

  public static Version read(ByteReader in) {
    int format = in.readByte();
    if (format != FORMAT && format != FORMAT_WITH_SOURCE) {
      throw TidemarkException.failed(
          "The table holds row versions that this Tidemark cannot read. Upgrade it.");
    }
    int log = format == FORMAT ? PLAIN_LOG : in.readByte();
    int sourceTable = format == FORMAT ? 0 : (int) in.readSigned();
    int origin = in.readByte();
    long position1 = in.readUnsigned();
    long position2 = in.readSigned() + position1;
    long position3 = in.readUnsigned();
    long source = in.readSigned();
    long emission = in.readSigned() + source * 1000;
    int row = (int) in.readSigned();
    long offset = in.readSigned();
    long arrival = in.readSigned() + source;
    long hashes = in.readFixed();
    return new Version(
        origin,
        position1,
        position2,
        position3,
        source,
        emission,
        row,
        (int) hashes,
        offset,
        arrival,
        (int) (hashes >>> 32),
        log,
        sourceTable);
  }
}
