package dev.tidemark.source.database;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Database;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.SourceSnapshot;
import io.debezium.data.Envelope.Operation;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads some tables whole, at one position of the log. */
final class TableLoads {
  private static final Logger LOG = LoggerFactory.getLogger(TableLoads.class);

  private TableLoads() {}

  /**
   * Returns when all rows have been passed on, so that they are committed together or not at all.
   */
  static void take(Database database, DatabaseInput input, List<FollowedTable> tables) {
    Set<QualifiedName> keyless =
        tables.stream()
            .filter(table -> !table.takesRepeats())
            .map(table -> table.source().name())
            .collect(Collectors.toSet());
    try (SourceSnapshot snapshot = database.openSnapshot(input.request(tables), keyless)) {
      TableEvents.Occasion occasion =
          new TableEvents.Occasion(snapshot.position(), RecordCells.micros(Instant.now()), 0, true);
      for (FollowedTable table : tables) {
        try {
          read(snapshot, table, occasion, input.slot());
        } catch (TidemarkException e) {
          table.fail(e, false);
        }
      }
    }
  }

  private static void read(
      SourceSnapshot snapshot, FollowedTable table, TableEvents.Occasion occasion, String slot) {
    boolean read =
        snapshot.read(
            table.source(),
            row -> {
              table.change(Operation.READ, null, row, occasion, occasion.position());
              return table.is(FollowedTable.State.NEEDS_SNAPSHOT);
            });
    if (!read) {
      LOG.info(
          "{} was altered or locked after its snapshot opened, so it gets another",
          table.source().name());
    } else if (table.is(FollowedTable.State.NEEDS_SNAPSHOT)) {
      long end = snapshot.wholeFrom(table.source());
      if (end > occasion.position()) {
        LOG.info(
            "{} changed as its snapshot opened, so it lands with those changes",
            table.source().name());
      }
      table.endSnapshot(occasion, snapshot.offset(), end, slot);
    }
  }
}
