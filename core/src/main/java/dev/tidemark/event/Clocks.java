package dev.tidemark.event;

import dev.tidemark.change.Version;

/**
 * Where an event stands in its source. {@link Version} says what each part is; one that the event
 * lacks is zero.
 *
 * @param transaction a hash of the transaction's id, or zero
 */
public record Clocks(
    int log,
    long position1,
    long position2,
    long position3,
    int row,
    long sourceMicros,
    long emissionNanos,
    int sourceTable,
    int transaction,
    Mark mark) {

  /** What the event says of the source's snapshot. */
  public enum Mark {
    STREAMED,
    /** The first read of a table. */
    FIRST,
    WITHIN,
    LAST,
    INCREMENTAL
  }

  public boolean saysSnapshot() {
    return mark != Mark.STREAMED;
  }

  /** The version of a change with these clocks. {@code read} is whether a snapshot has read it. */
  public Version version(boolean read, int stream, long offset, long arrivalMicros, int content) {
    return new Version(
        !read
            ? Version.STREAMED
            : mark == Mark.INCREMENTAL ? Version.INCREMENTAL_SNAPSHOT : Version.SNAPSHOT,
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
        log,
        sourceTable);
  }
}
