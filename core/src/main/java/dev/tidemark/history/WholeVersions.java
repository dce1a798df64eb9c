package dev.tidemark.history;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.merge.StoredRow;
import dev.tidemark.merge.VersionListener;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a version out of the history if a large value of it is not known. That happens in a reload
 * that mends a missing row: the log updates the row before the load has read it.
 */
public final class WholeVersions implements VersionListener {
  private final VersionListener history;

  /** The keys whose rows have null in place of such a value. */
  private final Set<ByteBuffer> incomplete = new HashSet<>();

  public WholeVersions(VersionListener history) {
    this.history = history;
  }

  @Override
  public void applied(Change change, Version stored, boolean live, @Nullable StoredRow completed) {
    if (completed == null && incomplete.isEmpty()) {
      history.applied(change, stored, live, null);
      return;
    }
    ByteBuffer key = ByteBuffer.wrap(change.key().remaining());
    boolean wasIncomplete = incomplete.remove(key);
    if (completed != null && (wasIncomplete || !live || change.has(Change.CREATES))) {
      incomplete.add(key);
    } else {
      history.applied(change, stored, live, completed);
    }
  }

  @Override
  public void displaced(Change delete) {
    history.displaced(delete);
  }
}
