package dev.tidemark.merge;

import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The newest truncate of each source table. Several can share a topic, as shards and partitions do,
 * and a truncate then reaches only its own table's rows and those of no known table.
 */
public final class Truncates {
  private final Map<Integer, Version> bySourceTable = new TreeMap<>();

  /** Adds those of a text that {@link #encode} made. */
  public Truncates addAll(@Nullable String encoded) {
    if (encoded != null) {
      for (ByteReader in = new ByteReader(Base64.getDecoder().decode(encoded)); in.hasMore(); ) {
        add(Version.read(in));
      }
    }
    return this;
  }

  /** The versions, one after another, in base64; null if there is none. */
  public @Nullable String encode() {
    ByteWriter out = new ByteWriter();
    bySourceTable.values().forEach(version -> version.write(out));
    return out.size() == 0 ? null : Base64.getEncoder().encodeToString(out.toBytes());
  }

  /** Returns false if this truncate, or a newer one, is known already. */
  public boolean add(Version truncate) {
    boolean news = isPast(truncate, 0) && isPast(truncate, truncate.sourceTable());
    if (news) {
      bySourceTable.put(truncate.sourceTable(), truncate);
    }
    return news;
  }

  /** Whether a truncate came after this change, and so undoes it. */
  public boolean cover(Version change) {
    if (bySourceTable.isEmpty()) {
      return false;
    }
    return change.sourceTable() == 0
        ? bySourceTable.keySet().stream().anyMatch(table -> !isPast(change, table))
        : !isPast(change, 0) || !isPast(change, change.sourceTable());
  }

  public static boolean reaches(Version truncate, Version row) {
    return truncate.sourceTable() == 0
        || row.sourceTable() == 0
        || truncate.sourceTable() == row.sourceTable();
  }

  public List<Version> all() {
    return List.copyOf(bySourceTable.values());
  }

  private boolean isPast(Version change, int sourceTable) {
    Version truncate = bySourceTable.get(sourceTable);
    return truncate == null || Ordering.replaces(change, truncate);
  }
}
