package dev.tidemark.correct;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Serializable;
import java.util.function.Predicate;
import java.util.zip.GZIPInputStream;
import org.apache.commons.lang3.StringUtils;
import org.roaringbitmap.RoaringBitmap;

/**
 * What a look at the table has found for a file: records that would change nothing, and deletes for
 * the rows that it lacks.
 *
 * @param unchanged the numbers of the records that equal their rows, and are not written again
 * @param stale those of the records whose version column is behind the stored row's
 * @param deletes gzipped lines, each a key, a tab and a value
 */
@SuppressWarnings("ArrayRecordComponent")
public record FileEdits(RoaringBitmap unchanged, RoaringBitmap stale, byte[] deletes)
    implements Serializable {
  public static final FileEdits NONE =
      new FileEdits(new RoaringBitmap(), new RoaringBitmap(), new byte[0]);

  public boolean leavesOut(RawRecord record) {
    return unchanged.contains((int) record.offset()) || stale.contains((int) record.offset());
  }

  /** Their numbers go on from {@code first}. */
  void forEachDelete(Origin origin, long first, long arrivalMicros, Predicate<RawRecord> action)
      throws IOException {
    if (deletes.length > 0) {
      try (BufferedReader lines =
          new BufferedReader(
              new InputStreamReader(
                  new GZIPInputStream(new ByteArrayInputStream(deletes)), UTF_8))) {
        DebeziumEvent event = new DebeziumEvent();
        long number = first;
        String line = lines.readLine();
        while (line != null && action.test(delete(origin, number++, arrivalMicros, line, event))) {
          line = lines.readLine();
        }
      }
    }
  }

  public static RawRecord delete(
      Origin origin, long number, long arrivalMicros, String line, DebeziumEvent event) {
    return new RawRecord(
        origin,
        number,
        0,
        arrivalMicros,
        event.of(
            UTF_8.encode(StringUtils.substringBefore(line, '\t')),
            UTF_8.encode(StringUtils.substringAfter(line, '\t'))));
  }
}
