package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.OnBadRecord;
import dev.tidemark.common.RejectCause;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.SchemaStore;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decides whether an unusable record is stored as a reject, or stops the job. */
final class BadRecordPolicy {

  private static final int FOREIGN_IN_A_ROW = 100;

  private static final int REJECTS_BEFORE_ANY_ROW = 1_000;

  /** In a job with several tables, no sample has judged the start of a topic that appears later. */
  private static final int REJECTS_BEFORE_A_PAUSE = 10;

  private static final List<String> ALWAYS_REJECT = List.of("--on-bad-record", "always-reject");

  private final OnBadRecord onBadRecord;
  private final boolean canPause;
  private final SchemaStore store;

  private int foreignInARow;

  private int rejectsInARow;

  BadRecordPolicy(OnBadRecord onBadRecord, SchemaStore store, boolean canPause) {
    this.canPause = canPause;
    this.onBadRecord = onBadRecord;
    this.store = store;
  }

  void sawGoodRecord() {
    foreignInARow = 0;
    rejectsInARow = 0;
  }

  /** Returns what to store as the record's fault, or throws if the job has to stop. */
  BadRecordException judge(RawRecord record, BadRecordException found) {
    // On Kafka, only Avro that could not be read comes with its problem.
    String foreign =
        record.problem() != null && !record.origin().isFile()
            ? record.problem()
            : foreignFormat(record.event().print().value());
    foreignInARow = foreign == null ? 0 : foreignInARow + 1;
    BadRecordException fault =
        foreign == null ? found : new BadRecordException(RejectCause.FORMAT, foreign);
    if (onBadRecord == OnBadRecord.STOP) {
      throw TidemarkException.failed(
              "Stopped at %s. %s To store such records as rejects and go on, use --on-bad-record reject."
                  .formatted(record.place(), fault.getMessage()))
          .mendedBy(List.of("--on-bad-record", "reject"));
    }
    rejectsInARow++;
    boolean hopeless =
        rejectsInARow >= (canPause ? REJECTS_BEFORE_A_PAUSE : REJECTS_BEFORE_ANY_ROW)
            || (canPause && fault.rejectCause().isOfWholeStream());
    if (hopeless && store.schema() == null) {
      store.reload();
    }
    boolean wrongAsAWhole =
        foreignInARow >= FOREIGN_IN_A_ROW || (hopeless && store.schema() == null);
    if (wrongAsAWhole && onBadRecord == OnBadRecord.REJECT) {
      throw TidemarkException.failed(
              "No record up to %s can be used. %s To store them all as rejects instead, use --on-bad-record always-reject."
                  .formatted(record.place(), fault.getMessage()),
              canPause ? fault : null)
          .mendedBy(
              fault.rejectCause() == RejectCause.NO_KEY ? List.of("--append-only") : ALWAYS_REJECT);
    }
    return fault;
  }

  /** Names the format of a value that is not JSON, where its first bytes tell. */
  static @Nullable String foreignFormat(byte @Nullable [] value) {
    if (value == null) {
      return null;
    }
    if (value.length > 5 && value[0] == 0) {
      return "The value looks like Avro or Protobuf from a schema registry, not JSON. For Avro,"
          + " give --schema-registry. Or set the connector's key.converter and"
          + " value.converter to org.apache.kafka.connect.json.JsonConverter.";
    }
    if (new String(value, 0, Math.min(value.length, 7), ISO_8859_1).equals("Struct{")) {
      return "The value was written by StringConverter, not as JSON. Set the connector's"
          + " key.converter and value.converter to"
          + " org.apache.kafka.connect.json.JsonConverter.";
    }
    return null;
  }
}
