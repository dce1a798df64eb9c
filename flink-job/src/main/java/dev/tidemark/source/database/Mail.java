package dev.tidemark.source.database;

import dev.tidemark.supervisor.Ended;
import org.apache.flink.api.connector.source.SourceEvent;
import org.jspecify.annotations.Nullable;

/** What the tasks of the source tell each other through its enumerator. */
sealed interface Mail extends SourceEvent {
  /** From the log's reader to a lane. Each gets one {@link Reply}. */
  record Order(int lane, long ticket, Errand errand) implements Mail {}

  /** The errand is no longer needed. */
  record Withdrawal(int lane, long ticket) implements Mail {}

  record Reply(long ticket, Answer answer) implements Mail {}

  /** From the log's reader to all other tasks: the run has read all that it is to read. */
  record Finished() implements Mail {}

  /** From the committer to the log's reader. */
  record AttemptEnded(Ended ended) implements Mail {}

  /** From the log's reader to the committer: why the database cannot be read; null once it can. */
  record Unreachable(@Nullable String message) implements Mail {}
}
