package dev.tidemark.history;

import dev.tidemark.change.Version;
import dev.tidemark.common.ByteWriter;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What moved rows held under their former keys. A move is a delete and an insert at one place in
 * the log, and the insert leaves unchanged large values out. The merge fills those in, unless a
 * later truncate has come first. Only the history has them then.
 */
final class FormerRows {
  private final Set<ByteBuffer> wanted = new HashSet<>();
  private final Map<ByteBuffer, RowVersion> found = new HashMap<>();
  private boolean news;

  /** Null if it is not known yet. */
  @Nullable RowVersion of(RowVersion insert) {
    news |= wanted.add(placeOf(insert));
    return found.get(placeOf(insert));
  }

  /** Takes the row that a delete ends, if an insert has asked for it and it lacks no value. */
  void deleted(RowVersion delete, RowVersion row) {
    if (!wanted.isEmpty()
        && wanted.contains(placeOf(delete))
        && row.row().origins().values().stream().noneMatch(Version::isUnknown)) {
      news |= found.putIfAbsent(placeOf(delete), row) == null;
    }
  }

  /** Whether a row has been asked for or found since the last call. */
  boolean takeNews() {
    boolean any = news;
    news = false;
    return any;
  }

  private static ByteBuffer placeOf(RowVersion change) {
    ByteWriter place = new ByteWriter();
    change.version().writePlace(place);
    return ByteBuffer.wrap(place.toBytes());
  }
}
