package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.SnapshotUtil;

/** What must hold of every snapshot of a table whose Quantity only ever grows. */
public final class Snapshots {
  private Snapshots() {}

  /** No key twice, and no key back at an older version. Returns how many were read. */
  public static int checkAll(Table table) {
    Map<String, Long> reached = new HashMap<>();
    Set<String> deleted = new HashSet<>();
    List<Snapshot> history = new ArrayList<>();
    SnapshotUtil.currentAncestors(table).forEach(snapshot -> history.add(0, snapshot));
    for (Snapshot snapshot : history) {
      Map<String, Long> rows = Events.quantities(Tool.rows(table, snapshot));
      rows.forEach(
          (key, quantity) ->
              assertThat(quantity)
                  .as("%s in snapshot %s", key, snapshot.sequenceNumber())
                  .isGreaterThanOrEqualTo(
                      reached.getOrDefault(key, 0L) + (deleted.contains(key) ? 1 : 0)));
      reached.putAll(rows);
      deleted.addAll(reached.keySet());
      deleted.removeAll(rows.keySet());
    }
    return history.size();
  }

  /** No key twice, for a table that has only keys. Returns how many were read. */
  static int checkKeys(Table table) {
    int count = 0;
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(table)) {
      assertThat(Tool.rows(table, snapshot))
          .map(row -> row.get("InvoiceNo").asText())
          .doesNotHaveDuplicates();
      count++;
    }
    return count;
  }
}
