package dev.tidemark.erase;

import dev.tidemark.alter.Alteration;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.HistoryCommit;
import dev.tidemark.commit.Hold;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.decode.RecordScrubber;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Removes what is left of the clear values once {@code alter} has made a column private: in the
 * rejects, the older snapshots and the saved index. It looks for no value, so after a kill the same
 * command finishes the work.
 */
public final class ClearValues {
  private static final String COMMAND = "alter";
  private static final Origin REJECTS = new Origin("", 0, "", 0, false, false);

  private final Lake lake;
  private final String name;
  private final OldFiles oldFiles;
  private final Cost cost;

  /**
   * What goes with the clear values.
   *
   * @param deletesFiles false where the catalog's service alone can delete them
   */
  public record Cost(long snapshots, List<String> tags, boolean deletesFiles) {}

  private ClearValues(Lake lake, String name, @Nullable Table table) {
    this.lake = lake;
    this.name = name;
    oldFiles = new OldFiles(lake, name, COMMAND);
    boolean deletes = !(table == null ? lake.service() : CatalogService.of(table)).ownsFiles();
    if (deletes) {
      oldFiles.checkDeletable();
    }
    cost =
        table == null || !deletes
            ? new Cost(0, List.of(), deletes)
            : new Cost(Lake.metadata(table).snapshots().size(), OldFiles.tagsOf(table), true);
  }

  /** Null if the alteration hides no value. Refuses a table whose files may not be deleted. */
  public static @Nullable ClearValues before(Lake lake, String name, Alteration wanted) {
    Table table = lake.find(name);
    boolean hides =
        !wanted.hashes().isEmpty()
            || !wanted.excludes().isEmpty()
            || (table != null
                && wanted.renames().entrySet().stream()
                    .anyMatch(rename -> takesOver(table, rename.getKey(), rename.getValue())));
    return hides ? new ClearValues(lake, name, table) : null;
  }

  /** Whether a private column gets the name of one that is stored in the clear. */
  private static boolean takesOver(Table table, String from, String to) {
    NestedField stored = table.schema().asStruct().caseInsensitiveField(to);
    return new TableRules(table.properties()).isPrivate(from)
        && stored != null
        && ColumnType.of(stored).form() != Form.HASHED;
  }

  public Cost cost() {
    return cost;
  }

  /** For a table that has been altered. */
  @SuppressWarnings("try")
  public void remove() {
    Table table = lake.find(name);
    try (Hold unused = table == null ? null : new Hold(table)) {
      ConcurrentCommitException.retried("remove the clear values of " + name, this::scrubRejects);
      if (cost.deletesFiles) {
        oldFiles.purge();
      }
    }
  }

  private boolean scrubRejects() {
    if (lake.find(name) != null) {
      Maintenance.convertDeletes(lake, name);
    }
    Table table = lake.find(name);
    CommandCommit commit = table == null ? null : new CommandCommit(lake, name, table, COMMAND);
    Table history = HistoryTable.find(lake, name);
    if (history != null) {
      HistoryCommit.settle(lake.load(name), history);
    }
    Table rejects = lake.find(Companions.rejects(name));
    if (rejects != null) {
      RecordScrubber scrubber = scrubberOf(TableRules.stored(lake, name, table));
      RowRemoval all = new RowRemoval(rejects, RejectMatcher.COLUMNS, reject -> true);
      all.commit(all.edit(reject -> scrub(reject, scrubber)));
    }
    if (table != null && commit != null) {
      commit.commit(table, commit.ledgerWithCompanions(lake, name), staged -> new FileChanges());
    }
    return true;
  }

  /** A reject that was stored after a column was excluded lacks that column, and is no rename. */
  private static RecordScrubber scrubberOf(Map<String, String> properties) {
    TableRules rules = new TableRules(properties);
    Map<String, String> lenient = new HashMap<>(properties);
    rules.named(TableRules.SENT).keySet().stream()
        .filter(rules::isExcluded)
        .forEach(column -> lenient.remove(TableRules.SENT + column));
    return new RecordScrubber(new TableRules(lenient), properties.get(TableSpec.UNAVAILABLE_VALUE));
  }

  private static void scrub(Record reject, RecordScrubber scrubber) {
    ByteBuffer key = (ByteBuffer) reject.getField("key");
    ByteBuffer value = (ByteBuffer) reject.getField("value");
    if (key != null || value != null) {
      RawRecord kept = scrubber.scrub(new RawRecord(REJECTS, 0, 0, 0, key, value, null));
      reject.setField("key", kept == null ? null : kept.keyView());
      reject.setField("value", kept == null ? null : kept.valueView());
      if (kept == null) {
        reject.setField("reason", reject.getField("reason") + " " + RecordScrubber.NOT_KEPT);
      }
    } else if (reject.getField("reason") != null) {
      // Only the reject of a key that another engine has doubled quotes a value.
      reject.setField(
          "reason",
          reject
              .getField("reason")
              .toString()
              .replaceFirst("(?s)^(The table holds) the key .* (more than once)", "$1 a key $2"));
    }
  }
}
