package dev.tidemark.source.database;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.LogPosition;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Advice;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.feed.Routing;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableChecks;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * How a table goes on, by its ledger and the database. The launcher and the job decide it alike.
 *
 * @param bookmark null if it needs a snapshot
 * @param reason why a table that exists needs one
 */
public record TableStart(@Nullable LogPosition bookmark, @Nullable String reason) {
  /** What holds for all tables at one moment. */
  public record Context(
      Lake lake,
      DatabaseInput input,
      String runId,
      String logId,
      boolean hasSlots,
      Function<Long, Optional<String>> gaps) {
    public static Context of(Lake lake, DatabaseInput input, String runId, Database database) {
      return new Context(
          lake, input, runId, database.logId(), database.hasSlots(), database.gaps(input.slot()));
    }
  }

  /** Throws if the log has a gap that the user has not accepted. */
  public static TableStart of(
      Context context, TableSpec spec, @Nullable Table table, DatabaseTable source) {
    Routing.checkNotMixed(spec, table, source.name().feed());
    LogPosition stored = Ledger.of(table).positions(LogPosition.class).get(source.name().feed());
    if (table == null || stored == null) {
      return new TableStart(null, null);
    }
    if (context.input().resnapshot() && !stored.get(LogPosition.RUN).equals(context.runId())) {
      return new TableStart(null, "that was asked for");
    }
    if (stored.position() == Ledger.FROM_START
        || !Ledger.holds(table, spec.name(), context.lake())) {
      return new TableStart(null, "another writer has changed " + spec.name() + " or a companion");
    }
    boolean reshaped = !source.shape().followsFrom(stored.get(LogPosition.SHAPE));
    if (reshaped && stored.logId().equals(context.logId())) {
      // No log is kept for a table that waits for its snapshot, so a gap would be no news.
      return new TableStart(null, FollowedTable.RESHAPED);
    }
    Optional<String> gap =
        !stored.logId().equals(context.logId())
            ? Optional.of(
                "The database is not the one that the table was read from, or it was restored or"
                    + " has failed over.")
            : !stored.slot().equals(context.input().slot()) && context.hasSlots()
                ? Optional.of(
                    "The table was read from the replication slot "
                        + stored.slot()
                        + ", and this job has "
                        + context.input().slot()
                        + ".")
                : context.gaps().apply(stored.position());
    boolean accepted =
        Ledger.of(table).place().equals(table.properties().get(TableRules.ACCEPTED_GAP));
    if (gap.isPresent() && !context.input().acceptGap() && !accepted) {
      throw TidemarkException.failed(
              gap.get()
                  + " So changes of "
                  + source.name()
                  + " may be missing from "
                  + spec.name()
                  + ". Run once with --resnapshot, which takes a new snapshot of every table and"
                  + " removes the rows that were deleted meanwhile; --accept-gap does so only where"
                  + " there is a gap.")
          .mendedBy(List.of("--accept-gap"));
    }
    if (gap.isPresent()) {
      return new TableStart(null, "the log no longer has its position");
    }
    return accepted ? new TableStart(null, "that was asked for") : new TableStart(stored, null);
  }

  public static void refuseProblems(List<Advice> advice) {
    advice.stream()
        .filter(Advice::blocks)
        .findFirst()
        .ifPresent(
            problem -> {
              throw TidemarkException.refused(problem.inOneLine());
            });
  }

  /** Refuses a table that cannot be mirrored as it is. */
  public static void check(Lake lake, TableSpec spec, @Nullable Table table, DatabaseTable source) {
    refuseProblems(source.advice());
    TableRules rules = TableRules.of(spec, TableRules.stored(lake, spec.name(), table));
    if (table != null) {
      TableChecks.check(spec, table);
    } else if ((source.key().isEmpty() || source.hasGeneratedKey())
        && rules.keyForNewTable(spec).isEmpty()
        && !rules.has(TableRules.APPEND_ONLY)) {
      throw TidemarkException.refused(
              source.name()
                  + (source.key().isEmpty()
                      ? " has no primary key. Give it one,"
                      : " has a generated column in its primary key, and those are not mirrored."
                          + " Give it another key,")
                  + " or name the columns that identify a row with"
                  + " --key, or keep every insert with --append-only.")
          .mendedBy(spec.isOneOfSeveral() ? List.of("--append-only") : List.of());
    }
  }

  /** Whether the mirror keeps every insert, or will once it exists. */
  static boolean isAppendOnly(
      Lake lake, TableSpec spec, @Nullable Table table, DatabaseTable source) {
    TableRules rules = TableRules.of(spec, TableRules.stored(lake, spec.name(), table));
    return table != null
        ? Companions.isAppendOnly(table.schema())
        : TableRules.ALWAYS.equals(rules.get(TableRules.APPEND_ONLY))
            || ((source.key().isEmpty() || source.hasGeneratedKey())
                && rules.keyForNewTable(spec).isEmpty());
  }

  /** Whether the mirror's rows are found by other columns than the source's primary key. */
  public static boolean hasOwnKey(
      Lake lake, TableSpec spec, @Nullable Table table, DatabaseTable source) {
    TableRules rules = TableRules.of(spec, TableRules.stored(lake, spec.name(), table));
    List<String> key =
        table == null || table.schema().identifierFieldIds().isEmpty()
            ? rules.keyForNewTable(spec)
            : Companions.isAppendOnly(table.schema())
                ? List.of()
                : Companions.keyNames(table.schema());
    return !key.isEmpty()
        && !rules.has(TableRules.SOURCE_KEY)
        && !TableRules.isSameKey(key, rules.columnsOf(source.key()));
  }
}
