package dev.tidemark.source.database;

import dev.tidemark.database.Advice;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A migration can leave a published table in a state in which PostgreSQL refuses its updates. The
 * application comes first, so that is ended at once, even for a table that cannot be mirrored.
 */
public final class Relief {
  private static final Logger LOG = LoggerFactory.getLogger(Relief.class);

  private Relief() {}

  /** Returns whether anything was changed in the database. */
  public static boolean give(Database database, DatabaseTable table, String slot) {
    boolean changed = false;
    for (Advice step : database.relief(table, slot)) {
      try {
        for (String sql : step.sql()) {
          database.execute(sql);
          changed = true;
          LOG.warn("{} Ran: {}", step.text(), sql);
        }
      } catch (DatabaseProblem e) {
        LOG.warn("{} {}", e.getMessage(), step.inOneLine());
      }
    }
    return changed;
  }
}
