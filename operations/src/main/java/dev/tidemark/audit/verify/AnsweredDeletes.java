package dev.tidemark.audit.verify;

import dev.tidemark.common.Doubt;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The rows that no event deletes, and that the table lacks because of an answer to a pause. */
final class AnsweredDeletes {
  private final boolean wholeSnapshots;
  private final boolean renamedSources;
  private final Map<String, ReferenceClocks> newestReads = new HashMap<>();
  private final List<ReferenceClocks> truncates = new ArrayList<>();

  AnsweredDeletes(Mirror mirror) {
    wholeSnapshots =
        mirror.has(Chosen.ACCEPTED.of(Doubt.WHOLE_SNAPSHOT.label()))
            || !mirror.acceptedCases(Doubt.WHOLE_SNAPSHOT).isEmpty();
    renamedSources = !mirror.acceptedCases(Doubt.RENAMED_SOURCE).isEmpty();
  }

  void add(ReferenceChange change) {
    ReferenceClocks clocks = change.clocks();
    if (renamedSources && change.kind() == ReferenceChange.Kind.TRUNCATE) {
      truncates.add(clocks);
    } else if (wholeSnapshots
        && clocks.origin() == ReferenceClocks.Origin.SNAPSHOT
        && !clocks.own()) {
      newestReads.merge(clocks.table(), clocks, (a, b) -> emitted(b) > emitted(a) ? b : a);
    }
  }

  /** Whether a later snapshot lacks the row that this change leaves, or a truncate has followed. */
  boolean explains(ReferenceChange outcome) {
    ReferenceClocks row = outcome.clocks();
    ReferenceClocks read = newestReads.get(row.table());
    boolean readByIt =
        read != null
            && row.origin() == ReferenceClocks.Origin.SNAPSHOT
            && row.position().equals(read.position())
            && Objects.equals(row.sourceMicros(), read.sourceMicros());
    return (read != null && !readByIt && emitted(row) <= emitted(read))
        || truncates.stream().anyMatch(truncate -> truncate.provesLaterThan(row));
  }

  private static long emitted(ReferenceClocks clocks) {
    Long nanos = clocks.emittedNanos();
    return nanos == null ? 0 : nanos;
  }
}
