package dev.tidemark.commit;

import dev.tidemark.common.Counts;
import dev.tidemark.merge.Truncates;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The committables that one commit consists of, added up. */
final class PendingCommit {
  final Counts counts = new Counts();

  final long checkpoint;
  private final List<Committable> committables;

  PendingCommit(List<Committable> committables, long checkpoint) {
    this.checkpoint = checkpoint;
    this.committables = committables;
    for (Committable committable : committables) {
      counts.add(committable.counts());
      if (committable.progress() != null) {
        counts.add(committable.progress().counts());
      }
    }
  }

  boolean isEmpty() {
    return committables.isEmpty();
  }

  /** What changes the table's rows, by task, each oldest first. */
  Collection<List<TableWrites>> writes(String table) {
    Map<Integer, List<TableWrites>> byTask = new TreeMap<>();
    for (Committable committable : committables) {
      TableWrites writes = committable.writes().get(table);
      if (writes != null && writes.changesRows()) {
        byTask.computeIfAbsent(committable.task(), task -> new ArrayList<>()).add(writes);
      }
    }
    return byTask.values();
  }

  /** The tokens at which tasks read {@code table}; positions are read only from the main one. */
  Set<String> seenTokens(String table, boolean main) {
    Set<String> tokens = new HashSet<>();
    for (Committable committable : committables) {
      Optional.ofNullable(committable.writes().get(table))
          .map(TableWrites::seenTokens)
          .ifPresent(tokens::addAll);
      if (main && committable.progress() != null) {
        tokens.addAll(committable.progress().tokens());
      }
    }
    return tokens;
  }

  /** The source time of the change that has waited longest, if any has one. */
  OptionalLong oldestChangeMicros() {
    return committables.stream()
        .mapToLong(Committable::oldestChangeMicros)
        .filter(micros -> micros > 0)
        .min();
  }

  Map<String, Position> positionsAfter(Map<String, Position> before, boolean replay) {
    Map<String, Position> positions = new TreeMap<>(before);
    for (Committable committable : committables) {
      Progress progress = committable.progress();
      if (progress != null) {
        positions.compute(committable.feed(), (feed, known) -> progress.after(known, replay));
      }
    }
    return positions;
  }

  @Nullable String truncatedAt(Ledger ledger) {
    Truncates truncates = new Truncates().addAll(ledger.truncatedAt());
    committables.forEach(committable -> truncates.addAll(committable.truncatedAt()));
    return truncates.encode();
  }

  /** Whether a task still held changes back when it last reported. */
  boolean hasWaitingChanges() {
    Map<Integer, Boolean> byTask = new HashMap<>();
    committables.forEach(committable -> byTask.put(committable.task(), committable.waiting()));
    return byTask.containsValue(true);
  }

  /** The feed that it is from. */
  Optional<String> origin() {
    return committables.stream().map(Committable::feed).findFirst();
  }

  List<Publication> publications() {
    return committables.stream().flatMap(each -> Stream.ofNullable(each.publication())).toList();
  }

  HistoryWrites history() {
    return committables.stream()
        .map(Committable::history)
        .reduce(HistoryWrites.NONE, HistoryWrites::plus);
  }

  Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>();
    committables.forEach(committable -> properties.putAll(committable.properties()));
    return properties;
  }

  /**
   * The database's position that the rows stand at after this commit, if they are read from one.
   */
  Optional<Long> cut(Ledger after) {
    return origin().map(after.positions(LogPosition.class)::get).map(LogPosition::position);
  }
}
