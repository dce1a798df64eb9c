package dev.tidemark.decode;

import dev.tidemark.change.Version;
import dev.tidemark.event.Event;
import org.jspecify.annotations.Nullable;

/**
 * A record as it was read. Two are never compared.
 *
 * @param offset in a file, the record's number
 * @param line what a reject names: the offset, or the line of a file
 * @param event valid until its source reads the next record
 * @param problem why its source could not make an event of it
 */
public record RawRecord(
    Origin origin,
    long offset,
    long line,
    long arrivalMicros,
    Event event,
    @Nullable String problem) {

  public RawRecord(Origin origin, long offset, long line, long arrivalMicros, Event event) {
    this(origin, offset, line, arrivalMicros, event, null);
  }

  public RawRecord with(Event other) {
    return new RawRecord(origin, offset, line, arrivalMicros, other, problem);
  }

  /** That of a change which its event makes. {@code read} is whether a snapshot has read it. */
  Version version(boolean read, int content) {
    return event.clocks().version(read, origin.stream(), offset, arrivalMicros, content);
  }

  /** Where the record is, for messages. */
  public String place() {
    return Origin.place(origin.name(), origin.partition(), origin.id(), line);
  }
}
