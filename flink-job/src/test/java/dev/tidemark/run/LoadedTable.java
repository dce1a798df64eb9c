package dev.tidemark.run;

import static org.apache.iceberg.types.Types.NestedField.required;

import dev.tidemark.commit.Lease;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.LoadProgress;
import dev.tidemark.commit.LogPosition;
import dev.tidemark.common.Json;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.query.SpelledTable;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.SideFile;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A real table, in which a test leaves what a job would during a load. */
public record LoadedTable(Lake lake, String name) {
  private static final Schema KEYS =
      new Schema(List.of(required(1, "id", Types.IntegerType.get())), Set.of(1));

  public static LoadedTable create(Lake lake, String name) {
    lake.checkWritable();
    SpelledTable.create(lake, name, KEYS);
    SpelledTable.create(lake, Companions.rejects(name), Companions.REJECTS);
    return new LoadedTable(lake, name);
  }

  public Table table() {
    return lake.load(name);
  }

  /** The newest request of {@code reload}, or empty. */
  public String request() {
    return Mirror.of(table()).get(Committed.RELOAD);
  }

  public LoadedTable publish(String source, String request, Map<String, Long> counts) {
    if (table().currentSnapshot() == null) {
      new SpelledTable(table()).append("{\"id\":1}");
    }
    Map<String, String> entries = Map.of(LogPosition.TABLE, source, LogPosition.RELOAD, request);
    LogPosition position = new LogPosition("log", 1, entries, List.of());
    Ledger ledger =
        new Ledger(Ledger.FORMAT, Map.of(source, position), null, Map.of(), "run", counts, false);
    MirrorEdit.of(Committed.LEDGER, Json.write(ledger)).applyTo(table());
    return this;
  }

  public LoadedTable storeLoad() {
    MirrorEdit.of(Committed.LOAD, "load.json").applyTo(table());
    return this;
  }

  public LoadedTable progress(Duration age, @Nullable String waitingFor) {
    new LoadProgress(1, "load", 42, 4200, 30L, waitingFor, ago(age)).store(table());
    return this;
  }

  public LoadedTable lease(Duration age) {
    SideFile.of(table(), "tidemark-writer.json")
        .write(Lease.of("run", "host", "", "", ago(age), 1000));
    return this;
  }

  private static long ago(Duration age) {
    return System.currentTimeMillis() - age.toMillis();
  }
}
