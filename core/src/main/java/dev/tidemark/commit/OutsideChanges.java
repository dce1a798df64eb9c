package dev.tidemark.commit;

import dev.tidemark.table.TableOpener;
import java.time.Instant;
import org.apache.iceberg.Table;

/**
 * Settles what a rollback or another engine has left behind. That must come before Tidemark's next
 * commit, after which nothing shows it any more.
 */
public final class OutsideChanges {
  private OutsideChanges() {}

  /** For the table's one writer. */
  public static void settle(TableOpener lake, String name) {
    Table table = lake.find(name);
    StrayDeletes.takeBack(lake, name, table);
    ForeignUpdates.disown(lake, name, table);
  }

  /** For a command. A job that is running does it itself. */
  public static void settleUnlessRunning(TableOpener lake, String name, Table table) {
    if (Lease.read(table).filter(lease -> lease.isLive(Instant.now())).isEmpty()) {
      settle(lake, name);
      table.refresh();
    }
  }
}
