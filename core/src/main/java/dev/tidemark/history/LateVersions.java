package dev.tidemark.history;

import dev.tidemark.change.Version;
import dev.tidemark.commit.HistoryWrites;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.SpillSort;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.merge.Truncates;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.OfCompanion;
import dev.tidemark.table.Companions;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/**
 * The versions that may be late or repeats, which one task looks up in the history together at a
 * commit. Most are repeats, and are known by a few columns of the files around their time. Only the
 * others need their keys' whole histories.
 */
final class LateVersions implements AutoCloseable {
  /**
   * A checkpoint completes only after the commits before it, so older writes are in the history.
   */
  private static final int WRITES_REMEMBERED = 16;

  private static final long HEAP_BYTES = 8 << 20;
  private static final byte[] UNSORTED = {};

  private final KeyShard shard;
  private final KeyIndex index;
  private final Orders orders;
  private final HistoryFiles files;
  private final boolean hasMoves;
  private final Deque<HistoryWrites> maybeUncommitted = new ArrayDeque<>();
  private final List<String> retracted = new ArrayList<>();
  private SpillSort waiting = new SpillSort(HEAP_BYTES, Long.MAX_VALUE);
  private long earliest = Long.MAX_VALUE;
  private long latest = Long.MIN_VALUE;
  private boolean allKeys;

  /** Whether a version has come after its truncate, and may be a part of a move. */
  private boolean seeksMoves;

  /**
   * @param index what the table holds of each key
   * @param hasMoves whether keys of this table change beside unchanged large values
   */
  LateVersions(
      KeyShard shard, KeyIndex index, Orders orders, HistoryFiles files, boolean hasMoves) {
    this.hasMoves = hasMoves;
    this.shard = shard;
    this.index = index;
    this.orders = orders;
    this.files = files;
  }

  void add(RowVersion version) {
    waiting.add(UNSORTED, version.toBytes());
    earliest = Math.min(earliest, version.validFrom());
    latest = Math.max(latest, version.validFrom());
  }

  /** For a truncate that has come after later changes. */
  void reviewAllKeys() {
    allKeys = true;
  }

  boolean isEmpty() {
    return !allKeys && earliest > latest;
  }

  /** Adds to the files what the history lacks. {@code onAdded} gets each such version. */
  void place(Table history, Schema table, List<Version> truncates, Consumer<RowVersion> onAdded) {
    List<String> recent =
        Stream.concat(
                maybeUncommitted.stream().flatMap(writes -> writes.files().stream()),
                files.flush().stream())
            .map(SnapshotFiles::path)
            .toList();
    Set<String> gone =
        maybeUncommitted.stream()
            .flatMap(writes -> writes.retracted().stream())
            .collect(Collectors.toSet());
    Truncates newest = new Truncates();
    truncates.forEach(newest::add);
    try (SortedVersions versions = new SortedVersions();
        KeyIndex keys = new KeyIndex(shard.scratch(), 0)) {
      boolean any =
          forEachUnseen(
              history,
              recent,
              gone,
              version -> {
                versions.add(version);
                keys.find(version.keyCells());
                seeksMoves |= hasMoves && newest.cover(version.version());
              });
      if (any || allKeys) {
        scan(
            new HistoryScan(history, HistoryTable.valuesOf(table)),
            Expressions.alwaysTrue(),
            recent,
            gone,
            key -> (allKeys || seeksMoves) ? shard.owns(key) : keys.get(key) != null,
            versions::add);
        Placement rules =
            new Placement(
                Companions.keyOf(table),
                truncates,
                Objects.requireNonNullElse(
                    Mirror.of(history).find(OfCompanion.HISTORY_EXPIRED), Long.MIN_VALUE));
        // Each pass follows the moved rows over one more key.
        for (boolean news = seeksMoves; news; news = rules.formerRows.takeNews()) {
          forEachKey(versions, ofKey -> wanted(rules, ofKey));
        }
        forEachKey(
            versions,
            ofKey -> {
              if (allKeys
                  || keys.get(ofKey.get(0).keyCells()) != null
                  || ofKey.stream().anyMatch(RowVersion::isMoved)) {
                place(rules, ofKey, onAdded);
              }
            });
      }
    }
    close();
    waiting = new SpillSort(HEAP_BYTES, Long.MAX_VALUE);
    earliest = Long.MAX_VALUE;
    latest = Long.MIN_VALUE;
    allKeys = false;
    seeksMoves = false;
  }

  private static void forEachKey(SortedVersions versions, Consumer<List<RowVersion>> action) {
    List<RowVersion> ofKey = new ArrayList<>();
    versions.forEach(
        (version, next) -> {
          // A recent file may have been committed and compacted, so that its rows come twice.
          if (next == null || version.order().isEmpty() || !version.order().equals(next.order())) {
            ofKey.add(version);
          }
          if (next == null) {
            action.accept(ofKey);
            ofKey.clear();
          }
        });
  }

  private static void scan(
      HistoryScan scan,
      Expression filter,
      List<String> recent,
      Set<String> gone,
      Predicate<ByteReader> wanted,
      Consumer<RowVersion> action) {
    Consumer<RowVersion> unlessGone =
        version -> {
          if (gone.isEmpty() || !gone.contains(version.name())) {
            action.accept(version);
          }
        };
    scan.forEach(filter, wanted, unlessGone);
    scan.forEach(recent, wanted, unlessGone);
  }

  /** Passes on those of which the history has no exact copy, and returns whether there are any. */
  private boolean forEachUnseen(
      Table history, List<String> recent, Set<String> gone, Consumer<RowVersion> action) {
    if (earliest > latest) {
      return false;
    }
    boolean any = false;
    try (KeyIndex copies = new KeyIndex(shard.scratch(), 0)) {
      waiting.forEach(entry -> copies.find(identity(RowVersion.read(entry.value()))));
      String time = HistoryTable.VALID_FROM.name();
      scan(
          new HistoryScan(history, List.of()),
          Expressions.and(
              Expressions.greaterThanOrEqual(time, earliest),
              Expressions.lessThanOrEqual(time, latest)),
          recent,
          gone,
          shard::owns,
          stored ->
              Optional.ofNullable(copies.get(identity(stored)))
                  .ifPresent(seen -> seen.setReference(1)));
      for (SpillSort.Entry entry : waiting) {
        RowVersion version = RowVersion.read(entry.value());
        if (copies.find(identity(version)).reference() == 0) {
          action.accept(version);
          any = true;
        }
      }
    }
    return any;
  }

  /** Equal only for one change. A redelivery that won has to be looked at more closely. */
  private static ByteReader identity(RowVersion row) {
    Version version = row.version();
    ByteWriter out = new ByteWriter();
    out.writeBlock(row.keyCells());
    boolean clockless = version.emissionNanos() == 0 && !version.hasPosition();
    LongStream.of(
            version.content(),
            version.sourceMicros(),
            version.emissionNanos(),
            version.position1(),
            version.position2(),
            version.position3(),
            version.row(),
            clockless ? version.stream() : 0,
            clockless ? version.offset() : 0)
        .forEach(out::writeSigned);
    return out.view();
  }

  private List<RowVersion> wanted(Placement rules, List<RowVersion> given) {
    KeyState state = index.get(given.get(0).keyCells());
    return rules.of(
        given,
        state == null ? Version.UNKNOWN : state.version(),
        state != null && state.is(KeyState.LIVE));
  }

  private void place(Placement rules, List<RowVersion> given, Consumer<RowVersion> onAdded) {
    List<RowVersion> wanted = wanted(rules, given);
    Set<String> kept = wanted.stream().map(RowVersion::order).collect(Collectors.toSet());
    List<RowVersion> dropped =
        given.stream()
            .filter(each -> each.role() == RowVersion.Role.STORED && !kept.contains(each.order()))
            .toList();
    dropped.forEach(each -> retracted.add(each.name()));
    String low = "";
    for (int from = 0, to = 0; from < wanted.size(); from = ++to) {
      while (to < wanted.size() && wanted.get(to).order().isEmpty()) {
        to++;
      }
      String high = to < wanted.size() ? wanted.get(to).order() : orders.next();
      // A retraction names its row by the order, so no new row may get that of a retracted one.
      String floor =
          dropped.stream()
              .map(RowVersion::order)
              .filter(order -> order.compareTo(high) < 0)
              .reduce(low, ObjectUtils::max);
      List<String> places = Orders.between(floor, high, to - from);
      for (int i = from; i <= Math.min(to, wanted.size() - 1); i++) {
        RowVersion version = i < to ? wanted.get(i).at(places.get(i - from)) : wanted.get(i);
        if (version.role() != RowVersion.Role.STORED) {
          files.add(version);
          onAdded.accept(version);
        }
      }
      low = high;
    }
  }

  /** Closes the files, and returns what is to be committed. */
  HistoryWrites take(List<String> truncates) {
    HistoryWrites writes =
        new HistoryWrites(files.take(), List.copyOf(retracted), List.copyOf(truncates));
    retracted.clear();
    if (!writes.isEmpty()) {
      maybeUncommitted.add(writes);
    }
    if (maybeUncommitted.size() > WRITES_REMEMBERED) {
      maybeUncommitted.remove();
    }
    return writes;
  }

  @Override
  public void close() {
    waiting.close();
  }
}
