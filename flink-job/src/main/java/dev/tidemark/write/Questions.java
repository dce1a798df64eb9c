package dev.tidemark.write;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.commit.Ledger;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Doubt;
import dev.tidemark.common.Question;
import dev.tidemark.common.Question.Course;
import dev.tidemark.decode.ColumnHistory;
import dev.tidemark.decode.RejectRows;
import dev.tidemark.merge.Anomaly;
import dev.tidemark.merge.KeepNewest;
import dev.tidemark.merge.SnapshotMarks;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** What one task has seen that would make its table wrong, and the answers that it has for that. */
final class Questions {

  private final Lake lake;
  private final TableSpec spec;
  private final RejectsWriter rejects;
  private MirrorEdit learned = new MirrorEdit();
  private @Nullable Table table;
  private @Nullable Mirror mirror;
  private @Nullable ColumnHistory columns;
  private SnapshotMarks marks = new SnapshotMarks(null);
  private @Nullable Question certain;
  private boolean sharesTable;
  private boolean mayLackRows;

  Questions(Lake lake, TableSpec spec, RejectsWriter rejects) {
    this.lake = lake;
    this.spec = spec;
    this.rejects = rejects;
  }

  void open(Table loaded, String feed) {
    sharesTable = Ledger.feedsEverRead(loaded).stream().anyMatch(other -> !other.equals(feed));
    marks = new SnapshotMarks(Mirror.of(loaded).find(Learned.SNAPSHOT_MARKS));
  }

  /** As it was when it was first needed since the last checkpoint. */
  private Table table() {
    table = table == null ? lake.load(spec.name()) : table;
    return table;
  }

  Mirror mirror() {
    mirror = mirror == null ? Mirror.of(table()).orElse(spec.chosen()) : mirror;
    return mirror;
  }

  ColumnHistory columns() {
    if (columns == null) {
      columns = new ColumnHistory(Mirror.of(table()).find(Learned.SOURCE_COLUMNS));
    }
    return columns;
  }

  boolean isAnswered(Anomaly anomaly) {
    Doubt doubt = anomaly.doubt();
    return doubt == null || mirror().accepts(doubt);
  }

  /** Takes an anomaly that nothing can explain any more. */
  void found(ByteReader reject, Anomaly anomaly) {
    if (isAnswered(anomaly)) {
      rejects.addLate(RejectRows.withReason(reject, anomaly.reason()));
    } else if (certain == null) {
      certain = about(reject, anomaly).taking(Course.CERTAIN);
    }
  }

  private static Question about(ByteReader reject, Anomaly anomaly) {
    return Question.open(
        RejectRows.describe(reject, anomaly.question()),
        Objects.requireNonNull(anomaly.doubt()).accept());
  }

  /** {@code stores} is whether this is the one task that keeps the marks with the table. */
  void mark(Change mark, boolean stores) {
    // Flattened events do not say which of a table's topics a row is from.
    if (sharesTable && mark.version().sourceTable() == 0) {
      return;
    }
    mayLackRows = true;
    if (marks.add(mark) && stores) {
      learned.set(Learned.SNAPSHOT_MARKS, marks.encode());
    }
  }

  /** Follows each change that the merge was given. */
  void applied(Change change, boolean won, KeepNewest versions) {
    if (won && change.kind() == Change.TRUNCATE) {
      for (int former : ColumnHistory.formerNames(change.version().sourceTable(), mirror())) {
        versions.apply(change.at(change.version().ofTable(former)));
      }
      if (!change.has(Change.SECOND)) {
        columns().truncated(change);
      }
    } else if (won && change.kind() == Change.UPSERT && !mayLackRows) {
      // A row can also arrive after the snapshot that lacks it.
      mayLackRows = marks.lacking(change.version()) != null;
    }
  }

  /**
   * Deletes the rows that a snapshot lacks, if that is the answer. Otherwise returns the question
   * about them, if there is one.
   *
   * @param ended whether no record is to come
   */
  @Nullable Question settleSnapshots(KeepNewest versions, boolean ended) {
    if (!mayLackRows || versions.hasWaiting()) {
      return null;
    }
    Map<Version, Long> counts = new HashMap<>();
    versions.forEachRow(
        row ->
            Optional.ofNullable(marks.lacking(row))
                .ifPresent(last -> counts.merge(last, 1L, Long::sum)));
    Map<String, Version> asked = new TreeMap<>();
    counts.keySet().forEach(last -> asked.put(SnapshotMarks.nameOf(last), last));
    asked.keySet().removeIf(this::isPartial);
    mayLackRows = !asked.isEmpty();
    for (Map.Entry<String, Version> each : asked.entrySet()) {
      if (!mirror().accepts(Doubt.WHOLE_SNAPSHOT, each.getKey())) {
        return lacks(each.getKey(), counts.getOrDefault(each.getValue(), 0L));
      }
    }
    if (asked.isEmpty()) {
      return null;
    }
    String names = String.join(" ", asked.keySet());
    boolean read = names.equals(Mirror.of(table()).get(Learned.READ_SNAPSHOTS));
    if (read || ended) {
      versions.removeRows(
          row -> {
            Version last = marks.lacking(row);
            return last != null && asked.containsValue(last) ? marks.deleteOf(row, last) : null;
          });
      mayLackRows = false;
    }
    return read
        ? null
        : new Question(
            Course.MERGES,
            counts.values().stream().mapToLong(Long::longValue).sum() + " rows are to be deleted.",
            List.of(),
            MirrorEdit.of(Learned.READ_SNAPSHOTS, names).values());
  }

  /** The answer for one snapshot counts for more than that for all. */
  private boolean isPartial(String snapshot) {
    return mirror().accepts(Doubt.PARTIAL_SNAPSHOT, snapshot)
        && !mirror().acceptedCases(Doubt.WHOLE_SNAPSHOT).contains(snapshot);
  }

  /** A snapshot that has begun with the column is taken for a whole one until it has ended. */
  private boolean isReadAnew(Version absent, Version present) {
    Version last = marks.lacking(absent);
    return (last != null && !isPartial(SnapshotMarks.nameOf(last)))
        || (present.origin() == Version.SNAPSHOT
            && Ordering.isNewer(present, absent)
            && (last == null || marks.lacking(present) != null));
  }

  private static Question lacks(String snapshot, long rows) {
    return Question.open(
        String.format(
            Locale.ROOT,
            "A snapshot of the source has ended without mentioning at least %,d of the table's"
                + " rows. If they were deleted while the connector was away, the remedy deletes"
                + " them. If the snapshot was filtered, keep them with alter %s instead.",
            rows,
            String.join(" ", Doubt.PARTIAL_SNAPSHOT.accept(snapshot))),
        Doubt.WHOLE_SNAPSHOT.accept(snapshot));
  }

  /**
   * The most pressing question at a checkpoint, or null. It adds what the table has to remember to
   * {@code stored}.
   */
  @Nullable Question review(
      @Nullable KeepNewest versions, @Nullable Question ofSnapshots, Map<String, String> stored) {
    Question ofColumns = null;
    if (columns != null && columns.hasNews()) {
      ofColumns = columns.review(table().schema(), mirror(), this::isReadAnew);
      learned.set(Learned.SOURCE_COLUMNS, columns.encode());
    }
    stored.putAll(learned.values());
    learned = new MirrorEdit();
    Question ofRecords =
        certain != null || versions == null ? certain : versions.unexplained(Questions::about);
    return ofColumns != null ? ofColumns : ofRecords != null ? ofRecords : ofSnapshots;
  }

  /** An answer may have been given since the last checkpoint. */
  void refresh() {
    table = null;
    mirror = null;
  }
}
