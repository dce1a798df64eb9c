package dev.tidemark.erase;

import dev.tidemark.commit.Commits;
import dev.tidemark.commit.ErasedTable;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.edit.FileRewrite;
import dev.tidemark.edit.OldFiles;
import dev.tidemark.edit.TableEdit;
import dev.tidemark.history.HistoryFiles;
import dev.tidemark.history.Orders;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.query.UserColumns;
import dev.tidemark.query.Where;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.scan.StoredKeys;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.And;
import org.apache.iceberg.expressions.Binder;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Or;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Removes the values of some keys from a table and its companions, and then every older snapshot
 * and unused file. Until those go, the keys can still be found in them, so after a kill the same
 * command finishes the work.
 */
public final class Erase {

  /**
   * What was removed, or would be.
   *
   * @param resumed whether an earlier erasure had not finished
   * @param unsearchable whether older snapshots hold the key or the condition's columns in another
   *     type, and so go in any case
   * @param tags the tags and branches that go with the older snapshots
   */
  public record Result(
      long keys,
      long rows,
      long versions,
      long rejects,
      boolean resumed,
      boolean unsearchable,
      long snapshots,
      List<String> tags) {
    public boolean foundNothing() {
      return keys + versions + rejects == 0 && !resumed && !unsearchable;
    }
  }

  private final Lake lake;
  private final String name;
  private final List<String> conditions;

  public Erase(Lake lake, String name, List<String> conditions) {
    this.lake = lake;
    this.name = name;
    this.conditions = conditions;
  }

  /** Whether an erasure has begun and not finished. */
  public static boolean isUnfinished(Table table) {
    return Mirror.of(table).get(Committed.ERASE) != Committed.Stage.DONE;
  }

  public Result run(boolean dryRun) {
    Table table = lake.load(name);
    if (!TableChecks.isReady(table.schema())) {
      throw TidemarkException.refused(
          name
              + " is not a table that Tidemark writes. Name that table, and its companions are"
              + " erased with it.");
    }
    OldFiles.Cost cost = new OldFiles(lake, name).cost();
    if (!cost.deletesFiles()) {
      throw CatalogService.of(table)
          .refusal(
              "lets no client delete old files, so erase could not remove the values. Delete the"
                  + " rows in the source, and they go when the service has rewritten their files"
                  + " and expired their snapshots.");
    }

    if (asksForNull(Where.parse(conditions, table.schema()))) {
      throw TidemarkException.refused(
          "erase takes no IS NULL, since every column is null in the versions from before it was"
              + " added, and in deletes. List the keys with show --where, and name those.");
    }
    try (TableEdit edit = new TableEdit(lake, name, "erase", dryRun)) {
      Result result = edit.apply("erase from", attempt -> erase(attempt, cost));
      if (!dryRun && !result.foundNothing()) {
        edit.purge(() -> {});
        Commits.apply(
            lake.load(name), MirrorEdit.of(Committed.ERASE, Committed.Stage.DONE)::applyTo);
      }
      return result;
    }
  }

  private static boolean asksForNull(Expression filter) {
    return filter instanceof And and
        ? asksForNull(and.left()) || asksForNull(and.right())
        : filter instanceof Or or
            ? asksForNull(or.left()) || asksForNull(or.right())
            : filter.op() == Expression.Operation.IS_NULL;
  }

  private static boolean hasUnsearchable(Table table, Expression filter) {
    long rewritten = Mirror.of(table).get(Committed.REWRITTEN);
    return Binder.boundReferences(table.schema().asStruct(), List.of(filter), true).stream()
        .anyMatch(
            id ->
                Lake.metadata(table).snapshots().stream()
                    .anyMatch(
                        snapshot ->
                            snapshot.sequenceNumber() < rewritten
                                && UserColumns.at(table, snapshot).findField(id) == null));
  }

  private Result erase(TableEdit.Attempt attempt, OldFiles.Cost cost) {
    Table table = attempt.table();
    Table history = attempt.history();
    Table deleted = attempt.deleted();
    Expression filter = Where.parse(conditions, table.schema());
    List<NestedField> key = Companions.keyOf(table.schema());
    try (ErasedKeys keys = new ErasedKeys(table, deleted, history, filter)) {
      // Under a former key, an older version of the row may have had any values in the present one.
      FileRewrite rows =
          FileRewrite.of(
              table,
              new Schema(key.stream().map(NestedField::asOptional).toList()),
              keys::has,
              keys.eras().present() > 0);
      FileRewrite versions =
          history == null
              ? null
              : FileRewrite.of(history, keys.projection(), new ErasedVersions(history, keys));
      NewMarks marks = new NewMarks(table, keys, rows, filter);
      FileRewrite rejected =
          FileRewrite.of(attempt.rejects(), RejectMatcher.COLUMNS, marks::empties);
      Result result =
          new Result(
              Math.max(keys.count(), keys.former().count()),
              rows.count(),
              versions == null ? 0 : versions.count(),
              rejected.countAll(),
              isUnfinished(table),
              hasUnsearchable(table, filter) || keys.foundUnkeyed(),
              cost.snapshots(),
              cost.tags());
      if (attempt.isDryRun() || result.foundNothing()) {
        return result;
      }
      Commits.apply(table, MirrorEdit.of(Committed.ERASE, Committed.Stage.BEGUN)::applyTo);
      ErasedTable.add(lake, name, table, marks.with(rejected));
      rejected.commit(rejected.editAndRevive(Erase::blank));
      remember(deleted, keys);
      FileChanges changes = rows.remove();
      attempt.commit(Map.of(), staged -> rows.checked(staged, changes));
      if (history != null && versions != null) {
        eraseVersions(table, history, versions, keys);
      }
      return result;
    }
  }

  /** The reject itself stays, or a replay would store its record again. */
  private static void blank(Record reject) {
    reject.setField("key", null);
    reject.setField("value", null);
    reject.setField(
        "reason", "The record was erased. Keep this reject, or a replay stores the record again.");
  }

  private static void remember(Table deleted, ErasedKeys keys) {
    FileRewrite known =
        FileRewrite.of(deleted, new Schema(Companions.keyOf(deleted.schema())), keys::has);
    FileChanges changes = known.remove();
    if (keys.count() > 0) {
      changes
          .addedData()
          .add(
              StoredKeys.write(
                  deleted,
                  out -> keys.forEach((cells, version) -> out.accept(cells, version.erased()))));
    }
    known.commit(changes);
  }

  private static void eraseVersions(
      Table table, Table history, FileRewrite versions, ErasedKeys keys) {
    FileChanges changes = versions.remove();
    Orders orders = new Orders(history);
    try (HistoryFiles files = new HistoryFiles(() -> history, table::schema)) {
      keys.forEach(
          (cells, version) ->
              files.addErased(
                  cells, Companions.keyOf(table.schema()), version.erased(), orders.next()));
      changes.addedData().addAll(files.take());
    }
    versions.commit(changes);
  }
}
