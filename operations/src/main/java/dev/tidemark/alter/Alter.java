package dev.tidemark.alter;

import static java.util.Objects.requireNonNull;

import dev.tidemark.change.RecordCells;
import dev.tidemark.commit.CommandCommit;
import dev.tidemark.commit.Commits;
import dev.tidemark.commit.ConcurrentCommitException;
import dev.tidemark.commit.ErasedTable;
import dev.tidemark.commit.FileChanges;
import dev.tidemark.commit.HistoryCommit;
import dev.tidemark.commit.HistoryWrites;
import dev.tidemark.commit.Hold;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.OutsideChanges;
import dev.tidemark.commit.Problem;
import dev.tidemark.commit.Tables;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.history.HistoryStart;
import dev.tidemark.maintenance.Maintenance;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Erasures;
import dev.tidemark.table.Erasures.Mark;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.Lake;
import dev.tidemark.table.Partitioning;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.SnapshotLayout;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Changes a table's columns, key or partitioning in one commit. A running job lets go of the table
 * meanwhile, and then loads it again.
 */
public final class Alter {
  private static final int ATTEMPTS = 5;

  /**
   * What was done, or would be.
   *
   * @param nulled by column, how many values its new type could not hold
   */
  public record Result(List<String> steps, long rowsRewritten, Map<String, Long> nulled) {}

  private final Lake lake;
  private final TableSpec spec;
  private final Alteration wanted;
  private final boolean dryRun;

  public Alter(Lake lake, TableSpec spec, Alteration wanted, boolean dryRun) {
    this.lake = lake;
    this.spec = spec;
    this.wanted = wanted;
    this.dryRun = dryRun;
  }

  public Result run() {
    Table table = lake.find(spec.name());
    Result result =
        table != null && (wanted.changesColumns() || !wanted.key().isEmpty())
            ? change(table)
            : setRules(table);
    if (!dryRun) {
      Problem.clear(lake, spec.name());
    }
    return result;
  }

  private Map<String, String> rules(@Nullable Table table) {
    Map<String, String> rules = new HashMap<>(wanted.rules());
    rules.computeIfPresent(TableRules.ACCEPTED_GAP, (name, unused) -> Ledger.of(table).place());
    rules.put(TableRules.ALTERED, UUID.randomUUID().toString());
    if (table != null
        && (rules.containsKey(TableRules.APPEND_ONLY)
            && !Companions.isAppendOnly(table.schema()))) {
      throw TidemarkException.refused(
          spec.name()
              + " has a key, and --append-only is only for a table that does not exist yet.");
    }
    return rules;
  }

  /** For a table that does not exist yet, they wait with its rejects. */
  private Result setRules(@Nullable Table table) {
    Table holder =
        table == null && !wanted.needsTable() ? lake.find(Companions.rejects(spec.name())) : table;
    Map<String, String> rules = rules(table);
    if (!wanted.key().isEmpty()) {
      rules.put(TableRules.KEY, Json.write(wanted.key()));
    }
    Table found = holder == null ? lake.load(spec.name()) : holder;
    wanted.excludes().forEach(column -> rules.put(TableRules.EXCLUDED + column, "true"));
    for (String column : wanted.hashes()) {
      rules.put(TableRules.HASHED + column, "true");
      rules.put(
          TableRules.SECRET_CHECK, new ColumnHash(new TableRules(found.properties())).check());
    }
    if (!dryRun) {
      Commits.apply(found, staged -> Tables.setProperties(staged, rules));
    }
    return new Result(List.of(), 0, Map.of());
  }

  @SuppressWarnings("try")
  private Result change(Table table) {
    if (!TableChecks.isReady(table.schema())) {
      throw TidemarkException.refused(
          spec.name()
              + " has not been written by Tidemark yet. Alter it with the engine that made it.");
    }
    // What can be refused from the schema alone is, before the job is disturbed.
    AlteredSchema altered = new AlteredSchema(table, wanted);
    checkPartitioning(altered);
    CatalogService service = CatalogService.of(table);
    service.checkOptions(
        new TableSpec(
            spec.name(),
            List.of(),
            false,
            Map.of(),
            Objects.requireNonNullElse(wanted.partitionBy(), List.of()),
            Map.of()));
    if (service == CatalogService.UNITY && altered.changesKey()) {
      throw service.refusal(
          "keeps no key with a table's schemas, so the key of "
              + spec.name()
              + " cannot change. Take a new snapshot into a new topic and table.");
    }
    if (!dryRun) {
      OutsideChanges.settleUnlessRunning(lake, spec.name(), table);
    }
    for (int attempt = 1; ; attempt++) {
      try (Hold unused = dryRun ? null : new Hold(table)) {
        if (!dryRun) {
          Maintenance.convertDeletes(lake, spec.name());
        }
        table.refresh();
        return attempt(table);
      } catch (ConcurrentCommitException e) {
        if (attempt == ATTEMPTS) {
          throw TidemarkException.failed(
              "Could not alter "
                  + spec.name()
                  + ": "
                  + e.getMessage()
                  + ". Nothing was changed. Stop the other writer, and try again.");
        }
      } catch (ValidationException e) {
        throw TidemarkException.refused(
            "Iceberg does not allow this change: " + e.getMessage() + ". Nothing was changed.");
      }
    }
  }

  private void checkPartitioning(AlteredSchema altered) {
    if (wanted.partitionBy() != null) {
      Partitioning.partitioning(
          new TableSpec(spec.name(), List.of(), false, Map.of(), wanted.partitionBy(), Map.of()),
          altered.schema());
      altered.steps.add(
          wanted.partitionBy().isEmpty()
              ? "stop partitioning new rows"
              : "partition new rows by " + String.join(", ", wanted.partitionBy()));
    }
  }

  /**
   * The deleted keys go with the old key, so the erased ones among them need their marks. Where the
   * new key follows from the old, they get one under that too, by which {@code verify} knows them.
   */
  private void keepErased(Table table, AlteredSchema altered) {
    List<NestedField> key = Companions.keyOf(altered.schema());
    Map<Integer, AlteredColumn> columns = new HashMap<>();
    altered.columns.forEach(column -> columns.put(column.field.fieldId(), column));
    Function<NestedField, AlteredColumn> columnOf =
        field -> requireNonNull(columns.get(field.fieldId()));
    List<Mark> marks = new ArrayList<>();
    if (!Companions.isAppendOnly(table.schema())
        && key.stream()
            .map(columnOf)
            .flatMap(column -> column.sources.stream())
            .collect(Collectors.toSet())
            .equals(Set.copyOf(Companions.keyOf(table.schema())))) {
      ColumnHash hash =
          wanted.hashes().isEmpty() ? null : new ColumnHash(new TableRules(table.properties()));
      ErasedTable.forEachKey(
          lake,
          spec.name(),
          table,
          (row, version) -> {
            try {
              long digest =
                  Erasures.digestOf(key, field -> columnOf.apply(field).valueIn(row, hash));
              marks.add(Mark.ofGone(key, digest, version));
            } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
              LoggerFactory.getLogger(Alter.class).debug("No row can have an erased key any more");
            }
          });
    }
    ErasedTable.add(lake, spec.name(), table, marks);
  }

  private Result attempt(Table table) {
    CommandCommit commit = new CommandCommit(lake, spec.name(), table, "alter");
    AlteredSchema altered = new AlteredSchema(table, wanted);
    checkPartitioning(altered);
    altered.properties.putAll(rules(table));
    AlteredRows rows = new AlteredRows(table, altered, wanted.nullMisfits());
    boolean rewrites = altered.needsRewrite();
    boolean changesKey = altered.changesKey();
    if (rewrites || changesKey) {
      rows.check();
    }
    Table history = rewrites ? HistoryTable.find(lake, spec.name()) : null;
    if (history != null
        && (!dryRun || !history.schema().sameSchema(HistoryTable.schemaOf(table.schema())))) {
      HistoryCommit.settle(lake.load(spec.name()), history);
      history.refresh();
    }
    AlteredRows versions =
        history == null ? null : new AlteredRows(history, altered, wanted.nullMisfits());
    if (versions != null) {
      versions.check();
    }
    if (!dryRun) {
      List<DataFile> written = rewrites ? rows.write() : List.of();
      if (history != null && versions != null) {
        altered.properties.put(
            HistoryCommit.PENDING,
            HistoryCommit.prepare(
                history,
                new HistoryWrites(versions.write(), List.of(), List.of()),
                Map.of(),
                true));
      }
      if (changesKey) {
        keepErased(table, altered);
        String now = Long.toString(RecordCells.micros(Instant.now()));
        altered.properties.put(TableRules.KEY_CHANGED, now);
        int former = new TableRules(table.properties()).named(TableRules.FORMER_KEY).size();
        if (altered.properties.containsKey(TableRules.FORMER_KEY + former)) {
          altered.properties.put(TableRules.KEY_CHANGED + "." + former, now);
        }
      }
      Schema schema = altered.schema();
      commit.commit(
          table,
          changesKey
              ? commit.ledger().afterKey(Companions.keyNames(table.schema()))
              : commit.ledger(),
          staged -> {
            SnapshotLayout old =
                SnapshotLayout.of(staged, rewrites ? staged.currentSnapshot() : null);
            UpdateProperties update = staged.updateProperties();
            altered.properties.forEach(
                (name, value) -> {
                  if (value == null) {
                    update.remove(name);
                  } else {
                    update.set(name, value);
                  }
                });
            if (rewrites || changesKey) {
              update.set(
                  TableRules.REWRITTEN, Long.toString(Lake.metadata(staged).nextSequenceNumber()));
            }
            update.commit();
            Tables.setSchema(staged, schema);
            if (wanted.partitionBy() != null) {
              Partitioning.change(staged, wanted.partitionBy());
            }
            return new FileChanges(
                written, List.of(), List.copyOf(old.data().values()), old.deletes());
          });
      Table now = lake.load(spec.name());
      Tables.deleted(lake, spec, now);
      Tables.copyRules(now, Tables.rejects(lake, spec));
      HistoryStart.run(lake, spec, now);
    }
    return new Result(altered.steps, rewrites ? rows.rows() : 0, rows.misfits());
  }
}
