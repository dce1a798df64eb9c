package dev.tidemark.supervisor;

import dev.tidemark.feed.Routing;
import dev.tidemark.table.TableSpec;
import java.io.Serializable;

/**
 * One try at mirroring a feed. A table that fails starts again from what it has committed, under a
 * higher number, while the job goes on. Every operator drops what it holds of earlier attempts.
 */
public record TableAttempt(String feed, String table, int number) implements Serializable {
  public TableSpec spec(Routing routing) {
    TableSpec usual = routing.table(feed);
    return usual.withName(table, usual.naming());
  }
}
