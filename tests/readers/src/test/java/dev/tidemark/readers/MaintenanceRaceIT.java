package dev.tidemark.readers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.StreamSupport;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Every snapshot must hold the rows that the Kafka offsets stored with it stand for. */
@ExtendWith(Lakehouse.Shared.class)
@Tag("slow")
class MaintenanceRaceIT {
  private static final String NAME = "race.rows";

  private static final String SETTINGS =
      """
      topic: race.rows
      table: race.rows
      commit-interval: 1s
      table-properties:
        tidemark.maintenance.interval-ms: 2000
        tidemark.maintenance.pause-factor: 1
      """;
  private static final Predicate<Snapshot> BY_SPARK = s -> s.summary().containsKey("app-id");
  private static final Predicate<Snapshot> WRITE =
      s -> !s.operation().equals("replace") && !s.summary().containsKey("tidemark.maintenance");
  private static final Predicate<Snapshot> ROUND =
      BY_SPARK.negate().and(s -> s.operation().equals("replace"));

  private final Lakehouse lake;
  private Table table;

  MaintenanceRaceIT(Lakehouse lake) {
    this.lake = lake;
  }

  @Test
  void killsRestartsSparkCompactionAndExpiryLeaveEverySnapshotRight() throws Exception {
    lake.createTopic(NAME);
    try (Traffic traffic = new Traffic(lake.producer(), NAME)) {
      traffic.send(15_000);
      raceUntilKilled(traffic, true);
      raceUntilKilled(traffic, false);
      assertEverySnapshot(traffic);

      long before = count(s -> true);
      table.updateProperties().set("history.expire.max-snapshot-age-ms", "1").commit();
      try (Child compact = lake.tidemark("compact", "--table", NAME)) {
        compact.result();
      }
      assertThat(count(WRITE)).as("writes left of %d snapshots", before).isEqualTo(1);
      traffic.send(200);
      try (Child job = lake.run(SETTINGS, "--once")) {
        job.result();
      }
      Map<Long, String> rows = new HashMap<>();
      for (Row row : lake.spark.sql("SELECT id, text FROM lakehouse." + NAME).collectAsList()) {
        assertThat(rows.put(((Number) row.get(0)).longValue(), row.getString(1))).isNull();
      }
      assertThat(rows).isEqualTo(traffic.rowsAt(null));
      assertEverySnapshot(traffic);
    }
  }

  /** Races the two compactions while changes flow, then kills the job in mid-stream. */
  private void raceUntilKilled(Traffic traffic, boolean untilSparkWins) throws Exception {
    ScheduledExecutorService sender = Executors.newSingleThreadScheduledExecutor();
    try (Child job = lake.run(SETTINGS)) {
      AtomicBoolean flowing = new AtomicBoolean(true);
      sender.scheduleWithFixedDelay(
          () -> traffic.send(flowing.get() ? 5 : 0), 0, 100, TimeUnit.MILLISECONDS);
      lake.awaitTable(NAME, job);
      table = Spark3Util.loadIcebergTable(lake.spark, "lakehouse." + NAME);
      long writes = count(WRITE);
      until(job, () -> count(WRITE) > writes);
      long rounds = count(ROUND);
      rewriteWithSparkUntil(job, () -> count(ROUND) > rounds);
      if (untilSparkWins) {
        // Any delete that is committed during Spark's rewrite defeats it, so the changes pause.
        long rewrites = count(BY_SPARK);
        flowing.set(false);
        rewriteWithSparkUntil(job, () -> count(BY_SPARK) > rewrites);
        long before = count(WRITE);
        flowing.set(true);
        until(job, () -> count(WRITE) > before + 1);
        assertThat(Files.readString(job.err())).doesNotContain("Trying again");
      }
    } finally {
      sender.shutdown();
      assertThat(sender.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
    }
  }

  private void rewriteWithSparkUntil(Child job, Callable<Boolean> condition) {
    until(
        job,
        () -> {
          rewriteWithSpark();
          return condition.call();
        });
  }

  private void rewriteWithSpark() {
    try {
      lake.spark.sql(
          "CALL lakehouse.system.rewrite_data_files(table => '%s', options => map('rewrite-all', 'true'))"
              .formatted(NAME));
    } catch (RuntimeException e) {
      // Losing the race is the one failure allowed.
      assertThat(e).hasMessageContaining("Cannot commit rewrite");
    }
  }

  private static void until(Child job, Callable<Boolean> condition) {
    await()
        .atMost(Lakehouse.PATIENCE)
        .pollInterval(Duration.ofMillis(300))
        .failFast(job::assertAlive)
        .until(condition);
  }

  private long count(Predicate<Snapshot> kind) {
    table.refresh();
    return StreamSupport.stream(table.snapshots().spliterator(), false).filter(kind).count();
  }

  private void assertEverySnapshot(Traffic traffic) throws IOException {
    table.refresh();
    for (Snapshot snapshot : table.snapshots()) {

      Map<Long, String> rows = new HashMap<>();
      try (CloseableIterable<Record> records =
          IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId()).build()) {
        for (Record row : records) {
          long id = ((Number) row.getField("id")).longValue();
          assertThat(rows.put(id, (String) row.getField("text"))).as("%s", snapshot).isNull();
        }
      }
      assertThat(rows).as("%s", snapshot).isEqualTo(traffic.rowsAt(table, snapshot.snapshotId()));
    }
  }
}
