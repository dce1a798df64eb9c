package dev.tidemark.run;

import dev.tidemark.change.Change;
import dev.tidemark.commit.CatalogSchema;
import dev.tidemark.commit.Tables;
import dev.tidemark.common.Counts;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.Nearest;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.RejectCause;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.print.Console;
import dev.tidemark.query.UserColumns;
import dev.tidemark.table.DraftSchema;
import dev.tidemark.table.Lake;
import dev.tidemark.table.Partitioning;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.UnmatchedRules;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Tries the first records against a draft of the table. What is wrong with a stream as a whole is
 * then refused before anything is written, and a new table's types come from many records.
 */
final class Sample implements EventDecoder.Listener {
  private static final int ENOUGH_REJECTS = 10;

  /**
   * Each change of a schema is a commit, and a whole schema more in the table's metadata. After so
   * many, the sample goes on until as many records as the next figure have brought no new column.
   */
  private static final int MANY_ADDITIONS = 4;

  private static final int QUIET_RECORDS = 1_000;

  private final TableSpec spec;
  private final boolean isNew;
  private final DraftSchema draft;
  private final Counts counts = new Counts();
  private final EventDecoder decoder;
  private String reason = "";
  private RejectCause about = RejectCause.CONTENT;
  private boolean usable;
  private boolean stopped;
  private long oldestMicros = Long.MAX_VALUE;
  private final @Nullable Schema stored;
  private final int storedLastId;
  private int additions;
  private long lastAddition;
  private boolean overflows;

  /** The first record that the table has no room for, if that is a reason to refuse them all. */
  private @Nullable String tooWide;

  Sample(TableSpec spec, @Nullable Table table, Mirror stored) {
    this.spec = spec;
    this.isNew = table == null;
    this.stored = table == null ? null : table.schema();
    draft = new DraftSchema(table, stored);
    storedLastId = draft.lastColumnId();
    decoder = new EventDecoder(spec, draft, OnBadRecord.ALWAYS_REJECT, this, counts);
  }

  /** Returns false when there is no use in going on. */
  boolean add(RawRecord record) {
    int width = width();
    overflows = false;
    try {
      if (!stopped) {
        decoder.decode(record);
      }
    } catch (TidemarkException e) {
      if (e.exitCode() == ExitCode.REFUSED) {
        throw e;
      }
      // The job reports it when it gets there.
      stopped = true;
    }
    if (width() > width) {
      additions++;
      lastAddition = counts.get(Counts.Kind.EVENTS);
    }
    if (overflows && (isNew || record.origin().isFile())) {
      tooWide = record.place() + ". " + reason;
      stopped = true;
    }
    return !stopped;
  }

  private int width() {
    Schema schema = draft.schema();
    return schema == null ? 0 : schema.columns().size();
  }

  /** Whether the records keep bringing new columns, so that the sample should go on. */
  boolean isGrowing() {
    return additions >= MANY_ADDITIONS
        && counts.get(Counts.Kind.EVENTS) < lastAddition + QUIET_RECORDS;
  }

  /** Whether it has met a record that does not fit those before it. */
  boolean isStopped() {
    return stopped;
  }

  /** The time of its oldest change. */
  long oldestMicros() {
    return oldestMicros;
  }

  @Override
  public void accept(Change change) {
    usable |= change.kind() != Change.REJECT;
    if (change.kind() != Change.REJECT) {
      oldestMicros = Math.min(oldestMicros, change.version().micros());
    }
  }

  @Override
  public void rejected(RejectCause what, String why) {
    overflows = what == RejectCause.WIDTH;
    if (reason.isEmpty() || what == RejectCause.FORMAT || overflows) {
      about = what;
      reason = why;
    }
  }

  /** Refuses a source whose records are all unusable, and tells of inferred and unused types. */
  void judge(String source, boolean firstRead, OnBadRecord onBadRecord, Console console) {
    boolean hopeless =
        counts.get(Counts.Kind.REJECTED) >= ENOUGH_REJECTS || about.isOfWholeStream();
    boolean rejectsAll =
        Objects.requireNonNullElse(draft.mirror().find(Chosen.ON_BAD_RECORD), onBadRecord)
            == OnBadRecord.ALWAYS_REJECT;
    if (tooWide != null && !rejectsAll) {
      throw TidemarkException.refused(
          "Cannot use "
              + tooWide
              + " To store such records as rejects instead, use --on-bad-record always-reject.");
    }
    if (!usable && firstRead && hopeless && !rejectsAll) {
      throw TidemarkException.refused(
          ("No record at the start of %s can be used. %s To store them all as rejects instead,"
                  + " use --on-bad-record always-reject.")
              .formatted(source, reason));
    }
    Schema schema = draft.schema();
    if (schema == null) {
      return;
    }
    if (isNew) {
      Partitioning.partitioning(spec, schema);
    }
    new UnmatchedRules(spec, draft.mirror())
        .check(UserColumns.ofSource(schema).stream().map(NestedField::name).toList());
    if (!decoder.inferredTypes().isEmpty()) {
      console.say(
          source
              + " has no schemas; inferred "
              + decoder.inferredTypes().entrySet().stream()
                  .map(column -> column.getKey() + "=" + column.getValue())
                  .collect(Collectors.joining(", "))
              + ". Dates and timestamps look like numbers. A column keeps its first type, so for"
              + " others use a new table with --column-type.");
    }
    List<String> columns = schema.columns().stream().map(NestedField::name).toList();
    spec.columnTypes()
        .forEach(
            (name, declared) -> {
              NestedField column = schema.asStruct().field(name);
              if (column == null && !spec.isOneOfSeveral()) {
                console.warnOnce(
                    "--column-type names %s, which %s does not have yet.%s"
                        .formatted(name, spec.name(), Nearest.hint(name, columns)));
              } else if (column != null
                  && column.type().isPrimitiveType()
                  && !column.type().equals(declared.type())) {
                console.warnOnce(
                    "%s stays %s in %s; --column-type cannot change a column that exists."
                        .formatted(name, column.type(), spec.name()));
              }
            });
  }

  /** Creates the table, or gives the one that exists its many new columns in one commit. */
  void createTable(Lake lake) {
    Schema schema = draft.schema();
    if (isNew && schema != null) {
      Tables.create(lake, spec.withRulesOf(draft.mirror()), schema);
    } else if (stored != null && schema != null && additions >= MANY_ADDITIONS) {
      CatalogSchema table = new CatalogSchema(lake, spec);
      Schema now = table.schema();
      if (now != null && now.sameSchema(stored) && table.lastColumnId() == storedLastId) {
        table.change(schema);
      }
    }
  }
}
