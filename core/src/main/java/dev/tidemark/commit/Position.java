package dev.tidemark.commit;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * How far a table has read one feed. Only the feed's source looks inside: the job carries it from
 * the reader to the {@link Ledger}. A file has none, as it is applied whole or not at all.
 */
public sealed interface Position extends Serializable permits TopicPosition, LogPosition {
  /**
   * This position once a reader has said that it has come to {@code later}. If that is in another
   * topic or log of the same name, it displaces this one.
   *
   * @param replay whether the reader goes over what the table holds already
   */
  Position then(Position later, boolean replay);

  /** This position with the feed to be read again. */
  Position rewound();

  /** This position once the table has given up a key here. */
  Position afterKey(List<String> columns);

  /** For each stream of changes, by a name that lasts, the place up to which it has been read. */
  Map<String, Long> byStream(String feed);
}
