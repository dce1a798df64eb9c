package dev.tidemark.correct;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.event.Printed;
import dev.tidemark.fileformats.ChangeFile;
import dev.tidemark.fileformats.FileRecord;
import dev.tidemark.fileformats.FileRecords;
import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.util.function.Consumer;
import java.util.function.Predicate;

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
    DebeziumEvent event = new DebeziumEvent();
    long arrival = RecordCells.micros(firstApplied);
    try (FileRecords records = file.open(firstApplied)) {
      long number = 0;
      for (FileRecord next = records.next(); next != null; next = records.next()) {
        RawRecord record =
            new RawRecord(
                origin,
                number++,
                next.line(),
                arrival,
                event.of(new Printed(next.key(), next.value())),
                next.problem());
        if (next.namesGroup()) {
          groups.accept(record);
        } else if (!action.test(record)) {
          return;
        }
      }
      edits.forEachDelete(origin, file.records(), arrival, action);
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
