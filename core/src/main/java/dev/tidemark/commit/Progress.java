package dev.tidemark.commit;

import dev.tidemark.common.Counts;
import java.io.Serializable;
import java.util.Set;
import org.apache.iceberg.relocated.com.google.common.collect.Sets;
import org.jspecify.annotations.Nullable;

/**
 * What a reader has read of one feed since it last said so.
 *
 * @param position null if it has come to none that the table could go on from
 * @param tokens the table's tokens at the times when a position to start from was taken from it
 */
public record Progress(@Nullable Position position, Set<String> tokens, Counts counts)
    implements Serializable {
  public Progress then(Progress later) {
    Counts sum = new Counts();
    sum.add(counts);
    sum.add(later.counts);
    return new Progress(
        later.after(position, false), Set.copyOf(Sets.union(tokens, later.tokens)), sum);
  }

  /** Where a table that stood at {@code before} stands after it; see {@link Position#then}. */
  public @Nullable Position after(@Nullable Position before, boolean replay) {
    if (position == null) {
      return before;
    }
    return before == null ? position : before.then(position, replay);
  }
}
