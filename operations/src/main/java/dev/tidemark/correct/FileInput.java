package dev.tidemark.correct;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.files.FileRecord;
import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.util.PrimitiveIterator;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;

/** A file with the time at which its content was first applied, which dates its changes. */
public record FileInput(ChangeFile file, Instant firstApplied, FileEdits edits)
    implements Serializable {
  public FileInput(ChangeFile file, Instant firstApplied) {
    this(file, firstApplied, FileEdits.NONE);
  }

  public Origin origin() {
    return Origin.file(file.name(), file.sha256(), firstApplied);
  }

  /** Reads on for as long as {@code action} returns true. */
  public void forEach(Predicate<RawRecord> action) {
    forEach(action, group -> {});
  }

  /**
   * {@code groups} is given the deletes that name only a group. They stand for those of {@link
   * #edits}.
   */
  public void forEach(Predicate<RawRecord> action, Consumer<RawRecord> groups) {
    Origin origin = origin();
    long arrival = RecordCells.micros(firstApplied);
    PrimitiveIterator.OfLong numbers = LongStream.iterate(0, number -> number + 1).iterator();
    Predicate<FileRecord> next =
        read -> {
          RawRecord record =
              new RawRecord(
                  origin, numbers.nextLong(), read.line(), arrival, read.event(), read.problem());
          if (read.namesGroup()) {
            groups.accept(record);
          }
          return read.namesGroup() || action.test(record);
        };
    try {
      if (file.read(firstApplied, next) && edits.deletes().length > 0) {
        new AbsentDeletes(this, edits.key()).unpack(edits.deletes(), action);
      }
    } catch (IOException e) {
      throw TidemarkException.failed(
          "Cannot read "
              + file.name()
              + ": "
              + e.getMessage()
              + ". On a cluster, the TaskManagers need the file at the same path.",
          e);
    }
  }
}
