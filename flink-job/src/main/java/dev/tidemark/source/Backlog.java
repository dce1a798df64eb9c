package dev.tidemark.source;

import java.io.Serializable;
import java.util.Map;

/** What a source holds beyond the offsets that a job has read. */
@FunctionalInterface
public interface Backlog extends Serializable {
  /** By partition, the end of each one that has more to read. */
  Map<Integer, Long> ends(String topic, Map<Integer, Long> read);
}
