package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * Names the rows of an append-only table by when and where they were inserted, and by what they
 * hold.
 */
public final class RowIds {
  private static final int HASH_BYTES = 12;

  /** Consecutive records of one partition that have the same place in the log. */
  private record Run(ByteBuffer place, long firstOffset) {}

  private final MessageDigest digest = DigestUtils.getSha256Digest();
  private final Map<Integer, Run> runs = new HashMap<>();

  Change append(Version version, ByteReader row, RawRecord record, ByteReader reject) {
    ByteWriter place = placeOf(version);
    ByteBuffer here = ByteBuffer.wrap(place.toBytes());
    // The first run may have begun before this reader did.
    Run run =
        runs.compute(
            version.stream(),
            (stream, last) ->
                last != null && last.place().equals(here)
                    ? last
                    : new Run(here, last == null ? 0 : record.offset()));
    String id = name(version, place, row);
    return new Change(
        Change.APPEND,
        0,
        new ByteReader(id.getBytes(UTF_8)),
        version,
        row,
        reject,
        (int) Math.min(Integer.MAX_VALUE, record.offset() - run.firstOffset()));
  }

  /** The name of a row with these cells, without the number that tells twins apart. */
  public String name(Version version, ByteReader row) {
    return name(version, placeOf(version), row);
  }

  private String name(Version version, ByteWriter place, ByteReader row) {
    digest.update(place.array(), 0, place.size());
    digest.update(row.array(), row.position(), row.end() - row.position());
    return prefix(version.sourceMicros())
        + HexFormat.of().formatHex(digest.digest(), 0, HASH_BYTES);
  }

  /** What the names of the rows of this source time start with. */
  public static String prefix(long sourceMicros) {
    return HexFormat.of().toHexDigits(sourceMicros);
  }

  private static ByteWriter placeOf(Version version) {
    ByteWriter place = new ByteWriter();
    boolean read = version.origin() != Version.STREAMED;
    // No snapshot is delivered twice, so a read's emission time belongs to its name.
    for (long part :
        new long[] {
          version.sourceTable(),
          // PostgreSQL's first part is the previous commit, which a connector forgets when it
          // starts.
          version.log() == Version.PLAIN_LOG && version.position2() != 0 ? 0 : version.position1(),
          version.position2(),
          version.position3(),
          version.row(),
          read ? version.emissionNanos() : 0
        }) {
      place.writeSigned(part);
    }
    if (!version.hasPosition()) {
      place.writeSigned(version.stream());
      place.writeSigned(version.offset());
    }
    return place;
  }
}
