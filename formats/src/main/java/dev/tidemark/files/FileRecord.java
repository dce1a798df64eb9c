package dev.tidemark.files;

import dev.tidemark.event.Event;
import org.jspecify.annotations.Nullable;

/**
 * One record of a file.
 *
 * @param line where the record starts, from 1; records may share a line
 * @param event valid until the next record is read
 * @param problem why the record is unreadable, with no value in it; the event then prints its raw
 *     text
 */
public record FileRecord(long line, Event event, @Nullable String problem) {
  /** Whether it is a delete that names only a group of {@code --replace-by}, and so no row. */
  public boolean namesGroup() {
    return event instanceof RowEvent row && row.key() == null;
  }
}
