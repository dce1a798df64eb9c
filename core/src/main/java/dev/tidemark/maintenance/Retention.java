package dev.tidemark.maintenance;

import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.FencingToken;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.iceberg.HistoryEntry;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * Decides which snapshots stay: the last write and all after it, whatever a tag or branch holds,
 * and those within the maximum age. Of the last kind only the newest writes stay in full; earlier
 * hours keep one snapshot each, under a tag. Does no I/O.
 */
final class Retention {
  private static final DateTimeFormatter HOURLY_TAG =
      DateTimeFormatter.ofPattern("'tidemark-'uuuu-MM-dd'T'HH'Z'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);
  private static final Pattern HOURLY_TAG_NAME =
      Pattern.compile("tidemark-\\d{4}-\\d\\d-\\d\\dT\\d\\dZ");

  private final TableMetadata table;
  private final MaintenanceSettings settings;
  private final long now;
  private final Map<String, SnapshotRef> refs = new HashMap<>();
  private final Set<Long> kept = new HashSet<>();
  private final Set<Long> onBranch = new HashSet<>();

  private Retention(TableMetadata table, long now) {
    this.table = table;
    this.settings = Mirror.of(table).maintenance();
    this.now = now;
  }

  /** The table after expiry, or the same object if too little would go to be worth a commit. */
  static TableMetadata apply(TableMetadata table, long now) {
    return table.currentSnapshot() == null ? table : new Retention(table, now).apply(true);
  }

  /** As {@link #apply}, but earlier hours keep no snapshot. */
  static TableMetadata withoutTags(TableMetadata table, long now) {
    return table.currentSnapshot() == null ? table : new Retention(table, now).apply(false);
  }

  private TableMetadata apply(boolean tags) {
    table.refs().forEach(this::keepIfAlive);
    if (tags) {
      tagHours();
    }
    List<Snapshot> expired =
        table.snapshots().stream()
            .filter(snapshot -> !kept.contains(snapshot.snapshotId()))
            // What a rollback left behind goes by age only, so that the rollback can be undone.
            .filter(s -> onBranch.contains(s.snapshotId()) || age(s) > settings.maxSnapshotAge())
            .toList();
    if (!isDue(expired)) {
      return table;
    }
    TableMetadata.Builder next = TableMetadata.buildFrom(table);
    table.refs().keySet().stream().filter(name -> !refs.containsKey(name)).forEach(next::removeRef);
    refs.forEach(next::setRef);
    return next.removeSnapshots(expired.stream().map(Snapshot::snapshotId).toList()).build();
  }

  /** Cleaning up reads the manifests of all that stays, so snapshots expire in batches. */
  private boolean isDue(List<Snapshot> expired) {
    long grace = Math.min(settings.maxSnapshotAge() / 10, Duration.ofHours(1).toMillis());
    long writes =
        expired.stream().filter(snapshot -> !FencingToken.isMaintenance(snapshot)).count();
    return writes > settings.maxWrites() / 10
        || expired.stream().anyMatch(s -> age(s) - grace > settings.maxSnapshotAge());
  }

  private void keepIfAlive(String name, SnapshotRef ref) {
    Snapshot head = table.snapshot(ref.snapshotId());
    boolean main = name.equals(SnapshotRef.MAIN_BRANCH);
    if (head == null || (!main && age(head) > maxAge(name, ref))) {
      return;
    }
    refs.put(name, ref);
    kept.add(ref.snapshotId());
    if (ref.isTag()) {
      return;
    }
    long maxAge = Objects.requireNonNullElse(ref.maxSnapshotAgeMs(), settings.maxSnapshotAge());
    long least =
        ref.minSnapshotsToKeep() == null ? settings.minSnapshots() : ref.minSnapshotsToKeep();
    long snapshots = 0;
    long writes = 0;
    boolean keeping = true;
    for (Snapshot snapshot : SnapshotUtil.ancestorsOf(ref.snapshotId(), table::snapshot)) {
      boolean recent = age(snapshot) <= maxAge && (!main || writes < settings.maxWrites());
      keeping &= (main && writes == 0) || snapshots < least || recent;
      if (keeping) {
        kept.add(snapshot.snapshotId());
      }
      onBranch.add(snapshot.snapshotId());
      snapshots++;
      writes += FencingToken.isMaintenance(snapshot) ? 0 : 1;
    }
  }

  private long maxAge(String name, SnapshotRef ref) {
    if (ref.isTag() && HOURLY_TAG_NAME.matcher(name).matches()) {
      return settings.maxSnapshotAge();
    }
    return Objects.requireNonNullElse(ref.maxRefAgeMs(), Mirror.of(table).get(Chosen.MAX_REF_AGE));
  }

  /** Goes by the log, which leaves out the snapshots in the middle of a transaction. */
  private void tagHours() {
    for (HistoryEntry entry : table.snapshotLog()) {
      long id = entry.snapshotId();
      Snapshot snapshot = table.snapshot(id);
      if (!onBranch.contains(id)
          || kept.contains(id)
          || age(snapshot) >= settings.maxSnapshotAge()) {
        continue;
      }
      String name = HOURLY_TAG.format(Instant.ofEpochMilli(snapshot.timestampMillis()));
      if (!table.refs().containsKey(name) && !refs.containsKey(name)) {
        // With its age on the tag, another engine's expiry removes it too.
        long maxAge = Math.max(1, settings.maxSnapshotAge());
        refs.put(name, SnapshotRef.tagBuilder(id).maxRefAgeMs(maxAge).build());
        kept.add(id);
      }
    }
  }

  private long age(Snapshot snapshot) {
    return now - snapshot.timestampMillis();
  }
}
