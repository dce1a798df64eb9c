package dev.tidemark.merge;

import dev.tidemark.change.Change;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RejectRows;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The time before which deletes may have been forgotten. An older change to a key without a row
 * cannot be judged, so it is never applied.
 *
 * <p>A task proposes a horizon together with its rows. It forgets deletes only once it finds that
 * horizon in the table, so the changes that a restart reads again were never judged by an earlier
 * one.
 */
public final class Horizon {

  private static final long NONE = Long.MIN_VALUE;

  /** A stream that has been silent for this long is taken to have been read to its end. */
  private static final Duration SILENCE = Duration.ofMinutes(1);

  private final String source;
  private boolean mirrorsSource;
  private final long retentionMicros;
  private final Map<Integer, Origin> origins = new HashMap<>();

  /** By stream, the offsets below which the table has seen every record. */
  private final Map<Integer, Long> seen = new HashMap<>();

  /** By stream, how far it has been read. */
  private final Map<Integer, Reached> reached = new HashMap<>();

  /** The change with the highest offset, and since when no other has come. */
  private static final class Reached {
    long offset;
    long micros;
    @Nullable Instant since;
  }

  private long micros = NONE;
  private long proposed = NONE;
  private long forgotten = NONE;

  /**
   * @param source the name of the topic or the file
   * @param mirror the table's
   */
  public Horizon(String source, Mirror mirror) {
    this.source = source;
    this.retentionMicros = TimeUnit.MILLISECONDS.toMicros(mirror.get(Chosen.DELETED_KEY_RETENTION));
  }

  /** For a table that remembers every delete. */
  public static Horizon none() {
    return new Horizon("", Mirror.NONE);
  }

  /**
   * Takes what the table holds now.
   *
   * @param offsets by partition, the first offset that the table has not seen
   * @param mirrorsSource whether it has had events of a connector
   */
  public void adopt(Mirror mirror, Map<Origin, Long> offsets, boolean mirrorsSource) {
    micros = Math.max(micros, mirror.get(Committed.HORIZON));
    this.mirrorsSource |= mirrorsSource;
    offsets.forEach(
        (origin, next) -> {
          origins.put(origin.stream(), origin);
          seen.put(origin.stream(), next);
        });
  }

  /** Whether the table may have a later horizon by now. */
  public boolean mayAdvance() {
    return retentionMicros > 0;
  }

  /** Whether a proposal has yet to show in the table. */
  public boolean isPending() {
    return proposed > micros;
  }

  /**
   * Snapshot reads, tombstones and corrections are dated when they are sent, however far behind
   * their stream is.
   */
  void note(Change change) {
    Version version = change.version();
    if (retentionMicros == 0
        || version.origin() != Version.STREAMED
        || change.kind() == Change.TOMBSTONE) {
      return;
    }
    boolean plain = change.has(Change.PARTIAL);
    mirrorsSource |= !plain;
    if (!plain || !mirrorsSource) {
      Reached stream = reached.computeIfAbsent(version.stream(), unused -> new Reached());
      if (version.offset() >= stream.offset) {
        stream.offset = version.offset();
        stream.micros = earliest(version);
      }
      stream.since = null;
    }
  }

  /**
   * A later value for the property, if there is one that is worth a pass over the index. It follows
   * the changes and not the clock, and of those the partition that is furthest behind. So a job
   * that catches up on old events rejects none of them.
   */
  public Optional<Long> propose(Instant now) {
    reached
        .values()
        .forEach(stream -> stream.since = Objects.requireNonNullElse(stream.since, now));
    reached.values().removeIf(stream -> now.minus(SILENCE).isAfter(stream.since));
    long slowest = reached.values().stream().mapToLong(stream -> stream.micros).min().orElse(0);
    long next = Math.min(slowest, RecordCells.micros(now)) - retentionMicros;
    if (next > 0 && next - retentionMicros / 10 > micros) {
      proposed = Math.max(proposed, next);
    }
    return isPending() ? Optional.of(proposed) : Optional.empty();
  }

  /** Returns whether there are further deletes to forget since the last call. */
  boolean takeAdvance() {
    boolean advanced = micros > forgotten;
    forgotten = micros;
    return advanced;
  }

  /** Whether a forgotten delete could be newer than this change. */
  boolean covers(Version change) {
    return micros != NONE && !change.isDirect() && earliest(change) < micros;
  }

  /** Whether the table has judged this very record before, as it has in a replay. */
  boolean isRepeat(Version change) {
    return change.offset() < seen.getOrDefault(change.stream(), Long.MIN_VALUE);
  }

  /**
   * Whether the horizon keeps out all that this delete does. It cannot for one that is not ordered
   * by time, and an erased key stays out for good.
   */
  boolean mayForget(Version delete) {
    long latest = Math.max(delete.sourceMicros(), delete.emissionNanos() / 1000);
    return !delete.isErased()
        && delete.log() != Version.COLUMN
        && (delete.sourceMicros() != 0 || !delete.hasPosition())
        && Math.max(latest, delete.micros()) < micros;
  }

  private static long earliest(Version change) {
    long source = change.log() == Version.COLUMN ? 0 : change.sourceMicros();
    long emission = change.emissionNanos() / 1000;
    return source != 0 && emission != 0
        ? Math.min(source, emission)
        : source != 0 || emission != 0 ? source + emission : change.arrivalMicros();
  }

  /** Names the record of this change, for a reject. */
  ByteReader pointerTo(Version change) {
    Origin origin =
        origins.getOrDefault(
            change.stream(),
            new Origin(
                source, -1, Integer.toHexString(change.stream()), change.stream(), false, false));
    return RejectRows.pointer(origin, change.offset(), "/horizon");
  }
}
