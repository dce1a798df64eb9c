package dev.tidemark.edit;

import dev.tidemark.commit.Commits;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.query.AsOf;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.Lake;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** Names a table's snapshots. That changes no row, so it needs no {@link TableEdit}. */
public final class Tags {
  private Tags() {}

  /** Tags the snapshot that {@code asOf} means, or else the current one, and returns it. */
  public static Snapshot add(Table table, String tag, @Nullable String asOf) {
    if (tag.isBlank()
        || tag.matches("main|start|-?\\d+|tidemark-.*")
        || AsOf.time(tag).isPresent()) {
      throw TidemarkException.refused(
          "'"
              + tag
              + "' is reserved, or reads as a snapshot id, a time or an age. Choose a name such as"
              + " before_load.");
    }
    if (CatalogService.of(table).ownsFiles()) {
      throw CatalogService.of(table)
          .refusal(
              "expires snapshots itself, which does not work with tags. Note the id that the"
                  + " command snapshots prints, and use that while the snapshot lasts.");
    }
    Snapshot snapshot = asOf == null ? table.currentSnapshot() : AsOf.find(table, "--as-of", asOf);
    if (snapshot == null) {
      throw TidemarkException.refused(Lake.nameOf(table) + " has no snapshot yet.");
    }
    Commits.apply(
        table,
        staged -> {
          SnapshotRef existing = staged.refs().get(tag);
          if (existing == null) {
            staged.manageSnapshots().createTag(tag, snapshot.snapshotId()).commit();
          } else if (existing.snapshotId() != snapshot.snapshotId()) {
            throw TidemarkException.refused(
                "The name %s is that of snapshot %s. Choose another, or remove it first with --delete."
                    .formatted(tag, existing.snapshotId()));
          }
        });
    return snapshot;
  }

  /** Returns the snapshot that had the tag. */
  public static Snapshot remove(Table table, String tag) {
    SnapshotRef existing = table.refs().get(tag);
    if (existing == null || !existing.isTag()) {
      throw TidemarkException.refused(
          Lake.nameOf(table) + " has no tag " + tag + ". The command snapshots lists its tags.");
    }
    Snapshot snapshot = table.snapshot(tag);
    Commits.apply(
        table,
        staged -> {
          if (staged.refs().containsKey(tag)) {
            staged.manageSnapshots().removeTag(tag).commit();
          }
        });
    return snapshot;
  }
}
