package dev.tidemark.ordering;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.TidemarkException;

/**
 * Where a change stands in time. A clock of zero is one that the event lacks.
 *
 * @param position1 with the next two, the place in the database's log; compared in turn, unsigned
 * @param row MySQL's place within one log event, from 1
 * @param stream a hash of the topic partition, or of the file and the time it was first applied
 * @param content a hash of the change, which tells an identical copy from a tie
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
    int content) {
  public static final int STREAMED = 0;
  public static final int SNAPSHOT = 1;
  public static final int INCREMENTAL_SNAPSHOT = 2;

  /** The version of a row that another engine wrote, which any change beats. */
  public static final Version UNKNOWN = new Version(3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

  private static final int FORMAT = 1;

  public boolean isUnknown() {
    return origin == UNKNOWN.origin;
  }

  public boolean hasPosition() {
    return (position1 | position2 | position3) != 0;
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
        later.content);
  }

  /** Writes the stored form. Clocks that usually lie close together are written as differences. */
  public void write(ByteWriter out) {
    out.writeByte(FORMAT);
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

  public byte[] toBytes() {
    ByteWriter out = new ByteWriter();
    write(out);
    return out.toBytes();
  }

  public static Version read(ByteReader in) {
    if (in.readByte() != FORMAT) {
      throw TidemarkException.failed(
          "The table holds row versions that this Tidemark cannot read. Upgrade it.");
    }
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
        (int) (hashes >>> 32));
  }
}
