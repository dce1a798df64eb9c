package dev.tidemark.readers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The invoice table and every type of both databases, as other engines see them. */
@ExtendWith(Lakehouse.Shared.class)
@Tag("slow")
class CapturedCasesIT {
  private static final List<String> CASES = List.of("pg-basic", "pg-types", "mysql-types");
  private static final Path FOLDER = Child.ROOT.resolve("fixtures/cases");
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final DateTimeFormatter MICROS =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS").withZone(ZoneOffset.UTC);

  @Test
  void sparkReadsLiveTablesWithEqualityDeletesAndAfterCompaction(Lakehouse lake) throws Exception {
    String settings = createTopics(lake, "live");
    send(lake, "live", 0, 8);
    try (Child job =
        lake.run(
            settings, "--commit-interval", "500ms", "--no-maintenance", "--deletes", "equality")) {
      CASES.forEach(name -> lake.awaitTable(table("live", name), job));
      for (String name : CASES) {
        await().atMost(Lakehouse.PATIENCE).until(() -> !bySpark(lake, name).isEmpty());
      }
      // In a later commit, so that these changes delete rows of older files.
      send(lake, "live", 8, Integer.MAX_VALUE);
      for (String name : CASES) {
        await()
            .atMost(Lakehouse.PATIENCE)
            .failFast(job::assertAlive)
            .untilAsserted(() -> assertRows(name, bySpark(lake, name)));
      }
      assertThat(equalityDeleteFiles(lake, "pg-basic")).isPositive();
      for (String name : CASES) {
        try (Child compact = lake.tidemark("compact", "--table", table("live", name))) {
          assertThat(compact.result().get(0)).contains("wrote 1 data file");
        }
        assertThat(equalityDeleteFiles(lake, name)).isZero();
        assertRows(name, bySpark(lake, name));
      }
      job.assertAlive();
    }
  }

  @Test
  void pyIcebergReadsTablesAfterRunOnce(Lakehouse lake) throws Exception {
    Path python = Child.tool("pyiceberg").resolve("bin/python");
    String settings = createTopics(lake, "once");
    for (int[] part : new int[][] {{0, 8}, {8, Integer.MAX_VALUE}}) {
      send(lake, "once", part[0], part[1]);
      try (Child job = lake.run(settings, "--once")) {
        job.result();
      }
    }
    List<String> command =
        new ArrayList<>(
            List.of(
                python.toString(),
                "target/test-classes/read_table.py",
                lake.catalogFile.toString()));
    CASES.forEach(name -> command.add(table("once", name)));
    try (Child reader = Child.start(lake.folder, command)) {
      List<JsonNode> lines = parse(reader.result());
      for (String name : CASES) {
        assertRows(
            name,
            lines.stream()
                .filter(line -> line.get("table").asText().equals(table("once", name)))
                .map(line -> line.get("row"))
                .toList());
      }
    }
  }

  private static void assertRows(String name, List<JsonNode> rows) throws IOException {
    assertThat(rows).containsExactlyInAnyOrderElementsOf(lines(name, "expected.jsonl"));
  }

  private static long equalityDeleteFiles(Lakehouse lake, String name) {
    String files = "lakehouse." + table("live", name) + ".delete_files";
    return lake.spark.sql("SELECT file_path FROM " + files + " WHERE content = 2").count();
  }

  private static List<JsonNode> bySpark(Lakehouse lake, String name) throws IOException {
    List<String> rows = new ArrayList<>();
    for (Row row :
        lake.spark.sql("SELECT * FROM lakehouse." + table("live", name)).collectAsList()) {
      Map<String, Object> values = new LinkedHashMap<>();
      for (String column : row.schema().fieldNames()) {
        if (!column.startsWith("_cdc")) {
          values.put(column, notation(row, row.fieldIndex(column)));
        }
      }
      rows.add(JSON.writeValueAsString(values));
    }
    return parse(rows);
  }

  private static Object notation(Row row, int index) {
    Object value = row.get(index);
    if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    } else if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else if (value instanceof Instant instant) {
      return MICROS.format(instant) + "Z";
    } else if (value instanceof LocalDateTime time) {
      return MICROS.format(time);
    } else if (value instanceof LocalDate date) {
      return date.toString();
    }
    return value instanceof scala.collection.Seq<?> ? row.getList(index) : value;
  }

  /** Returns the settings that mirror them. Files merge early, so that each type is rewritten. */
  private static String createTopics(Lakehouse lake, String namespace) throws Exception {
    StringBuilder settings =
        new StringBuilder("table-properties: {tidemark.maintenance.min-input-files: 2}\ntables:\n");
    for (String name : CASES) {
      lake.createTopic(table(namespace, name));
      settings.append("  - {topic: %1$s, table: %1$s}\n".formatted(table(namespace, name)));
    }
    return settings.toString();
  }

  private static void send(Lakehouse lake, String namespace, int from, int to) throws Exception {
    try (KafkaProducer<String, String> producer = lake.producer()) {
      for (String name : CASES) {
        List<JsonNode> events = lines(name, "events.jsonl");
        for (JsonNode event : events.subList(from, Math.min(to, events.size()))) {
          String value = event.get("value").isNull() ? null : event.get("value").toString();
          producer
              .send(
                  new ProducerRecord<>(table(namespace, name), event.get("key").toString(), value))
              .get();
        }
      }
    }
  }

  private static String table(String namespace, String name) {
    return namespace + "." + name.replace('-', '_');
  }

  private static List<JsonNode> lines(String name, String file) throws IOException {
    return parse(Files.readAllLines(FOLDER.resolve(name).resolve(file)));
  }

  private static List<JsonNode> parse(List<String> lines) throws IOException {
    List<JsonNode> nodes = new ArrayList<>();
    for (String line : lines) {
      nodes.add(JSON.readTree(line));
    }
    return nodes;
  }
}
