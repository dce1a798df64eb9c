package dev.tidemark.mirror;

import static dev.tidemark.mirror.Codec.NUMBER;
import static dev.tidemark.mirror.Codec.TEXT;

import dev.tidemark.common.Counts;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * What a snapshot's summary holds beside {@link Committed#LEDGER} and {@link Committed#TOKEN}.
 * Unlike the table's properties, it goes back with a rollback.
 */
public final class Summary {
  /** The name of the topic or the file that it was written from. */
  public static final Property<String> ORIGIN = new Property<>("tidemark.origin", TEXT);

  /** The command that made it, if no job did. */
  public static final Property<String> COMMAND = new Property<>("tidemark.command", TEXT);

  /** Snapshots with the same value show their database at the same moment. */
  public static final Property<Long> CUT = new Property<>("tidemark.cut", NUMBER);

  /** From the oldest change in the source to the commit. */
  public static final Property<Long> LAG_MILLIS = new Property<>("tidemark.lag-ms", NUMBER);

  /** Set if it changes no row although its operation is not "replace". */
  public static final Property<String> MAINTENANCE = new Property<>("tidemark.maintenance", TEXT);

  private Summary() {}

  /** One of the figures that Iceberg itself keeps there. Zero if there is none, or no snapshot. */
  public static long figure(@Nullable Snapshot snapshot, String name) {
    return snapshot == null || snapshot.summary() == null
        ? 0
        : PropertyUtil.propertyAsLong(snapshot.summary(), name, 0);
  }

  /** How many events it holds, or how many rows it has inserted, updated or deleted. */
  public static Property<Long> count(Counts.Kind kind) {
    return new Property<>("tidemark." + kind.label(), NUMBER);
  }
}
