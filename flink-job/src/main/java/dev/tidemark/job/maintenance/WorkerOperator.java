package dev.tidemark.job.maintenance;

import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.job.maintenance.Messages.Order;
import dev.tidemark.job.maintenance.Messages.Report;
import dev.tidemark.maintenance.RewriteResult;
import dev.tidemark.maintenance.RewriteTask;
import dev.tidemark.maintenance.RewriteWorker;
import dev.tidemark.plan.Serialization;
import dev.tidemark.table.TableOpener;
import org.apache.iceberg.Table;

/** Works on one task after another, and reports on each whatever happens. */
final class WorkerOperator extends BackgroundOperator<byte[]> {
  private static final long serialVersionUID = 1L;

  WorkerOperator(TableOpener opener) {
    super(opener);
  }

  @Override
  void handle(byte[] message) {
    Order order = Serialization.decode(message, Order.class);
    byte[] report;
    try {
      report = Serialization.encode(new Report(order, work(order), null));
    } catch (ConcurrentCommitException e) {
      report = Serialization.encode(new Report(order, null, null));
    } catch (RuntimeException | Error e) {
      report = Serialization.encode(new Report(order, null, failed(order.round().table(), e)));
    }
    emit(report);
  }

  private RewriteResult work(Order order) {
    RewriteTask task = order.task();
    if (task == null || task.isEmpty()) {
      return RewriteResult.none();
    }
    Table table = find(order.round().table());
    if (table == null) {
      throw new ConcurrentCommitException("the table was dropped");
    }
    return RewriteWorker.work(table, task);
  }
}
