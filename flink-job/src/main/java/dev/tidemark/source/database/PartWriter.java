package dev.tidemark.source.database;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.commit.CatalogSchema;
import dev.tidemark.common.Counts;
import dev.tidemark.decode.EventDecoder;
import dev.tidemark.decode.RawRecord;
import dev.tidemark.load.Load;
import dev.tidemark.load.PartFiles;
import dev.tidemark.load.Seal;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.supervisor.TableAttempt;
import dev.tidemark.table.TableSpec;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.util.IOUtils;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** Decodes a table's records into the parts of a load, one part after another. */
final class PartWriter implements EventDecoder.Listener, AutoCloseable {
  private final JobPlan plan;
  private final TableSpec spec;
  private final String load;
  private final @Nullable Seal seal;
  private final CatalogSchema schema;
  private final EventDecoder decoder;
  private final Counts counts = new Counts();
  private @Nullable PartFiles files;

  /** That of the rows in data files, if they may go there. */
  private @Nullable Version version;

  /** The table's when the open part began. */
  private @Nullable Schema columns;

  private long position;
  private boolean sealed;
  private boolean leftValuesOut;

  /** {@code seal} is null for the log's changes, which are all newer than any erasure. */
  PartWriter(JobPlan plan, TableAttempt attempt, String load, @Nullable Seal seal) {
    this.seal = seal;
    this.plan = plan;
    this.spec = plan.spec(attempt);
    this.load = load;
    schema = new CatalogSchema(plan.lake(), spec);
    decoder = new EventDecoder(spec, schema, plan.onBadRecord(), this, counts);
  }

  Predicate<String> leftOut() {
    return schema.mirror().orElse(spec.chosen())::isLeftOut;
  }

  /** From now on, whole rows go into data files, with this version. */
  void useDataFiles(Version rows) {
    version = rows;
  }

  /** Creates or changes the table for rows like this one. */
  void expect(RawRecord record) {
    decoder.expect(record);
  }

  /** Returns whether the record has left out a value as unchanged. */
  boolean decode(RawRecord record, long transaction) {
    position = transaction;
    leftValuesOut = false;
    decoder.decode(record);
    return leftValuesOut;
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void accept(Change change) {
    if (change.kind() == Change.COLUMNS || change.kind() == Change.SNAPSHOT) {
      return;
    }
    if (files == null) {
      columns = schema.schema();
      sealed = false;
      files = new PartFiles(plan.lake().load(spec.name()), load, version);
    }
    boolean plain = change.kind() == Change.UPSERT && change.flags() == 0;
    if (plain && columns == schema.schema() && files.addRow(change.row())) {
      return;
    }
    if (change.mayMoveValues() && !schema.mirror().has(Learned.ONE_TASK)) {
      schema.edit(MirrorEdit.of(Learned.ONE_TASK, true));
    }
    leftValuesOut |= change.has(Change.HAS_UNCHANGED);
    if (seal != null && change.has(Change.ERASED_ROW)) {
      sealed = true;
      files.add(seal.close(change), position);
    } else {
      files.add(change, position);
    }
  }

  boolean isEmpty() {
    return files == null && counts.isEmpty();
  }

  /** Ends the part. */
  Load.Part take(long until) {
    try (PartFiles open = files) {
      files = null;
      return open == null
          ? new Load.Part(
              null, null, List.of(), until, false, plan.runId(), counts.drain().byLabel())
          : open.finish(until, sealed, plan.runId(), counts.drain());
    }
  }

  /** Gives up the part. Another may follow. */
  @Override
  public void close() {
    IOUtils.closeQuietly(files);
    files = null;
    counts.drain();
  }
}
