package dev.tidemark.job.maintenance;

import dev.tidemark.maintenance.RewriteResult;
import dev.tidemark.maintenance.RewriteTask;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** What the operators tell each other. */
final class Messages {

  /**
   * One round on one table.
   *
   * @param parts how many reports the finisher waits for
   * @param error why it could not be planned
   */
  record Round(String table, String id, int parts, boolean orphans, @Nullable String error)
      implements Serializable {}

  /** From the planner to a worker. Without a task the round only cleans up. */
  record Order(Round round, @Nullable RewriteTask task) implements Serializable {}

  /** From a worker to the finisher. Changes are null if it failed or was overtaken. */
  record Report(Order order, @Nullable RewriteResult changes, @Nullable String error)
      implements Serializable {}

  private Messages() {}
}
