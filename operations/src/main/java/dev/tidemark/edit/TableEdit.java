package dev.tidemark.edit;

import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.HistoryCommit;
import dev.tidemark.commit.Hold;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.OutsideChanges;
import dev.tidemark.commit.Tables;
import dev.tidemark.common.Patience;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.history.HistoryStart;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.maintenance.Purge;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;

/**
 * One command's edit of a table whose job may be running. Around the command's own work it
 *
 * <ol>
 *   <li>settles what a rollback or another engine has left behind,
 *   <li>holds the table until it is closed, so that the job commits nothing,
 *   <li>converts the deletes, so that each is about one file,
 *   <li>starts the work again if another writer gets in first,
 *   <li>has the companions and the history follow the table, and
 *   <li>if asked, purges every older snapshot and unused file.
 * </ol>
 *
 * <p>A dry run does none of that. The work has to be such that a second run after a kill finishes
 * it.
 */
public final class TableEdit implements AutoCloseable {
  private static final int ATTEMPTS = 10;

  private final Lake lake;
  private final String name;
  private final String command;
  private final boolean dryRun;
  private @Nullable Hold hold;

  /** {@code command} is what {@code snapshots} lists as the origin. */
  public TableEdit(Lake lake, String name, String command, boolean dryRun) {
    this.lake = lake;
    this.name = name;
    this.command = command;
    this.dryRun = dryRun;
  }

  /** One try of the work: the table as it was read, and the one commit that may follow. */
  public final class Attempt {
    private final Table table = lake.load(name);
    private final CommandCommit commit = new CommandCommit(lake, name, table, command);

    private Attempt() {}

    /** If so, the work must write nothing. */
    public boolean isDryRun() {
      return dryRun;
    }

    public Table table() {
      return table;
    }

    public Table deleted() {
      return Tables.deleted(lake, TableSpec.named(name), table);
    }

    public Table rejects() {
      return Tables.rejects(lake, TableSpec.named(name));
    }

    /** Null if the table keeps none. Unless this is a dry run, it has the table's last commit. */
    public @Nullable Table history() {
      Table history = HistoryTable.find(lake, name);
      if (history != null && !dryRun) {
        HistoryCommit.settle(lake.load(name), history);
        history.refresh();
      }
      return history;
    }

    /**
     * Commits one snapshot, once the companions have had theirs by {@link
     * CommandCommit#commitCompanion}. The job then loads the table again.
     *
     * @param change is given the very version that the commit lands on
     */
    public void commit(Map<String, String> summary, Function<Table, FileChanges> change) {
      commit.commit(table, commit.ledgerWithCompanions(lake, name), summary, change);
    }

    /** As {@link #commit}, for work that leaves the companions alone, and may change the ledger. */
    public void commitAlone(UnaryOperator<Ledger> ledger, Function<Table, FileChanges> change) {
      commit.commit(table, ledger.apply(commit.ledger()), change);
    }
  }

  /**
   * Runs the work until an attempt is not overtaken.
   *
   * @param task completes "Could not", and is followed by the table's name
   */
  public <T> T apply(String task, Function<Attempt, T> work) {
    if (dryRun) {
      return work.apply(new Attempt());
    }
    hold();
    T result = retried(task, () -> work.apply(new Attempt()));
    TableSpec spec = TableSpec.named(name);
    Table table = lake.load(name);
    Tables.deleted(lake, spec, table);
    Tables.copyRules(table, Tables.rejects(lake, spec));
    HistoryStart.run(lake, spec, table);
    return result;
  }

  /**
   * Leaves the table and its companions only the files of their current snapshots, where the
   * catalog lets a client delete any. It also takes a table of which only the rejects exist.
   *
   * @param last changes the companions once more, while the job can add nothing to them unnoticed
   */
  public void purge(Runnable last) {
    hold();
    List<Purge> listed = new OldFiles(lake, name).list();
    retried(
        "remove the old files of",
        () -> {
          Optional<Attempt> fence =
              Optional.ofNullable(lake.find(name)).map(exists -> new Attempt());
          // Files that wait for the history's commit would be taken for unused ones.
          fence.ifPresent(Attempt::history);
          last.run();
          // A new fencing token keeps a job from ever committing one of the listed files.
          fence.ifPresent(attempt -> attempt.commit(Map.of(), staged -> new FileChanges()));
          return fence;
        });
    listed.forEach(Purge::run);
  }

  private void hold() {
    Table table = hold == null ? lake.find(name) : null;
    if (table != null) {
      OutsideChanges.settleUnlessRunning(lake, name, table);
      hold = new Hold(table);
    }
  }

  private <T> T retried(String task, Supplier<T> work) {
    try {
      return Patience.tries(ATTEMPTS)
          .despite(
              failure ->
                  failure instanceof ConcurrentCommitException
                      || failure instanceof NotFoundException,
              () -> {
                Maintenance.convertDeletes(lake, name);
                return work.get();
              });
    } catch (ConcurrentCommitException | NotFoundException e) {
      throw TidemarkException.failed(
          "Could not %s %s: %s. Stop the other writer, and run the same command again."
              .formatted(task, name, e.getMessage()),
          e);
    }
  }

  @Override
  public void close() {
    if (hold != null) {
      hold.close();
    }
  }
}
