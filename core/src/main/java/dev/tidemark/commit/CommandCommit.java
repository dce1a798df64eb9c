package dev.tidemark.commit;

import dev.tidemark.common.Json;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.scan.Partition;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * A change to a mirrored table by a command that works beside the job. It carries the ledger on, so
 * the job goes on from its offsets, and has a new fencing token, so the job loads the table again.
 */
public final class CommandCommit {

  private final String token = FencingToken.ofCommand();
  private final String command;
  private final String before;
  private final Schema schema;
  private final Ledger ledger;
  private final @Nullable String history;

  /** {@code table} is as the command has read it. */
  public CommandCommit(TableOpener lake, String name, Table table, String command) {
    this.command = command;
    this.history = Mirror.of(table).find(Committed.PENDING_HISTORY);
    this.before = FencingToken.of(table);
    this.schema = table.schema();
    Ledger stored = Ledger.of(table);
    this.ledger = Ledger.holds(table, name, lake) ? stored.upgraded() : stored.rewound();
  }

  public Ledger ledger() {
    return ledger;
  }

  /** The ledger once the command has changed the companions. */
  public Ledger ledgerWithCompanions(TableOpener lake, String name) {
    Map<String, String> tokens =
        Companions.of(name).stream()
            .collect(
                Collectors.toMap(
                    companion -> companion.substring(name.length()),
                    companion -> FencingToken.of(lake.find(companion))));
    tokens.values().removeIf(FencingToken.EMPTY::equals);
    return ledger.withCompanions(tokens);
  }

  /**
   * Commits one snapshot to a companion or a history, unless its rows have changed since it was
   * loaded.
   */
  public static void commitCompanion(Table companion, Function<Table, FileChanges> change) {
    String before = FencingToken.of(companion);
    String token = FencingToken.ofCommand();
    Commits.apply(
        companion,
        staged -> {
          if (!FencingToken.of(staged).equals(before)) {
            throw new ConcurrentCommitException("another writer changed the table meanwhile");
          }
          SnapshotUpdate<?> update = change.apply(staged).asWrite(staged);
          update.set(FencingToken.KEY, token);
          update.commit();
          FencingToken.recording(Lake.metadata(staged), token).applyTo(staged);
        });
  }

  /**
   * Commits one snapshot, together with whatever else {@code change} does to the staged table.
   *
   * @throws ConcurrentCommitException if rows or columns have changed since the table was read
   */
  public void commit(Table table, Ledger next, Function<Table, FileChanges> change) {
    commit(table, next, Map.of(), change);
  }

  /** As above, with more entries for the snapshot's summary. */
  public void commit(
      Table table, Ledger next, Map<String, String> summary, Function<Table, FileChanges> change) {
    Commits.apply(
        table,
        staged -> {
          if (FencingToken.of(staged).equals(token)) {
            return;
          }
          if (!FencingToken.of(staged).equals(before)
              || !staged.schema().sameSchema(schema)
              || !Objects.equals(history, Mirror.of(staged).find(Committed.PENDING_HISTORY))) {
            throw new ConcurrentCommitException("another writer changed the table meanwhile");
          }
          FileChanges files = change.apply(staged);
          files.addedData().forEach(file -> Partition.widen(staged, file));
          SnapshotUpdate<?> update = files.asWrite(staged);
          MirrorEdit.of(summary)
              .set(Committed.TOKEN, token)
              .set(Committed.LEDGER, Json.write(next))
              .set(Summary.COMMAND, command)
              .values()
              .forEach(update::set);
          update.commit();
          FencingToken.recording(Lake.metadata(staged), token)
              .set(Committed.LEDGER, Json.write(next))
              .applyTo(staged);
        });
  }
}
