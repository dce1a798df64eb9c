package dev.tidemark.sink;

import static java.util.Objects.requireNonNull;

import dev.tidemark.table.CommitTurn;
import dev.tidemark.table.WriteMark;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.Transactions;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.io.WriteResult;
import org.jspecify.annotations.Nullable;

/** Commits the batches of all tasks to one table, as one transaction. */
public final class BatchCommitter implements AutoCloseable {
  private final String name;
  private final StagingTable table;
  private final FlinkSinkOperators operators;
  private final String attempt = UUID.randomUUID().toString().substring(0, 13) + "/";
  private final String firstMark;
  private @Nullable OneInputStreamOperator<Object, Object> committer;
  private String mark;
  private long snapshots;

  public BatchCommitter(FlinkSinkOperators operators, String name, Table table) {
    this.operators = operators;
    this.name = name;
    this.table = new StagingTable(((HasTableOperations) table).operations(), table.name());
    this.firstMark = WriteMark.of(table);
    this.mark = firstMark;
  }

  public Table table() {
    return table;
  }

  public String mark() {
    return mark;
  }

  /** Fails unless a task that read the table at {@code seen} saw what this committer builds on. */
  public void checkSeen(String seen) {
    if (!seen.startsWith(attempt)) {
      GuardedOperations.check(name, firstMark, seen);
    }
  }

  /** Fails if anything but maintenance has happened to the table since the last commit. */
  public void checkUnchanged() {
    table.refresh();
    GuardedOperations.check(name, mark, WriteMark.of(table));
  }

  /**
   * Commits all of the batches and properties, or none.
   *
   * @param batches by task, each oldest first. Tasks share no key, so their n-th batches share a
   *     snapshot.
   * @param earlier the summary of every snapshot but the last
   */
  public void commit(
      Collection<List<WriteResult>> batches,
      Map<String, String> earlier,
      Map<String, String> last,
      Map<String, String> properties)
      throws Exception {
    Transaction transaction =
        Transactions.newTransaction(
            table.name(), new GuardedOperations(table.operations(), name, mark));
    int rounds = batches.stream().mapToInt(List::size).max().orElse(0);
    String next = mark;
    for (int round = 0; round < rounds; round++) {
      if (committer == null) {
        committer = operators.committer(table);
      }
      int index = round;
      next = attempt + ++snapshots;
      table.transaction = transaction;
      table.summary = new HashMap<>(round == rounds - 1 ? last : earlier);
      table.summary.put(WriteMark.KEY, next);
      FlinkSinkOperators.commit(
          committer,
          snapshots,
          batches.stream().filter(own -> index < own.size()).map(own -> own.get(index)).toList());
    }
    UpdateProperties update = transaction.updateProperties().set(WriteMark.KEY, next);
    properties.forEach(update::set);
    update.commit();
    CommitTurn.take(table, transaction::commitTransaction);
    mark = next;
  }

  @Override
  public void close() {
    try {
      if (committer != null) {
        committer.close();
      }
    } catch (Exception e) {
      throw new IllegalStateException("Cannot close the committer of " + name, e);
    }
  }

  /** What FlinkSink's committer commits to: its snapshots join the open transaction. */
  @SuppressWarnings("serial")
  private static final class StagingTable extends BaseTable {
    private @Nullable Transaction transaction;
    private Map<String, String> summary = Map.of();

    StagingTable(TableOperations operations, String name) {
      super(operations, name);
    }

    @Override
    public RowDelta newRowDelta() {
      return described(requireNonNull(transaction).newRowDelta());
    }

    @Override
    public AppendFiles newAppend() {
      return described(requireNonNull(transaction).newAppend());
    }

    private <T extends SnapshotUpdate<T>> T described(T update) {
      summary.forEach(update::set);
      return update;
    }
  }
}
