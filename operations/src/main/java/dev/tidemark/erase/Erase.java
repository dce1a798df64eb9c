package dev.tidemark.erase;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Cells;
import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.Commits;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.ErasedTable;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.HistoryCommit;
import dev.tidemark.commit.Hold;
import dev.tidemark.commit.OutsideChanges;
import dev.tidemark.commit.Tables;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.history.HistoryFiles;
import dev.tidemark.history.Orders;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.query.UserColumns;
import dev.tidemark.query.Where;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.math.NumberUtils;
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
  /** A table property, which says whether the last erasure is {@link #DONE}. */
  private static final String PROPERTY = ErasedTable.ERASE;

  private static final String DONE = "done";
  private static final String COMMAND = "erase";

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

  @SuppressWarnings("try")
  public Result run(boolean dryRun) {
    Table table = lake.load(name);
    if (!TableChecks.isReady(table.schema())) {
      throw TidemarkException.refused(
          name
              + " is not a table that Tidemark writes. Name that table, and its companions are"
              + " erased with it.");
    }
    if (CatalogService.of(table).ownsFiles()) {
      throw CatalogService.of(table)
          .refusal(
              "lets no client delete old files, so erase could not remove the values. Delete the"
                  + " rows in the source, and they go when the service has rewritten their files"
                  + " and expired their snapshots.");
    }
    OldFiles oldFiles = new OldFiles(lake, name, COMMAND);
    oldFiles.checkDeletable();
    if (asksForNull(Where.parse(conditions, table.schema()))) {
      throw TidemarkException.refused(
          "erase takes no IS NULL, since every column is null in the versions from before it was"
              + " added, and in deletes. List the keys with show --where, and name those.");
    }
    if (dryRun) {
      return attempt(true);
    }
    OutsideChanges.settleUnlessRunning(lake, name, table);
    try (Hold unused = new Hold(table)) {
      Result result = ConcurrentCommitException.retried("erase from " + name, () -> attempt(false));
      if (!result.foundNothing()) {
        oldFiles.purge();
        Commits.apply(
            lake.load(name), staged -> Tables.setProperties(staged, Map.of(PROPERTY, DONE)));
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
    long rewritten = NumberUtils.toLong(table.properties().get(TableRules.REWRITTEN));
    return Binder.boundReferences(table.schema().asStruct(), List.of(filter), true).stream()
        .anyMatch(
            id ->
                Lake.metadata(table).snapshots().stream()
                    .anyMatch(
                        snapshot ->
                            snapshot.sequenceNumber() < rewritten
                                && UserColumns.at(table, snapshot).findField(id) == null));
  }

  private Result attempt(boolean dryRun) {
    if (!dryRun) {
      Maintenance.convertDeletes(lake, name);
    }
    Table table = lake.load(name);
    CommandCommit commit = new CommandCommit(lake, name, table, COMMAND);
    Table history = HistoryTable.find(lake, name);
    if (history != null && !dryRun) {
      HistoryCommit.settle(lake.load(name), history);
      history.refresh();
    }
    Table deleted = Tables.deleted(lake, TableSpec.named(name), table);
    Table rejects = Tables.rejects(lake, TableSpec.named(name));
    Expression filter = Where.parse(conditions, table.schema());
    List<NestedField> key = Companions.keyOf(table.schema());
    try (ErasedKeys keys = new ErasedKeys(table, deleted, history, filter)) {
      // Under a former key, an older version of the row may have had any values in the present one.
      RowRemoval rows =
          new RowRemoval(
              table,
              new Schema(key.stream().map(NestedField::asOptional).toList()),
              keys::has,
              keys.eras().present() > 0);
      RowRemoval versions =
          history == null
              ? null
              : new RowRemoval(history, keys.projection(), new ErasedVersions(history, keys));
      NewMarks marks = new NewMarks(table, keys, rows, filter);
      RowRemoval rejected = new RowRemoval(rejects, RejectMatcher.COLUMNS, marks::empties);
      Result result =
          new Result(
              Math.max(keys.count(), keys.former().count()),
              rows.count(),
              versions == null ? 0 : versions.count(),
              rejected.countAll(),
              !table.properties().getOrDefault(PROPERTY, DONE).equals(DONE),
              hasUnsearchable(table, filter) || keys.foundUnkeyed(),
              Lake.metadata(table).snapshots().size(),
              OldFiles.tagsOf(table));
      if (dryRun || result.foundNothing()) {
        return result;
      }
      Commits.apply(table, staged -> Tables.setProperties(staged, Map.of(PROPERTY, "begun")));
      ErasedTable.add(lake, name, table, marks.with(rejected));
      rejected.commit(rejected.write(Erase::blank));
      remember(deleted, keys);
      FileChanges changes = rows.write(null);
      commit.commit(
          table,
          commit.ledgerWithCompanions(lake, name),
          staged -> {
            rows.checkUnchanged(staged);
            return changes;
          });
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
    List<NestedField> key = Companions.keyOf(deleted.schema());
    RowRemoval known = new RowRemoval(deleted, new Schema(key), keys::has);
    FileChanges changes = known.write(null);
    CellRecords records = new CellRecords(deleted.schema().asStruct());
    if (keys.count() > 0) {
      changes
          .addedData()
          .add(
              new NewFiles(deleted)
                  .write(
                      deleted.schema(),
                      deleted.spec(),
                      null,
                      out ->
                          keys.forEach(
                              (cells, version) -> {
                                Record row = records.read(Cells.asRow(cells, key));
                                row.setField(
                                    Companions.VERSION_COLUMN,
                                    ByteBuffer.wrap(version.erased().toBytes()));
                                out.accept(row);
                              })));
    }
    known.commit(changes);
  }

  private static void eraseVersions(
      Table table, Table history, RowRemoval versions, ErasedKeys keys) {
    FileChanges changes = versions.write(null);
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
