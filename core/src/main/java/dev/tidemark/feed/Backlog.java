package dev.tidemark.feed;

import dev.tidemark.commit.Position;
import java.io.Serializable;
import java.util.function.Predicate;

/** How far a table lags behind its feed. */
@FunctionalInterface
public interface Backlog extends Serializable {
  /**
   * Looks where the feed ends now, and returns a test of whether a position has come that far.
   *
   * @param read where the job is in it
   */
  Predicate<Position> end(String feed, Position read);
}
