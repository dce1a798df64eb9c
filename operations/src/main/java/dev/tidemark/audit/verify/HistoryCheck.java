package dev.tidemark.audit.verify;

import dev.tidemark.commit.HistoryCommit;
import dev.tidemark.common.Patience;
import dev.tidemark.history.HistoryComparison;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.OfCompanion;
import dev.tidemark.query.RowJson;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import java.time.Duration;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;

/** Checks that a history's newest versions are its table's rows. */
public final class HistoryCheck {
  private static final int LOOKS = 50;

  private HistoryCheck() {}

  /** A history commits just after its table, so the two are loaded until they are of one commit. */
  public static void run(Lake lake, String name, Findings findings) {
    if (!Patience.every(Duration.ofMillis(40))
        .atMost(LOOKS)
        .until(() -> compare(lake, name, findings))) {
      findings.partial = true;
      findings.notes.add(
          "The history was not compared, because it lacks the table's last commit. The next run or"
              + " compact adds that.");
    }
  }

  /** Returns false, and finds nothing, if the two are not of one commit. */
  private static boolean compare(Lake lake, String name, Findings findings) {
    Table history = HistoryTable.find(lake, name);
    if (history == null) {
      return true;
    }
    Table table = lake.load(name);
    if (!HistoryCommit.isInStep(table, history)
        || !Mirror.of(history).has(OfCompanion.HISTORY_ALIGNED)) {
      return false;
    }
    Types.StructType key = Types.StructType.of(Companions.keyOf(table.schema()));
    HistoryComparison.forEachKey(
        table, history, row -> findings.add(Findings.Kind.HISTORY, RowJson.of(key, row)));
    if (findings.count(Findings.Kind.HISTORY) > 0) {
      findings.notes.add(
          "After a rollback the history is ahead until the job has caught up. If it lacks"
              + " versions, replay the topic. Or drop "
              + HistoryTable.name(name)
              + ", and it starts again from the present rows.");
    }
    return true;
  }
}
