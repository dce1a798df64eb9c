package dev.tidemark.readers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.StreamSupport;
import org.apache.iceberg.Table;
import org.apache.iceberg.spark.Spark3Util;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Four engines read a table again and again while a job updates and maintains it. */
@ExtendWith(Lakehouse.Shared.class)
@Tag("slow")
class LiveReadersIT {
  private static final String NAME = "engines.rows";
  private static final String SETTINGS =
      """
      topic: engines.rows
      table: engines.rows
      partition-by: part
      commit-interval: 1s
      table-properties:
        tidemark.maintenance.interval-ms: 3000
        tidemark.maintenance.pause-factor: 1
      """;

  @Test
  void everyReadEqualsTheModelAtItsSnapshot(Lakehouse lake) throws Exception {
    Path python = Child.tool("pyiceberg").resolve("bin/python");
    lake.createTopic(NAME);
    ScheduledExecutorService sender = Executors.newSingleThreadScheduledExecutor();
    try (Traffic traffic = new Traffic(lake.producer(), NAME)) {
      traffic.send(10_000);
      try (Child load = lake.run(SETTINGS, "--once")) {
        load.result();
      }
      Trino trino = lake.trino();
      try (Child job = lake.run(SETTINGS);
          Child reader =
              Child.start(
                  lake.folder,
                  List.of(
                      python.toString(),
                      "target/test-classes/read_live.py",
                      lake.catalogFile.toString(),
                      NAME))) {
        trino.awaitReady(NAME);
        sender.scheduleWithFixedDelay(() -> traffic.send(20), 0, 100, TimeUnit.MILLISECONDS);
        Table table = Spark3Util.loadIcebergTable(lake.spark, "lakehouse." + NAME);
        Set<Long> read = new HashSet<>();
        await()
            .atMost(Lakehouse.PATIENCE)
            .pollInSameThread()
            .failFast(job::assertAlive)
            .until(
                () -> {
                  JsonNode seen = next(reader);
                  long snapshot = seen.get("snapshot").asLong();
                  table.refresh();
                  Map<Long, String> expected = traffic.rowsAt(table, snapshot);
                  String query =
                      "SELECT id, text FROM lakehouse." + NAME + " FOR VERSION AS OF " + snapshot;
                  assertThat(byId(seen.get("pyiceberg"))).as("PyIceberg").isEqualTo(expected);
                  assertThat(byId(seen.get("polars"))).as("Polars").isEqualTo(expected);
                  assertThat(byId(trino.query(query))).as("Trino").isEqualTo(expected);
                  assertThat(
                          lake.spark.sql(query).collectAsList().stream()
                              .collect(
                                  Collectors.toMap(
                                      row -> (long) row.getInt(0), row -> row.getString(1))))
                      .as("Spark")
                      .isEqualTo(expected);
                  read.add(snapshot);
                  return read.size() >= 8
                      && StreamSupport.stream(table.snapshots().spliterator(), false)
                              .filter(
                                  each ->
                                      each.operation().equals("replace")
                                          && each.sequenceNumber()
                                              < table.snapshot(snapshot).sequenceNumber())
                              .count()
                          >= 3;
                });
      } finally {
        sender.shutdown();
        assertThat(sender.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
      }
    }
  }

  private static JsonNode next(Child reader) throws IOException {
    int before = Files.readAllLines(reader.out()).size();
    reader.process().getOutputStream().write('\n');
    reader.process().getOutputStream().flush();
    String all =
        await()
            .atMost(Lakehouse.PATIENCE)
            .failFast(reader::assertAlive)
            .until(
                () -> Files.readString(reader.out()),
                text -> text.endsWith("\n") && text.lines().count() > before);
    return new ObjectMapper().readTree(all.lines().toList().get(before));
  }

  /** Fails if a key appears twice. */
  private static Map<Long, String> byId(Iterable<JsonNode> rows) {
    return StreamSupport.stream(rows.spliterator(), false)
        .collect(Collectors.toMap(row -> row.get(0).asLong(), row -> row.get(1).asText()));
  }
}
