package dev.tidemark.source;

import dev.tidemark.commit.Hold;
import dev.tidemark.supervisor.TableFailure;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.TableRules;
import java.time.Duration;
import java.time.Instant;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** Decides when a table that has failed is tried again. */
public final class Retry {
  private static final Duration LOOK_EVERY = Duration.ofSeconds(2);
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

  private final String table;
  private final String state;
  private final TableFailure.Sort sort;
  private final Instant due;
  private Instant nextLook = Instant.MIN;

  /** {@code state} is what {@link #stateOf} gave before the attempt began. */
  public Retry(Feedback.Ended ended, String state) {
    this.table = ended.attempt().table();
    this.state = state;
    this.sort = ended.failure() == null ? TableFailure.Sort.ALTERED : ended.failure().sort();
    this.due =
        switch (sort) {
          case RECORD, STREAM -> Instant.MAX;
          case LASTING -> Instant.now().plus(LONGEST_WAIT);
          case PASSING ->
              Instant.now()
                  .plusMillis(
                      Math.min(LONGEST_WAIT.toMillis(), 250L << Math.min(10, ended.failures())));
          case ALTERED -> Instant.MIN;
        };
  }

  /** Changes when anyone alters the table. */
  public static String stateOf(TableOpener lake, String name, @Nullable Table table) {
    String altered = TableRules.stored(lake, name, table).getOrDefault(TableRules.ALTERED, "");
    return table == null
        ? altered
        : altered + " " + Lake.metadata(table).uuid() + " " + table.schema().schemaId();
  }

  public boolean isDue(TableOpener lake) {
    Instant now = Instant.now();
    if (now.isBefore(nextLook) && (now.isBefore(due) || sort == TableFailure.Sort.ALTERED)) {
      return false;
    }
    nextLook = now.plus(sort == TableFailure.Sort.ALTERED ? Duration.ZERO : LOOK_EVERY);
    try {
      Table found = lake.find(table);
      return !Hold.isOn(found) && (now.isAfter(due) || !state.equals(stateOf(lake, table, found)));
    } catch (RuntimeException catalogIsDown) {
      return now.isAfter(due);
    }
  }
}
