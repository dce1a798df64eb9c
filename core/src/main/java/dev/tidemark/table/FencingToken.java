package dev.tidemark.table;

import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.mirror.Summary;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;

/**
 * Names the last change to a table's rows. Maintenance leaves the token as it is, so two equal
 * tokens mean equal rows, and a rollback or another engine's write shows as a different one.
 */
public final class FencingToken {
  /** The token, in the summary of each write and, for the newest, in the table's properties. */
  public static final String KEY = Committed.TOKEN.name();

  /** The token of a table that is missing or was never written. */
  public static final String EMPTY = "empty";

  private static final String COMMAND = "command-";

  private FencingToken() {}

  public static String of(@Nullable Table table) {
    return table == null ? EMPTY : of(Lake.metadata(table));
  }

  public static String of(TableMetadata table) {
    Snapshot head = table.currentSnapshot();
    if (head == null) {
      return EMPTY;
    }
    Snapshot write = lastWrite(table);
    if (write != null) {
      return summary(write).getOrDefault(KEY, "foreign-" + write.snapshotId());
    }
    // Another engine expired the write. It may have rolled back or written before that, so the
    // property counts only if what is left descends from a snapshot that is known to match it.
    Mirror mirror = Mirror.of(table);
    String known = mirror.get(Committed.HEAD);
    boolean linked = known.equals(Long.toString(head.snapshotId()));
    Long expired = null;
    for (Snapshot snapshot : SnapshotUtil.ancestorsOf(head.snapshotId(), table::snapshot)) {
      expired = snapshot.parentId();
      linked |= known.equals(String.valueOf(expired));
    }
    return linked
        ? Objects.requireNonNullElse(mirror.find(Committed.TOKEN), EMPTY)
        : "unknown-" + expired;
  }

  /** Whether the properties name the current snapshot, if there is one. */
  public static boolean isHeadRecorded(TableMetadata table) {
    Snapshot head = table.currentSnapshot();
    return head == null
        || Mirror.of(table).get(Committed.HEAD).equals(Long.toString(head.snapshotId()));
  }

  /** Whether the rows are those that the token in the properties names. */
  public static boolean isRecorded(TableMetadata table) {
    return of(table).equals(Mirror.of(table).get(Committed.TOKEN));
  }

  /** Records the current snapshot, if it holds the rows that the properties' token names. */
  public static TableMetadata withHead(TableMetadata table) {
    if (isHeadRecorded(table) || !isRecorded(table)) {
      return table;
    }
    return recording(table, of(table)).applyTo(TableMetadata.buildFrom(table)).build();
  }

  /** What gives the current snapshot this token. */
  public static MirrorEdit recording(TableMetadata table, String token) {
    Snapshot head = table.currentSnapshot();
    return MirrorEdit.of(Committed.TOKEN, token)
        .set(Committed.HEAD, head == null ? "" : Long.toString(head.snapshotId()));
  }

  /** The newest ancestor of the head that changed rows, or null if none is left. */
  public static @Nullable Snapshot lastWrite(TableMetadata table) {
    Snapshot snapshot = table.currentSnapshot();
    while (snapshot != null && isMaintenance(snapshot)) {
      Long parent = snapshot.parentId();
      snapshot = parent == null ? null : table.snapshot(parent);
    }
    return snapshot;
  }

  public static boolean isMaintenance(Snapshot snapshot) {
    return DataOperations.REPLACE.equals(snapshot.operation())
        || summary(snapshot).containsKey(Summary.MAINTENANCE.name());
  }

  /** What a task throws when the token is not one that it can build on. The job then restarts. */
  public static OvertakenException overtaken(String table) {
    return new OvertakenException(
        table
            + " was rolled back or changed by another writer; starting again from what it holds"
            + " now");
  }

  /** Whether a job or {@code apply} made this snapshot. */
  public static boolean isWrite(Snapshot snapshot) {
    return summary(snapshot).containsKey(KEY);
  }

  /** The token of the commit that holds what one committer was sent up to this checkpoint. */
  public static String at(String committer, long checkpoint) {
    return committer + "/" + checkpoint;
  }

  /** A token for a change by one of Tidemark's commands that works beside a job. */
  public static String ofCommand() {
    return COMMAND + UUID.randomUUID();
  }

  public static boolean isOfCommand(String token) {
    return token.startsWith(COMMAND);
  }

  public static boolean isBy(String committer, String token) {
    return token.startsWith(committer + "/");
  }

  /**
   * The checkpoint that {@code token} names, or -1 if it cannot have come after {@code earlier}.
   */
  public static long checkpointOf(String token, String earlier) {
    long checkpoint = NumberUtils.toLong(StringUtils.substringAfter(token, '/'), -1);
    boolean behind =
        isBy(StringUtils.substringBefore(token, '/'), earlier)
            && checkpoint < NumberUtils.toLong(StringUtils.substringAfter(earlier, '/'), -1);
    return behind ? -1 : checkpoint;
  }

  private static Map<String, String> summary(Snapshot snapshot) {
    return snapshot.summary() == null ? Map.of() : snapshot.summary();
  }
}
