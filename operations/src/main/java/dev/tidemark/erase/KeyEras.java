package dev.tidemark.erase;

import dev.tidemark.change.Version;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.LogPosition;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.common.Hash;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Companions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * The keys that a table has had, numbered from the oldest, and which of them a stored version was
 * written under. Only that key says whose version it is.
 */
final class KeyEras {
  private final List<List<NestedField>> keys = new ArrayList<>();
  private final List<End> ends = new ArrayList<>();

  /**
   * How far the table had come when it gave up a key.
   *
   * @param offsets by the hash of each partition
   * @param position in the log of a database that is read directly, or else zero
   */
  private record End(long micros, Map<Integer, Long> offsets, long position) {
    boolean isAfter(Version version) {
      if (position > 0 && version.isDirect()) {
        return version.position1() < position
            || (version.position1() == position && version.origin() == Version.SNAPSHOT);
      }
      // A record may have waited in its topic for the new key, so its arrival says nothing.
      Long offset = offsets.get(version.stream());
      return offset == null ? version.arrivalMicros() < micros : version.offset() < offset;
    }
  }

  KeyEras(Table table) {
    Mirror mirror = Mirror.of(table);
    long lastChange = mirror.get(Committed.KEY_CHANGED);
    for (int n = 0; mirror.has(Chosen.FORMER_KEY.of(n)); n++) {

      List<String> names = mirror.columnsOf(mirror.get(Chosen.FORMER_KEY.of(n)));
      List<NestedField> columns = names.stream().map(table.schema().asStruct()::field).toList();
      keys.add(columns.stream().anyMatch(Objects::isNull) ? List.of() : columns);
      long micros = Objects.requireNonNullElse(mirror.find(Committed.KEY_ENDED.of(n)), lastChange);
      ends.add(endOf(table, mirror, names, micros));
    }
    keys.add(Companions.keyOf(table.schema()));
  }

  private static End endOf(Table table, Mirror mirror, List<String> key, long micros) {
    Predicate<List<String>> isKey = columns -> Mirror.isSameKey(key, mirror.columnsOf(columns));
    Ledger ledger = Ledger.of(table);
    long position = 0;
    for (LogPosition log : ledger.positions(LogPosition.class).values()) {
      for (LogPosition.FormerKey former : log.formerKeys()) {
        position = isKey.test(former.columns()) ? former.until() : position;
      }
    }
    Map<Integer, Long> offsets = new HashMap<>();
    for (Map.Entry<String, TopicPosition> read : ledger.topics().entrySet()) {
      String id = read.getValue().id().isEmpty() ? read.getKey() : read.getValue().id();
      for (TopicPosition.FormerKey former : read.getValue().formerKeys()) {
        for (Map.Entry<Integer, Long> until : former.until().entrySet()) {
          if (isKey.test(former.columns()) && until.getValue() != Ledger.FROM_START) {
            offsets.put((int) Hash.of(id + "/" + until.getKey()), until.getValue());
          }
        }
      }
    }
    return new End(micros, offsets, position);
  }

  /** The number of the present key, and so the count of the former ones. */
  int present() {
    return ends.size();
  }

  int of(Version version) {
    int era = 0;
    while (era < ends.size() && !ends.get(era).isAfter(version)) {
      era++;
    }
    return era;
  }

  /** Empty if one of them has been dropped. */
  List<NestedField> columns(int era) {
    return keys.get(era);
  }

  /** The row's values in that key's columns; null if it lacks one. */
  @Nullable List<Object> keyOf(Record row, int era) {
    List<Object> values = new ArrayList<>();
    for (NestedField column : columns(era)) {
      Object value = row.getField(column.name());
      if (value == null) {
        return null;
      }
      values.add(value instanceof CharSequence text ? text.toString() : value);
    }
    return values.isEmpty() ? null : values;
  }
}
