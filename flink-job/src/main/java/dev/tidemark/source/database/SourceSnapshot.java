package dev.tidemark.source.database;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.MySqlDatabase;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.SnapshotStart;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads some tables whole, at one position of the log. */
final class SourceSnapshot {
  private static final Logger LOG = LoggerFactory.getLogger(SourceSnapshot.class);

  private final Database database;
  private final DatabaseInput input;
  private final Map<QualifiedName, FollowedTable> byName;

  /** Only for MySQL, whose connector does not know where its snapshot stands. */
  private final AtomicReference<@Nullable SnapshotStart> opened = new AtomicReference<>();

  /** One time for all rows, by which the end of the snapshot knows them. */
  private long micros;

  private long index;

  private SourceSnapshot(Database database, DatabaseInput input, List<FollowedTable> tables) {
    this.database = database;
    this.input = input;
    this.byName =
        tables.stream().collect(Collectors.toMap(table -> table.source().name(), table -> table));
  }

  /**
   * Returns when all rows have been passed on, so that they are committed together or not at all.
   */
  static void take(Database database, DatabaseInput input, List<FollowedTable> tables)
      throws InterruptedException {
    SourceSnapshot snapshot = new SourceSnapshot(database, input, tables);
    try (Connector connector = snapshot.connect()) {
      while (tables.stream().anyMatch(table -> table.is(FollowedTable.State.NEEDS_SNAPSHOT))) {
        SourceRecords.poll(connector, true).forEach(snapshot::pass);
      }
    }
  }

  private Connector connect() {
    List<DatabaseTable> sources = byName.values().stream().map(FollowedTable::source).toList();
    Map<String, String> settings = ConnectorSettings.snapshot(database, input, sources);
    if (!(database instanceof MySqlDatabase mySql)) {
      return Connector.factory().start(settings, null, () -> {});
    }
    Set<QualifiedName> watched =
        sources.stream().flatMap(table -> table.dependsOn().stream()).collect(Collectors.toSet());
    Set<QualifiedName> keyless =
        byName.values().stream()
            .filter(table -> !table.takesRepeats())
            .map(table -> table.source().name())
            .collect(Collectors.toSet());
    return Connector.factory()
        .startMySqlSnapshot(
            settings, open -> opened.set(mySql.openSnapshot(watched, keyless, open)));
  }

  private void pass(SourceRecord record) {
    Struct source = SourceRecords.sourceOfChange(record);
    if (source == null && !record.topic().equals(ConnectorSettings.HEARTBEATS)) {
      return;
    }
    SnapshotStart start = opened.get();
    if (index == 0) {
      micros = RecordCells.micros(Instant.now());
      if (database instanceof MySqlDatabase mySql) {
        refuseOverlaps(mySql, start);
      }
    }
    long position = start != null ? start.position() : PostgresLogReading.offsetOf(record);
    EventWriter.Place place = new EventWriter.Place(position, position, index++, micros, null);
    if (source != null) {
      FollowedTable table = byName.get(SourceRecords.tableOf(source));
      if (table != null && table.is(FollowedTable.State.NEEDS_SNAPSHOT)) {
        table.decode(record, place);
      }
      return;
    }
    String offset = start != null ? Json.write(start.offset()) : SourceRecords.offsetAfter(record);
    for (FollowedTable table : byName.values()) {
      if (table.is(FollowedTable.State.NEEDS_SNAPSHOT)) {
        long end =
            start == null || Collections.disjoint(start.overlapping(), table.source().dependsOn())
                ? position
                : start.end();
        if (end > position) {
          LOG.info(
              "{} changed as its snapshot opened, so it lands with those changes",
              table.source().name());
        }
        table.endSnapshot(place, offset, end, input.slot());
      }
    }
  }

  private void refuseOverlaps(MySqlDatabase mySql, @Nullable SnapshotStart start) {
    if (start == null) {
      throw new DatabaseProblem("The snapshot has found none of its tables.");
    }
    byName.forEach(
        (name, table) -> {
          if (!table.takesRepeats() && start.overlapping().contains(name)) {
            table.fail(
                TidemarkException.failed(
                    name
                        + " is not mirrored by a primary key and is written all the time. So its"
                        + " snapshot needs a lock of that table for a moment, which it did not get."
                        + " If no long transaction is in the way, the user lacks the right. In the"
                        + " database, run: "
                        + mySql.allowingLock(name)
                        + ";"),
                false);
          }
        });
  }
}
