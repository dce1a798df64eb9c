package dev.tidemark.debezium;

import org.jspecify.annotations.Nullable;

/**
 * A record as it was read. Two are never compared.
 *
 * @param offset in a file, the record's number
 * @param line what a reject names: the offset, or the line of a file
 * @param problem why the file reader could not make an event of it
 */
@SuppressWarnings("ArrayRecordComponent")
public record RawRecord(
    Origin origin,
    long offset,
    long line,
    long arrivalMicros,
    byte @Nullable [] key,
    byte @Nullable [] value,
    @Nullable String problem) {
  /** Where the record is, for messages. */
  public String place() {
    return origin.isFile()
        ? origin.name() + " line " + line
        : origin.name() + " partition " + origin.partition() + " offset " + offset;
  }
}
