package dev.tidemark.fileformats;

import org.jspecify.annotations.Nullable;

/**
 * One record of a file, with key and value as UTF-8 JSON, as they would be on Kafka.
 *
 * @param line where the record starts, from 1; records may share a line
 * @param namesGroup whether it is a delete that names only a group of {@code --replace-by}, and so
 *     no row
 * @param problem why the record is unreadable, with no value in it; {@code value} then holds the
 *     raw text
 */
@SuppressWarnings("ArrayRecordComponent") // Records are passed on, never compared.
public record FileRecord(
    long line,
    byte @Nullable [] key,
    byte @Nullable [] value,
    @Nullable String problem,
    boolean namesGroup) {
  public FileRecord(
      long line, byte @Nullable [] key, byte @Nullable [] value, @Nullable String problem) {
    this(line, key, value, problem, false);
  }
}
