package dev.tidemark.database;

import dev.tidemark.commit.Ledger;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Where a table stands in its database's log, as its ledger has it.
 *
 * @param logId names the log
 * @param position the table holds every transaction up to here, and no other
 */
public record Bookmark(String logId, long position, Map<String, String> entries) {
  /** The source table's name. */
  public static final String TABLE = "table";

  public static final String SLOT = "slot";

  /** The {@link TableShape} that the log is known to hold all changes for. */
  public static final String SHAPE = "shape";

  /** The position of the last snapshot of the source table, and the run that took it. */
  public static final String SINCE = "since";

  public static final String RUN = "run";

  /** Debezium's offset, as JSON. */
  public static final String OFFSET = "offset";

  /** Null if the table was not read from a database under this name. */
  public static @Nullable Bookmark of(@Nullable Table table, String topic) {
    Ledger.Topic read = Ledger.of(table).topics().get(topic);
    return read == null || !read.isOfDatabase()
        ? null
        : new Bookmark(
            read.id(), read.offsets().getOrDefault(0, Ledger.FROM_START), read.bookmark());
  }

  /** The table's first, under any name. */
  public static Optional<Bookmark> of(@Nullable Table table) {
    return Ledger.of(table).topics().keySet().stream()
        .sorted()
        .map(topic -> of(table, topic))
        .filter(Objects::nonNull)
        .findFirst();
  }

  public String sourceTable() {
    return get(TABLE);
  }

  public String slot() {
    return get(SLOT);
  }

  public long since() {
    return Long.parseLong(get(SINCE));
  }

  public String get(String entry) {
    return entries.getOrDefault(entry, "");
  }
}
