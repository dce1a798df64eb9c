package dev.tidemark.history;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.history.RowVersion.Role;
import dev.tidemark.merge.StoredRow;
import dev.tidemark.merge.Truncates;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Works out what one key's history has to be, given its stored versions and some that may be late
 * or repeats. The result is the one that the same changes give when they come in order.
 */
final class Placement {
  private final List<NestedField> keyColumns;
  private final List<Version> truncates;
  private final long expiredBefore;

  /** Goes from one key to the next. */
  final FormerRows formerRows = new FormerRows();

  Placement(List<NestedField> keyColumns, List<Version> truncates, long expiredBefore) {
    this.keyColumns = keyColumns;
    this.truncates = truncates;
    this.expiredBefore = expiredBefore;
  }

  /**
   * Returns the versions in their order. Those that are new may lack a value for it.
   *
   * @param given the late ones first, and then the others in their order
   * @param newest what the table holds of the key
   */
  List<RowVersion> of(List<RowVersion> given, Version newest, boolean live) {
    List<RowVersion> all =
        new ArrayList<>(given.stream().filter(each -> each.role() == Role.STORED).toList());
    given.stream()
        .filter(each -> each.role() == Role.APPLIED && !each.order().isEmpty())
        .forEach(each -> addApplied(all, each, newest));
    all.sort(Comparator.comparing(RowVersion::order));
    // A late delete has shown that the row which seemed to outlive this delete was gone by then.
    all.removeIf(
        each ->
            !live
                && each.version().log() == Version.OUTLIVED
                && Ordering.isSameLogEntry(each.version(), newest));
    RowVersion last = all.isEmpty() ? null : all.get(all.size() - 1);
    // The version that an undo adds is dated by the undo, and not by the change that it takes back.
    boolean endsRight =
        last != null
            && last.isLive() == live
            && (newest.isShifted()
                || newest.isUndone()
                || Ordering.isSameChange(last.version(), newest));
    given.stream()
        .filter(each -> each.order().isEmpty())
        .forEach(each -> addLate(all, each, endsRight && live ? 1 : 0));
    // The newest change may have added no version, since it changed nothing then.
    if (!endsRight && !live && !newest.isUnknown()) {
      addLate(
          all,
          RowVersion.deleting(Role.LATE_PLAIN, given.get(0).keyCells(), keyColumns, newest),
          0);
    } else if (!endsRight
        && live
        && last != null
        && last.isLive()
        && all.get(all.size() - 1).order().isEmpty()) {
      all.add(
          new RowVersion(
              Role.LATE,
              last.key(),
              RowVersion.READ,
              newest.micros(),
              "",
              new StoredRow(newest, last.row().cells(), Map.of())));
    }
    return played(all, live);
  }

  /**
   * Where the log does not tell a repeat from a return to earlier values, the history has to end as
   * the table does.
   */
  private static void addApplied(List<RowVersion> all, RowVersion applied, Version newest) {
    Version version = applied.version();
    boolean repeat =
        all.stream()
            .anyMatch(
                other ->
                    applied.isSameChange(other)
                        && (version.emissionNanos() == other.version().emissionNanos()
                            || (version.hasPosition()
                                && !(version.equals(newest) && isTied(all, other)))));
    if (!repeat) {
      all.add(applied);
    }
  }

  private static boolean isTied(List<RowVersion> all, RowVersion version) {
    return all.stream()
        .anyMatch(
            other ->
                !other.isSameChange(version)
                    && other.version().row() == version.version().row()
                    && Ordering.isSamePlace(other.version(), version.version()));
  }

  /** {@code fixed} versions at the end stay there. */
  private void addLate(List<RowVersion> all, RowVersion late, int fixed) {
    if (late.validFrom() < expiredBefore
        || all.stream()
            .anyMatch(
                other ->
                    late.isSameChange(other)
                        || (other.version().isErased()
                            && !Ordering.isNewer(late.version(), other.version())))) {
      return;
    }
    int at = all.size() - fixed;
    if (late.role() == Role.DISPLACED) {
      at =
          IntStream.range(0, all.size())
              .filter(
                  i ->
                      all.get(i).op().equals(RowVersion.CREATE)
                          && all.get(i).version().sourceMicros() == late.version().sourceMicros())
              .max()
              .orElse(at);
    } else {
      while (at > 0 && !Ordering.isNewer(late.version(), all.get(at - 1).version())) {
        at--;
      }
    }
    all.add(at, late);
  }

  private List<RowVersion> played(List<RowVersion> all, boolean live) {
    List<RowVersion> played = new ArrayList<>();
    RowVersion before = null;
    for (int i = 0; i <= all.size(); i++) {
      RowVersion next = i < all.size() ? all.get(i) : null;
      Version truncate =
          before == null || !before.isLive() || (next == null && live)
              ? null
              : truncateBetween(before, next);
      if (before != null && truncate != null) {
        before = RowVersion.deleting(Role.LATE, before.keyCells(), keyColumns, truncate);
        played.add(before);
      }
      if (next != null && !next.isLive() && before != null && before.isLive()) {
        formerRows.deleted(next, before);
      }
      next = next == null ? null : completed(next, next.isMoved() ? formerRows.of(next) : before);
      if (next != null && !isNoChange(next, before)) {
        before = next;
        played.add(next);
      }
    }
    return played;
  }

  private @Nullable Version truncateBetween(RowVersion before, @Nullable RowVersion next) {
    return truncates.stream()
        .filter(
            truncate ->
                Truncates.reaches(truncate, before.version())
                    && Ordering.isNewer(truncate, before.version())
                    && !(before.version().isUndone()
                        && truncate.emissionNanos() < before.version().emissionNanos())
                    && (next == null
                        || (Ordering.isNewer(next.version(), truncate)
                            && !Ordering.isSameChange(next.version(), truncate))))
        .reduce((one, other) -> Ordering.isNewer(one, other) ? other : one)
        .orElse(null);
  }

  /** Takes the values that the change left out from the version before it. */
  private static RowVersion completed(RowVersion version, @Nullable RowVersion before) {
    boolean plain = version.role() == Role.LATE_PLAIN;
    if (!version.isLive() || before == null || !before.isLive()) {
      return plain && version.isLive() ? version.with(RowVersion.CREATE, version.row()) : version;
    }
    Map<Integer, byte[]> cells = new TreeMap<>(plain ? before.row().cells() : Map.of());
    cells.putAll(version.row().cells());
    Map<Integer, Version> origins = new TreeMap<>(version.row().origins());
    version
        .row()
        .origins()
        .forEach(
            (id, origin) -> {
              Version giver = before.row().origins().getOrDefault(id, before.version());
              if (origin.isUnknown() || (!giver.isUnknown() && Ordering.isNewer(giver, origin))) {
                cells.put(id, before.row().cells().getOrDefault(id, new byte[] {Cells.NULL}));
                origins.put(id, giver);
              }
            });
    StoredRow row = new StoredRow(version.version(), cells, origins);
    return version.role() == Role.STORED && row.hasValuesOf(version.row())
        ? version
        : version.with(version.op(), row);
  }

  private boolean isNoChange(RowVersion version, @Nullable RowVersion before) {
    boolean wasLive = before != null && before.isLive();
    boolean clockless =
        version.role() == Role.LATE
            && !version.version().hasPosition()
            && version.version().sourceMicros() == 0;
    if (!version.isLive()) {
      return !wasLive
          && (clockless
              || version.role() == Role.LATE_PLAIN
              || truncates.stream()
                  .anyMatch(truncate -> Ordering.isSameChange(truncate, version.version())));
    }
    return before != null
        && wasLive
        && (version.op().equals(RowVersion.READ) || version.role() == Role.LATE_PLAIN || clockless)
        && version.row().hasValuesOf(before.row());
  }
}
