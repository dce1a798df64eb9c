package dev.tidemark.audit.status;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.LogPosition;
import dev.tidemark.database.Database;
import java.util.OptionalLong;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * How far a table is behind its database.
 *
 * @param lagBytes of the log that come after the table's position, whichever tables they are about
 * @param slot null for a database that has no slots
 * @param heldBytes how much log the slot keeps the database from removing
 * @param gap why the table cannot go on from its position, if it cannot
 */
public record LogLag(
    long lagBytes, @Nullable String slot, @Nullable Long heldBytes, @Nullable String gap) {
  static LogLag of(Database database, LogPosition table) {
    if (!database.logId().equals(table.logId())) {
      return new LogLag(
          0,
          null,
          null,
          "The database is not the one that the table was read from, or it was restored or has"
              + " failed over.");
    }
    OptionalLong held = database.heldBytes(table.slot());
    return new LogLag(
        Math.max(0, database.bytesAfter(table.position())),
        held.isPresent() ? table.slot() : null,
        held.isPresent() ? held.getAsLong() : null,
        table.position() == Ledger.FROM_START
            ? null
            : database.gaps(table.slot()).apply(table.position()).orElse(null));
  }

  LogLag withoutGap() {
    return new LogLag(lagBytes, slot, heldBytes, null);
  }

  String text() {
    return FileUtils.byteCountToDisplaySize(lagBytes)
        + " of the log follow the table's position"
        + (heldBytes == null
            ? ""
            : "; the slot " + slot + " holds back " + FileUtils.byteCountToDisplaySize(heldBytes));
  }
}
